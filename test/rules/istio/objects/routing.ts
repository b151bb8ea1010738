import {
  apiRoute,
  asTenant,
  istio,
  manyClusters,
  meshed,
  routes,
  rule,
  TO_SERVICE,
  to,
  V1,
} from "../../../support/istio-objects.js";
import { absent, fails, inert, later, notChecked, proposed, saying, silent } from "../../../support/object-cases.js";
import { alias, all, atFirst, deploy, fqdn, object, service, slice } from "../../../support/world.js";

const LEG = "VirtualService/web spec.http[0].route[0].destination";
const POOL = { trafficPolicy: { connectionPool: { tcp: { maxConnections: 9 } } } };
const TO_WEB = { route: [to("web")] };
const toV1 = routes(to("web", { subset: "v1" }));
const rules = (...http) => istio("VirtualService", "web", { hosts: ["web"], http });
const entry = (host: string, meta = {}) =>
  istio("ServiceEntry", "api", { hosts: [host], ports: [{ number: 80 }] }, meta);
const elsewhere = (namespace: string, spec) => rule({ host: fqdn("web"), ...spec }, { namespace });
const second = (spec = {}, meta = {}) =>
  istio("VirtualService", "slow", { hosts: [fqdn("web")], http: [TO_WEB], ...spec }, { age: 5, ...meta });
const inStore = all(meshed("till", { namespace: "store" }), service("till", { namespace: "store" }));
const onLinkerd = all(deploy("client"), deploy("web"));
const backends = (...backendRefs) => apiRoute([{ backendRefs }]);
const idle = all(meshed("next", { pods: [] }), service("next"));

export const ROUTING = {
  "route-host-missing": [
    absent(saying(/Write web\.shop\.svc/, fails("the host is misspelt", `${LEG}.host`, routes(to("wbe"))))),
    absent(saying(/Write web\.shop\.svc/, fails("the host is half a name", `${LEG}.host`, routes(to("web.shop"))))),
    absent(
      saying(
        /Write till\.store/,
        fails("a short name is another namespace's", `${LEG}.host`, inStore, routes(to("till"))),
      ),
    ),
    absent(fails("nothing declares an outside host", `${LEG}.host`, routes(to("api.example.com")))),
    absent(fails("a tenant misspells the host", `${LEG}.host`, asTenant, routes(to("wbe")))),
    absent(
      inert(
        "a mirror's host is missing",
        "VirtualService/web spec.http[0].mirror.host",
        rules({ ...TO_WEB, mirror: { host: "shadow" } }),
      ),
    ),
    fails("the port is the container's", `${LEG}.port`, routes(to("web", { port: { number: 8080 } }))),
    fails(
      "no port is named, and the dialled one is none of several",
      `${LEG}.port`,
      service("other", {
        selector: { app: "web" },
        ports: [81, 82].map((port) => ({ name: `http-${port}`, port, targetPort: 8080 })),
      }),
      routes(to("other")),
    ),
    absent(
      fails(
        "a delegate's host is missing",
        "VirtualService/part spec.http[0].route[0].destination.host",
        rules({ delegate: { name: "part" } }),
        istio("VirtualService", "part", { http: [{ route: [to("gone")] }] }),
      ),
    ),
    absent(
      fails("a delegate is missing", "VirtualService/web spec.http[0].delegate", rules({ delegate: { name: "part" } })),
    ),
    silent("nothing delegates to it", istio("VirtualService", "part", { http: [{ route: [to("gone")] }] })),
    silent(
      "a lone port takes any call",
      service("other", { selector: { app: "web" }, port: { port: 81 } }),
      routes(to("other")),
    ),
    silent(
      "a wildcard ServiceEntry elsewhere declares it",
      entry("*.global", { namespace: "store" }),
      routes(to("web.shop.global")),
    ),
    silent("it is an imported Service", routes(to("web.shop.svc.clusterset.local"))),
    silent("it is an alias", alias("api", "api.example.com"), routes(to("api", { port: { number: 443 } }))),
    silent("the leg has no weight", routes(to("web", {}, 100), to("gone", {}, 0))),
    notChecked("it may be in another cluster", manyClusters, routes(to("remote"))),
    notChecked("a tenant cannot see every ServiceEntry", asTenant, routes(to("api.example.com"))),
    notChecked("a tenant cannot see its namespace", asTenant, routes(to(fqdn("api", "vault")))),
  ],
  "subset-undefined": [
    absent(fails("there is no rule", `${LEG}.subset`, toV1)),
    absent(
      saying(
        /closest name is v1/,
        fails("it is misspelt", `${LEG}.subset`, rule({ subsets: [V1] }), routes(to("web", { subset: "v11" }))),
      ),
    ),
    absent(fails("a tenant's own rule lacks it", `${LEG}.subset`, asTenant, rule(POOL), toV1)),
    silent(
      "it is defined, beside an unused one",
      rule({ subsets: [V1, { name: "v9", labels: { version: "v9" } }] }),
      toV1,
    ),
    silent("the root namespace defines it", elsewhere("istio-system", { subsets: [V1] }), toV1),
    silent("a wildcard rule defines it", rule({ host: "*.shop.svc.cluster.local", subsets: [V1] }), toV1),
    silent(
      "a rule for some callers defines it",
      rule({ subsets: [V1], workloadSelector: { matchLabels: { app: "client" } } }),
      toV1,
    ),
    notChecked("a tenant cannot see the root namespace", asTenant, toV1),
  ],
  "subset-empty": [
    absent(
      fails(
        "no pod has its labels",
        "DestinationRule/web spec.subsets[0].labels",
        rule({ subsets: [{ ...V1, labels: { version: "one" } }] }),
        toV1,
      ),
    ),
    silent(
      "a WorkloadEntry has them",
      istio("WorkloadEntry", "vm", { labels: { app: "web", version: "vm" } }),
      rule({ subsets: [{ ...V1, labels: { version: "vm" } }] }),
      toV1,
    ),
    silent(
      "only a Deployment that is about to be applied has them",
      proposed,
      meshed("next", { labels: { app: "web", version: "v2" }, pods: [], replicas: 1 }),
      rule({ subsets: [{ ...V1, labels: { version: "v2" } }] }),
      toV1,
    ),
    notChecked(
      "its pods may be in another cluster",
      manyClusters,
      rule({ subsets: [{ ...V1, labels: { version: "v2" } }] }),
      toV1,
    ),
  ],
  "destination-rule-unused": [
    absent(
      fails(
        "the subset is in a third namespace",
        "DestinationRule/web metadata.namespace",
        elsewhere("ops", { subsets: [V1] }),
        toV1,
      ),
    ),
    absent(
      fails(
        "a caller's rule hides the subset",
        "DestinationRule/web",
        inStore,
        rule({ subsets: [V1] }),
        elsewhere("store", POOL),
        toV1,
      ),
    ),
    absent(
      fails(
        "the subset's rule has half a name",
        "DestinationRule/web spec.host",
        rule({ host: "web.shop", subsets: [V1] }),
        toV1,
      ),
    ),
    absent(
      fails(
        "the route is exported to a namespace by name, and the rule is not",
        "DestinationRule/web spec.exportTo",
        inStore,
        rule({ exportTo: ["."], subsets: [V1] }),
        istio("VirtualService", "web", {
          hosts: ["web"],
          exportTo: [".", "store"],
          http: [{ route: [to("web", { subset: "v1" })] }],
        }),
      ),
    ),
    absent(inert("its host is misspelt", "DestinationRule/web spec.host", rule({ host: "wbe", ...POOL }))),
    absent(
      inert(
        "it selects no caller",
        "DestinationRule/web spec.workloadSelector",
        rule({ workloadSelector: { matchLabels: { app: "clinet" } }, ...POOL }),
      ),
    ),
    absent(inert("it stands where nothing calls", "DestinationRule/web metadata.namespace", elsewhere("ops", POOL))),
    inert(
      "an older one has a policy",
      "DestinationRule/more spec.trafficPolicy",
      rule(POOL),
      istio("DestinationRule", "more", { host: "web", ...POOL }, { age: 5 }),
    ),
    silent("it overrides in a caller's namespace", inStore, rule(POOL), elsewhere("store", POOL)),
    silent(
      "it is private, and nothing shows a caller elsewhere",
      inStore,
      rule({ exportTo: ["."], subsets: [V1] }),
      toV1,
    ),
    silent("it is the mesh's default", elsewhere("istio-system", { host: "*.local", ...POOL })),
    silent("a ServiceEntry declares its host", entry("api.example.com"), rule({ host: "api.example.com", ...POOL })),
  ],
  "virtual-service-unused": [
    absent(
      inert(
        "its host is misspelt",
        "VirtualService/web spec.hosts[0]",
        istio("VirtualService", "web", { hosts: ["wbe"], http: [{ route: [to("wbe")] }] }),
      ),
    ),
    inert("an older one has the host", "VirtualService/slow spec.hosts", rules(TO_WEB), second()),
    inert("an HTTPRoute takes its place", "VirtualService/web spec.hosts", rules(TO_WEB), apiRoute(TO_SERVICE)),
    inert(
      "the only port is TCP",
      "Service/web spec.ports[0].name",
      service("web", { port: { name: "tcp-web" } }),
      rules(TO_WEB),
    ),
    silent(
      "it lists every spelling of the host",
      istio("VirtualService", "web", { hosts: ["web", "web.shop"], http: [TO_WEB] }),
    ),
    silent(
      "the second is in a caller's namespace",
      inStore,
      rules(TO_WEB),
      second({ http: [{ route: [to(fqdn("web"))] }] }, { namespace: "store" }),
    ),
    silent("each is for other callers", rules({ ...TO_WEB, match: [{ sourceLabels: { app: "client" } }] }), second()),
    silent(
      "each is for another revision",
      istio("VirtualService", "web", { hosts: ["web"], http: [TO_WEB] }, { labels: { "istio.io/rev": "old" } }),
      second({}, { labels: { "istio.io/rev": "new" } }),
    ),
  ],
  "route-shadowed": [
    inert(
      "a catch-all comes first",
      "VirtualService/web spec.http[1]",
      rules(TO_WEB, { match: [{ uri: { prefix: "/v2" } }], route: [to("gone")] }),
    ),
    inert(
      "a match is repeated",
      "VirtualService/web spec.http[1]",
      rules(...[1, 2].map(() => ({ ...TO_WEB, match: [{ headers: { a: { exact: "b" } } }] }))),
    ),
    inert(
      "a broader path with the same method comes first",
      "VirtualService/web spec.http[1]",
      rules(...["/a", "/a/b"].map((prefix) => ({ ...TO_WEB, match: [{ uri: { prefix }, method: { exact: "GET" } }] }))),
    ),
    inert(
      "a TCP rule is repeated",
      "VirtualService/web spec.tcp[1]",
      istio("VirtualService", "web", { hosts: ["web"], tcp: [TO_WEB, TO_WEB] }),
    ),
    silent(
      "the methods differ",
      rules(...["GET", "PUT"].map((exact) => ({ ...TO_WEB, match: [{ method: { exact } }] }))),
    ),
    silent("the specific rule comes first", rules({ ...TO_WEB, match: [{ uri: { prefix: "/v2" } }] }, TO_WEB)),
    silent(
      "the first only delegates",
      rules({ delegate: { name: "part" } }, TO_WEB),
      istio("VirtualService", "part", { http: [{ ...TO_WEB, match: [{ uri: { prefix: "/a" } }] }] }),
    ),
    silent(
      "the later one ignores case",
      rules(
        { ...TO_WEB, match: [{ uri: { prefix: "/a" } }] },
        { ...TO_WEB, match: [{ uri: { prefix: "/a/b" }, ignoreUriCase: true }] },
      ),
    ),
  ],
  "route-backend-invalid": [
    absent(
      fails(
        "the Service is missing",
        "HTTPRoute/web spec.rules[0].backendRefs[0].name",
        backends({ name: "wbe", port: 80 }),
      ),
    ),
    fails(
      "the port is the container's",
      "HTTPRoute/web spec.rules[0].backendRefs[0].port",
      backends({ name: "web", port: 8080 }),
    ),
    fails(
      "no backend has weight",
      "HTTPRoute/web spec.rules[0].backendRefs",
      backends({ name: "web", port: 80, weight: 0 }),
    ),
    silent("the missing one has no weight", backends({ name: "web", port: 80 }, { name: "gone", port: 80, weight: 0 })),
    silent("the rule redirects", apiRoute([{ filters: [{ type: "RequestRedirect" }] }])),
    silent("the namespace is another mesh's", onLinkerd, backends({ name: "wbe", port: 80 })),
  ],
  "route-unused": [
    inert(
      "the parent's group is core",
      "HTTPRoute/web spec.parentRefs[0].group",
      apiRoute(TO_SERVICE, { group: "core" }),
    ),
    inert(
      "the parent's port is the container's",
      "HTTPRoute/web spec.parentRefs[0].port",
      apiRoute(TO_SERVICE, { port: 8080 }),
    ),
    absent(
      inert("the parent is misspelt", "HTTPRoute/web spec.parentRefs[0].name", apiRoute(TO_SERVICE, { name: "wbe" })),
    ),
    absent(
      inert(
        "the parent has no kind",
        "HTTPRoute/web spec.parentRefs[0].kind",
        apiRoute(TO_SERVICE, { kind: undefined, group: undefined }),
      ),
    ),
    silent("it is attached", apiRoute(TO_SERVICE, { port: 80 })),
    silent("the namespace is another mesh's", onLinkerd, apiRoute(TO_SERVICE, { group: "core" })),
  ],
  "service-empty": [
    absent(
      fails("the selector is misspelt", "Service/web spec.selector", service("web", { selector: { app: "wbe" } })),
    ),
    absent(fails("no pod is ready", "Deployment/web", meshed("web", { ready: false }))),
    absent(later("it is scaled to zero", "Deployment/next spec.replicas", idle)),
    absent(
      later(
        "a subset that gets calls is scaled to zero",
        "Deployment/next spec.replicas",
        meshed("next", { labels: { app: "web", version: "v2" }, pods: [] }),
        rule({ subsets: [{ ...V1, labels: { version: "v2" } }] }),
        toV1,
      ),
    ),
    silent(
      "it is the apex of a split",
      service("apex"),
      istio("VirtualService", "apex", { hosts: ["apex"], http: [TO_WEB] }),
    ),
    silent("it is the parent of a route that leads elsewhere", service("apex"), apiRoute(TO_SERVICE, { name: "apex" })),
    silent("it is a canary without weight", idle, routes(to("web", {}, 100), to("next", {}, 0))),
    silent("a WorkloadEntry is behind it", service("vm"), istio("WorkloadEntry", "vm", { labels: { app: "vm" } })),
    silent(
      "a CronJob is behind it",
      service("job"),
      object("batch/v1", "CronJob", "job", {
        spec: { jobTemplate: { spec: { template: { metadata: { labels: { app: "job" } } } } } },
      }),
    ),
    silent(
      "it is a Rollout's spare",
      service("spare", { selector: { app: "web", "rollouts-pod-template-hash": "x" } }),
    ),
    silent("it is an alias", alias("api", "api.example.com")),
    silent("its slice is a moment late", atFirst(slice("web", []))),
    silent(
      "its Deployment is about to be applied",
      proposed,
      meshed("next", { pods: [], replicas: 1 }),
      service("next"),
    ),
    silent("the namespace is another mesh's", onLinkerd, service("gone")),
    notChecked("its pods may be in another cluster", manyClusters, service("remote")),
  ],
};
