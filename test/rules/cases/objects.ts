import { absent, inert, notChecked, type ObjectCases, rejected, saying, silent } from "../../support/object-cases.js";
import {
  account,
  all,
  allowIdentities,
  authorize,
  backend,
  deploy,
  editPods,
  fqdn,
  identity,
  installed,
  namespace,
  object,
  operator,
  policyObject,
  prefix,
  profile,
  profileRoute,
  rateLimit,
  route,
  server,
  serverRoute,
  service,
  statefulSet,
  toRoute,
  toServer,
} from "../../support/world.js";

const POLICY = "policy.linkerd.io";
const RULES = [prefix("/")];
const named = (name: string, meta = {}) => profile({ routes: [profileRoute("/books")] }, { name, ...meta });
const misnamed = (when: string, name: string, ...steps) =>
  inert(when, `ServiceProfile/${name} metadata.name`, named(name), ...steps);
const orphan = (parent) => route("books", RULES, { parent, refused: "NoMatchingParent" });
const requiring = (name: string, more = {}) =>
  all(server(), authorize("callers", [{ group: POLICY, kind: "MeshTLSAuthentication", name, ...more }]));
const selecting = (app: string, more = {}) => server("web", { podSelector: { matchLabels: { app } }, ...more });
const legacy = (options = {}) => deploy("legacy", { meshed: false, ...options });
const skipping = (ports: string) =>
  deploy("legacy", { annotations: { "config.linkerd.io/skip-outbound-ports": ports } });
const LEGACY_ALLOWED = all(server(), allowIdentities([identity("legacy")]));
const INJECT = "linkerd.io/inject";
const ENABLED = all(operator, namespace("shop", { annotations: { [INJECT]: "enabled" } }));

export const LINKERD_OBJECT_CASES: ObjectCases = {
  "profile-misnamed": [
    saying(/apply it as web\.shop\.svc\.cluster\.local/, misnamed("it has the Service's short name", "web")),
    misnamed("it stops at the namespace", "web.shop"),
    misnamed("it lacks the domain", "web.shop.svc"),
    misnamed("it lacks the namespace", "web.svc.cluster.local"),
    misnamed("the domain is misspelt", "web.shop.svc.cluster.locl"),
    misnamed("it names one pod", `db-0.${fqdn("db")}`, statefulSet()),
    misnamed("the cluster has another domain", fqdn("web"), operator, installed({ clusterDomain: "corp.lan" })),
    saying(/apply it as web\.shop/, absent(misnamed("the Service is misspelt", fqdn("wbe")))),
    saying(/apply it as web\.shop/, absent(misnamed("the namespace is another", fqdn("web", "store")))),
    silent("it names the Service", named(fqdn("web"))),
    silent(
      "it names a Service that callers here use",
      named(fqdn("db", "store")),
      service("db", { namespace: "store" }),
    ),
    silent("it names a mirrored Service", named(fqdn("web-east")), service("web-east", { selector: undefined })),
    silent("it names a public host", named("web.example.com")),
    silent("it names a host of the company's own", named("billing.corp.internal")),
    notChecked("it names a namespace that the user may not read", named(fqdn("db", "bank"))),
  ],
  "route-not-accepted": [
    saying(
      /closest name is web/,
      absent(rejected("its Service is misspelt", "HTTPRoute/books spec.parentRefs[0].name", orphan({ name: "wbe" }))),
    ),
    absent(
      rejected("its Service is sought elsewhere", "HTTPRoute/books spec.parentRefs[0]", orphan({ namespace: "store" })),
    ),
    ...["Server", "EgressNetwork"].map((kind) =>
      absent(
        rejected(
          `its ${kind} does not exist`,
          "HTTPRoute/books spec.parentRefs[0].name",
          orphan({ group: POLICY, kind, name: "gone" }),
        ),
      ),
    ),
    rejected("its Service is headless", "HTTPRoute/books spec.parentRefs[0]", statefulSet(), orphan({ name: "db" })),
    rejected("only its status can be read", "HTTPRoute/books spec.parentRefs[0]", orphan({ namespace: "bank" })),
    rejected(
      "its parent has the default group",
      "HTTPRoute/books spec.parentRefs[0].group",
      route("books", RULES, { parent: { group: "gateway.networking.k8s.io" }, refused: "unseen" }),
    ),
    silent("it is Accepted", route("books", RULES)),
    silent(
      "it is for a Gateway",
      route("books", RULES, {
        parent: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" },
        refused: "unseen",
      }),
    ),
    silent(
      "its Service is another API's",
      route("books", RULES, { parent: { group: "serving.knative.dev", name: "fn" }, refused: "unseen" }),
    ),
  ],
  "inbound-route-ignored": [
    absent(
      inert(
        "its Server is misspelt",
        "HTTPRoute/books spec.parentRefs[0].name",
        server(),
        serverRoute("books", RULES, { parent: { name: "wbe" }, refused: "NoMatchingParent" }),
      ),
    ),
    inert(
      "the Server is opaque",
      "Server/web spec.proxyProtocol",
      server("web", { proxyProtocol: "opaque" }),
      serverRoute("books", RULES),
    ),
    inert(
      "it has a filter that Linkerd lacks",
      "HTTPRoute/books spec.rules[0].filters[0]",
      server(),
      serverRoute("books", [prefix("/", { filters: [{ type: "URLRewrite" }] })]),
    ),
    silent(
      "it fits its Server",
      server("web", { proxyProtocol: "gRPC" }),
      serverRoute("books", [{}], { kind: "GRPCRoute" }),
    ),
  ],
  "authentication-missing": [
    saying(
      /closest name is callers/,
      absent(
        inert(
          "the name is misspelt",
          "AuthorizationPolicy/callers spec.requiredAuthenticationRefs[0].name",
          allowIdentities(["*"]),
          requiring("caller"),
        ),
      ),
    ),
    silent("it exists", server(), allowIdentities(["*"])),
    silent("a ServiceAccount stands for it", server(), authorize("callers", [account("future")])),
    notChecked("it is where the user may not read", requiring("shared", { namespace: "bank" })),
  ],
  "authorization-target-missing": [
    saying(
      /name web/,
      absent(
        inert(
          "the Server is misspelt",
          "AuthorizationPolicy/callers spec.targetRef",
          server(),
          authorize("callers", [], toServer("wbe")),
        ),
      ),
    ),
    saying(
      /group gateway\.networking/,
      inert(
        "the route is of another group",
        "AuthorizationPolicy/callers spec.targetRef",
        server(),
        serverRoute("books", RULES),
        authorize("callers", [], { ...toRoute("books"), group: POLICY }),
      ),
    ),
    silent("its route exists", server(), serverRoute("books", RULES), authorize("callers", [], toRoute("books"))),
    silent("it is on a namespace with no Server yet", authorize("callers", [], { kind: "Namespace", name: "shop" })),
  ],
  "server-misses-port": [
    absent(inert("it selects nothing", "Server/web spec.podSelector", selecting("gone"))),
    saying(/use http/, inert("the port's name is misspelt", "Server/web spec.port", server("web", { port: "htp" }))),
    saying(/use 8080/, inert("it has the Service's port", "Server/web spec.port", server("web", { port: 80 }))),
    silent("its port is only undeclared", server("web", { port: 9100 })),
    silent(
      "one of its pods has the port",
      deploy("canary", { labels: { app: "web" }, ports: { admin: 9 } }),
      server("web", { port: "admin" }),
    ),
    silent("its workload is scaled to zero", deploy("night", { pods: [] }), selecting("night")),
    silent(
      "a CronJob would start its pods",
      object("batch/v1", "CronJob", "night", {
        spec: { jobTemplate: { spec: { template: { metadata: { labels: { app: "night" } } } } } },
      }),
      selecting("night"),
    ),
    silent("a Service awaits the same pods", service("night"), selecting("night")),
    silent("it selects ExternalWorkloads", server("web", { podSelector: undefined, externalWorkloadSelector: {} })),
    silent("it is for the proxies' admin port", server("web", { podSelector: {}, port: "linkerd-admin" })),
    silent(
      "an extension brings it for an optional component",
      policyObject(
        "Server",
        "mirror",
        { podSelector: { matchLabels: { app: "mirror" } }, port: "admin" },
        { labels: { "linkerd.io/extension": "multicluster" } },
      ),
    ),
  ],
  "rate-limit-ignored": [
    absent(inert("its Server does not exist", "HTTPLocalRateLimitPolicy/limit spec.targetRef.name", rateLimit({}))),
    inert(
      "its Server speaks gRPC",
      "HTTPLocalRateLimitPolicy/limit spec.targetRef",
      server("web", { proxyProtocol: "gRPC" }),
      rateLimit({}),
    ),
    silent("its Server takes it", server(), rateLimit({})),
  ],
  "caller-no-identity": [
    inert(
      "the account's pods have no proxy",
      `Deployment/legacy spec.template.metadata.annotations["${INJECT}"]`,
      legacy(),
      LEGACY_ALLOWED,
    ),
    inert(
      "they skip the Service's port",
      'Deployment/legacy spec.template.metadata.annotations["config.linkerd.io/skip-outbound-ports"]',
      skipping("80"),
      LEGACY_ALLOWED,
    ),
    silent("they skip another port", skipping("8080,443"), LEGACY_ALLOWED),
    silent("one of them has a proxy", legacy({ pods: [{}, { meshed: true }] }), LEGACY_ALLOWED),
    silent("the account has no pod", LEGACY_ALLOWED),
    silent("they are admitted without an identity", legacy(), LEGACY_ALLOWED, server("web", { accessPolicy: "audit" })),
    silent("a pattern covers them", legacy(), server(), allowIdentities([identity("*")])),
    silent("the Server guards no pod", legacy(), backend("web", { pods: [] }), LEGACY_ALLOWED),
  ],
  "proxy-missing": [
    saying(
      /1 of 2 pods/,
      inert("one pod missed the injector", "Deployment/legacy", ENABLED, legacy({ pods: [{}, { meshed: true }] })),
    ),
    inert("its template asks", "Deployment/legacy", operator, legacy({ annotations: { [INJECT]: "ingress" } })),
    silent("nothing asks", operator, legacy()),
    silent("it opts out", ENABLED, legacy({ annotations: { [INJECT]: "disabled" } })),
    silent(
      "it is on the host's network",
      ENABLED,
      legacy(),
      editPods("legacy", ({ spec }) => Object.assign(spec, { hostNetwork: true })),
    ),
    silent(
      "it has finished",
      ENABLED,
      legacy(),
      editPods("legacy", ({ status }) => Object.assign(status, { phase: "Failed" })),
    ),
    silent(
      "the webhook skips the namespace",
      operator,
      namespace("shop", { labels: { "config.linkerd.io/admission-webhooks": "disabled" } }),
      legacy({ annotations: { [INJECT]: "enabled" } }),
    ),
    notChecked("the namespace may not be read", legacy()),
  ],
};
