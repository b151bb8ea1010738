import {
  asTenant,
  ingress,
  istio,
  manyClusters,
  meshConfig,
  meshed,
  routes,
  rule,
  to,
  V1,
} from "../../../support/istio-objects.js";
import { absent, fails, inert, notChecked, proposed, saying, silent } from "../../../support/object-cases.js";
import { all, deploy, object, service } from "../../../support/world.js";

const ON_WEB = { selector: { matchLabels: { app: "web" } } };
const policy = (rules, spec = {}, meta = {}) =>
  istio("AuthorizationPolicy", "callers", { ...ON_WEB, rules, ...spec }, meta);
const operation = (fields) => [{ to: [{ operation: fields }] }];
const from = (...principals: string[]) => policy([{ from: [{ source: { principals } }] }]);
const principal = (account: string, namespace = "shop") => `cluster.local/ns/${namespace}/sa/${account}`;
const DENY = { action: "DENY" };
const DELETE = { methods: ["DELETE"] };
const database = service("db", { selector: { app: "web" }, port: { name: "tcp", port: 7000, targetPort: 7000 } });
const onlyTcp = service("web", { port: { name: "tcp" } });
const scrapers = istio("AuthorizationPolicy", "scrapers", { rules: operation({ ports: ["9090"] }) });
const RULE = "AuthorizationPolicy/callers spec.rules[0]";
const PRINCIPALS = `${RULE}.from[0].source.principals`;
const custom = policy([{}], { action: "CUSTOM", provider: { name: "oauth" } });
const peers = (spec, meta = {}, name = "peers") =>
  istio("PeerAuthentication", name, { mtls: { mode: "STRICT" }, ...spec }, meta);
const tls = (settings) => ({ trafficPolicy: { tls: settings } });
const PLAIN = tls({ mode: "DISABLE" });
const open = (port: number) => peers({ ...ON_WEB, portLevelMtls: { [port]: { mode: "PERMISSIVE" } } });
const outside = (spec = {}) =>
  all(
    istio("ServiceEntry", "api", { hosts: ["api.example.com"], ports: [{ number: 80 }] }),
    rule({ host: "api.example.com", ...tls({ mode: "MUTUAL", credentialName: "api" }), ...spec }),
  );
const sidecar = (name: string, labels?, meta = {}) =>
  istio("Sidecar", name, { workloadSelector: labels && { labels } }, meta);
const selecting = (app: string, meta = {}) => policy([{}], { selector: { matchLabels: { app } } }, meta);

export const SECURITY = {
  "policy-selects-nothing": [
    absent(
      saying(
        /closest is app=web/,
        inert("the selector is misspelt", "AuthorizationPolicy/callers spec.selector", selecting("webb")),
      ),
    ),
    absent(
      inert(
        "it is in the caller's namespace",
        "PeerAuthentication/peers spec.selector",
        peers(ON_WEB, { namespace: "store" }),
      ),
    ),
    absent(
      inert(
        "its Gateway is missing",
        "AuthorizationPolicy/callers spec.targetRefs",
        policy([{}], { selector: undefined, targetRefs: [{ kind: "Gateway", name: "edge" }] }),
      ),
    ),
    silent("it is in the root namespace", selecting("web", { namespace: "istio-system" })),
    silent("its workload is scaled to zero", meshed("idle", { pods: [] }), selecting("idle")),
    silent(
      "its Rollout has no pods",
      object("argoproj.io/v1alpha1", "Rollout", "next", {
        spec: { template: { metadata: { labels: { app: "next" } } } },
      }),
      selecting("next"),
    ),
    silent(
      "a waypoint enforces it for a Service",
      policy(operation({ ports: ["80"] }), { selector: undefined, targetRefs: [{ kind: "Service", name: "web" }] }),
    ),
    notChecked("its pods may be in another cluster", manyClusters, selecting("remote")),
  ],
  "config-selects-nothing": [
    absent(
      inert("a Sidecar's selector is misspelt", "Sidecar/own spec.workloadSelector", sidecar("own", { app: "clinet" })),
    ),
    absent(
      inert(
        "a Telemetry's is",
        "Telemetry/logs spec.selector",
        istio("Telemetry", "logs", { selector: { matchLabels: { app: "gone" } } }),
      ),
    ),
    silent(
      "it selects a label that injection adds",
      meshed("idle", { pods: [] }),
      sidecar("own", { "service.istio.io/canonical-name": "idle" }),
    ),
  ],
  "config-shadowed": [
    inert(
      "a namespace has two default Sidecars",
      "Sidecar/newer",
      sidecar("older"),
      sidecar("newer", undefined, { age: 5 }),
    ),
    absent(
      inert(
        "two PeerAuthentications select one workload",
        "PeerAuthentication/newer",
        peers(ON_WEB),
        peers(ON_WEB, { age: 5 }, "newer"),
      ),
    ),
    silent("one is the default, and one selects", sidecar("older"), sidecar("newer", { app: "web" }, { age: 5 })),
    silent(
      "the newer has pods of its own too",
      meshed("next", { labels: { app: "web" } }),
      sidecar("older", { version: "v1" }),
      sidecar("newer", { app: "web" }, { age: 5 }),
    ),
  ],
  "policy-port-wrong": [
    saying(
      /write 8080/,
      fails(
        "the only ALLOW rule has the Service's port",
        `${RULE}.to[0].operation.ports`,
        policy(operation({ ports: ["80"] })),
      ),
    ),
    inert(
      "another policy admits some calls",
      `${RULE}.to[0].operation.ports`,
      scrapers,
      policy(operation({ ports: ["80"] })),
    ),
    inert(
      "a tenant cannot see the root namespace's policies",
      `${RULE}.to[0].operation.ports`,
      asTenant,
      policy(operation({ ports: ["80"] })),
    ),
    inert(
      "a DENY condition has it",
      `${RULE}.when[0].values`,
      policy([{ when: [{ key: "destination.port", values: ["80"] }] }], DENY),
    ),
    silent("both are listed", policy(operation({ ports: ["80", "8080"] }))),
    silent(
      "the container has that port too",
      meshed("web", { ports: { http: 8080, old: 80 } }),
      policy(operation({ ports: ["80"] })),
    ),
  ],
  "allow-needs-http": [
    fails("the workload has only a TCP port", `${RULE}.to[0].operation.methods`, onlyTcp, policy(operation(DELETE))),
    inert(
      "it names a TCP port",
      `${RULE}.to[0].operation.methods`,
      database,
      scrapers,
      policy(operation({ ...DELETE, ports: ["7000"] })),
    ),
    silent("the workload has an HTTP port too", database, policy(operation(DELETE))),
    silent(
      "a gateway ends the TLS",
      meshed("web", { role: "router" }),
      service("web", { port: { name: "https" } }),
      policy(operation(DELETE)),
    ),
  ],
  "deny-widened": [
    inert("it names no port", RULE, database, policy(operation(DELETE), DENY)),
    inert(
      "it is the whole mesh's",
      RULE,
      database,
      policy(operation(DELETE), { ...DENY, selector: undefined }, { namespace: "istio-system" }),
    ),
    silent("it names the HTTP port", database, policy(operation({ ...DELETE, ports: ["8080"] }), DENY)),
    silent("it leaves the TCP port out", database, policy(operation({ ...DELETE, notPorts: ["7000"] }), DENY)),
    silent("there is no TCP port", policy(operation(DELETE), DENY)),
    silent(
      "it is a dry run",
      database,
      policy(operation(DELETE), DENY, { annotations: { "istio.io/dry-run": "true" } }),
    ),
  ],
  "policy-method-wrong": [
    inert("it is in lower case", `${RULE}.to[0].operation.methods`, policy(operation({ methods: ["get", "POST"] }))),
    silent("both forms are listed", policy(operation({ methods: ["get", "GET"] }))),
  ],
  "tls-to-plaintext": [
    fails(
      "TLS would be started towards a plaintext port",
      "DestinationRule/web spec.trafficPolicy.tls.mode",
      proposed,
      rule(tls({ mode: "SIMPLE" })),
    ),
    silent("it is applied, so that handshakes can tell", rule(tls({ mode: "SIMPLE" }))),
    silent(
      "the pod names the port https",
      proposed,
      meshed("web", { ports: { https: 8080 } }),
      rule(tls({ mode: "SIMPLE" })),
    ),
  ],
  "principal-invalid": [
    inert("it has a scheme", PRINCIPALS, from(`spiffe://${principal("client")}`)),
    inert("it is only the account", PRINCIPALS, from("client")),
    inert("it has a wildcard inside", PRINCIPALS, from(principal("client", "*"))),
    absent(saying(/sa\/client\./, inert("the account is misspelt", PRINCIPALS, from(principal("clients"))))),
    absent(saying(/ns\/shop\//, inert("the namespace is misspelt", PRINCIPALS, from(principal("client", "shpo"))))),
    silent("that account exists too", object("v1", "ServiceAccount", "clients", {}), from(principal("clients"))),
    silent("the caller is yet to come", from(principal("billing"), principal("billing", "finance"))),
    silent(
      "they are wildcards, or another issuer's",
      from("*", "*/sa/client", "cluster.local/ns/shop/*", "example.org/client"),
    ),
  ],
  "caller-no-identity": [
    inert(
      "the account's pods have no sidecar",
      "Deployment/legacy",
      deploy("legacy", { meshed: false }),
      from(principal("legacy")),
    ),
    fails(
      "a DestinationRule turns mTLS off",
      "DestinationRule/web spec.trafficPolicy.tls.mode",
      rule(PLAIN),
      from(principal("client")),
    ),
    silent(
      "another rule admits plaintext calls",
      rule(PLAIN),
      policy([{ from: [{ source: { principals: [principal("client")] } }] }, ...operation({ methods: ["GET"] })]),
    ),
    silent("one of them has", deploy("legacy", { meshed: false, account: "client" }), from(principal("client"))),
    silent(
      "they are ambient",
      deploy("legacy", { meshed: false, annotations: { "ambient.istio.io/redirection": "enabled" } }),
      from(principal("legacy")),
    ),
  ],
  "provider-missing": [
    absent(
      fails(
        "only a tracer has that name",
        "AuthorizationPolicy/callers spec.provider.name",
        meshConfig({ extensionProviders: [{ name: "oauth", zipkin: {} }] }),
        custom,
      ),
    ),
    silent("it is defined", meshConfig({ extensionProviders: [{ name: "oauth", envoyExtAuthzHttp: {} }] }), custom),
    notChecked("a tenant cannot read the mesh config", asTenant, custom),
  ],
  "mtls-required": [
    fails("a rule turns TLS off", "DestinationRule/web spec.trafficPolicy.tls.mode", peers({}), rule(PLAIN)),
    fails(
      "a rule starts plain TLS on one port, under the mesh's policy",
      "DestinationRule/web spec.trafficPolicy.portLevelSettings[0].tls.mode",
      peers({}, { namespace: "istio-system" }),
      rule({ trafficPolicy: { portLevelSettings: [{ port: { number: 80 }, tls: { mode: "SIMPLE" } }] } }),
    ),
    inert("an exception has the Service's port", 'PeerAuthentication/peers spec.portLevelMtls["80"]', open(80)),
    silent("the exception has the container's", open(8080), rule(PLAIN)),
    silent("nothing is strict", rule(PLAIN)),
    silent("the pods have no sidecar", deploy("web", { meshed: false }), peers({}), rule(PLAIN)),
    silent("only an unused subset turns it off", peers({}), rule({ subsets: [{ ...V1, ...PLAIN }] })),
    silent(
      "every call takes a subset that turns it on",
      peers({}),
      rule({ ...PLAIN, subsets: [{ ...V1, ...tls({ mode: "ISTIO_MUTUAL" }) }] }),
      routes(to("web", { subset: "v1" })),
    ),
    notChecked("a tenant cannot see the mesh's policy", asTenant, rule(PLAIN)),
  ],
  "credential-missing": [
    absent(inert("only sidecars use the rule", "DestinationRule/web spec.trafficPolicy.tls.credentialName", outside())),
    silent("it selects its callers", outside({ workloadSelector: { matchLabels: { app: "client" } } })),
    silent(
      "an egress gateway uses it",
      outside(),
      ingress,
      istio("Gateway", "out", {
        selector: { istio: "ingress" },
        servers: [{ port: { number: 80, protocol: "HTTP" }, hosts: ["*"] }],
      }),
      istio("VirtualService", "api", {
        hosts: ["api.example.com"],
        gateways: ["out"],
        http: [{ route: [to("api.example.com")] }],
      }),
    ),
  ],
};
