import {
  account,
  all,
  allowIdentities,
  allowNetworks,
  annotated,
  authorize,
  call,
  certificate,
  deploy,
  FROM_CLIENT,
  grpcCall,
  identity,
  metric,
  noCaller,
  operator,
  policyObject,
  prefix,
  rateLimit,
  route,
  saw,
  server,
  serverRoute,
  service,
  slice,
  survey,
  TO_WEB,
  toRoute,
  toServer,
  workload,
} from "../../support/world.js";
import { error, healthy, instead, type RuleCases, unknown, warning } from "../../support/world-cases.js";

const DEFAULT_POLICY = "config.linkerd.io/default-inbound-policy";
const OPAQUE = "config.linkerd.io/opaque-ports";
const onPods = (name: string, key: string) => `Deployment/${name} spec.template.metadata.annotations["${key}"]`;
const byDefault = (policy: string) => deploy("web", { annotations: { [DEFAULT_POLICY]: policy } });
const open = server("web", { accessPolicy: "all-unauthenticated" });
const clientOnly = all(server(), allowIdentities([identity("client")]));
const othersOnly = all(server(), allowIdentities([identity("admin")]));
const onRoute = all(
  server(),
  serverRoute("books", [prefix("/books")]),
  authorize("p", [account("client")], toRoute("books")),
);
const dangling = authorize("p", [{ group: "policy.linkerd.io", kind: "MeshTLSAuthentication", name: "calers" }]);
const denials = (first: number, then: number, labels = {}) =>
  metric("web-0", "inbound_http_authz_deny_total", { ...FROM_CLIENT, route_name: "default", ...labels }, first, then);
const limit = all(open, rateLimit({ identity: { requestsPerSecond: 5 } }));
const limited = (first: number, then: number, labels = {}) =>
  metric(
    "web-0",
    "inbound_http_local_ratelimit_total",
    { ...FROM_CLIENT, ratelimit_name: "limit", ratelimit_scope: "identity", ...labels },
    first,
    then,
  );
const calledWeb = all(workload("client"), metric("client-0", "outbound_tcp_protocol_connections_total", TO_WEB, 1));
const egress = (trafficPolicy: string, more = {}) =>
  all(policyObject("EgressNetwork", "out", { trafficPolicy, ...more }), operator, call("http://203.0.113.7/v1"));
const egressRoute = (path: string) =>
  route("r", [prefix(path)], { parent: { group: "policy.linkerd.io", kind: "EgressNetwork", name: "out", port: 80 } });
const unreadyProbed = all(deploy("web", { probe: "/ready", ready: false }), certificate("web-0", 20));
const legacy = (client) =>
  all(server(), policyObject("ServerAuthorization", "old", { server: { name: "web" }, client }));

const fixedTo = (proxyProtocol: string) => server("web", { proxyProtocol, accessPolicy: "all-unauthenticated" });
const sliceByHand = all(service("web", { selector: undefined }), slice("web", [{ addresses: ["10.0.2.1"] }]));
const byHeader = all(
  server(),
  serverRoute("keyed", [{ matches: [{ headers: [{ name: "x-key", value: "1" }] }] }]),
  authorize("p", [account("client")], toRoute("keyed")),
  call("http://web/books", { headers: { "x-key": "1" } }),
);
const editsHeaders = (requestHeaderModifier) =>
  route("edit", [prefix("/", { filters: [{ type: "RequestHeaderModifier", requestHeaderModifier }] })]);

export const POLICY: RuleCases = {
  "request-denied": [
    error("a Server has no authorization", "Server/web spec.accessPolicy", server()),
    error("the identity is another", "MeshTLSAuthentication/callers spec.identities", othersOnly),
    error(
      "the network excepts the caller",
      "NetworkAuthentication/callers spec.networks",
      server(),
      allowNetworks([{ cidr: "10.0.0.0/8", except: ["10.0.1.0/24"] }]),
    ),
    error("the default is deny", onPods("web", DEFAULT_POLICY), byDefault("deny")),
    error(
      "the best route has no authorization",
      "HTTPRoute/exact",
      onRoute,
      serverRoute("exact", [{ matches: [{ path: { type: "Exact", value: "/books" }, method: "GET" }] }]),
    ),
    error(
      "an opaque port hides the route",
      `Service/web metadata.annotations["${OPAQUE}"]`,
      onRoute,
      annotated({ [OPAQUE]: "80" }),
    ),
    error(
      "the pod marks it opaque by name",
      onPods("web", OPAQUE),
      onRoute,
      deploy("web", { annotations: { [OPAQUE]: "http" } }),
    ),
    error(
      "a ServerAuthorization admits others",
      "ServerAuthorization/old spec.client.meshTLS",
      legacy({ meshTLS: { serviceAccounts: [{ name: "admin" }] } }),
    ),
    error("a workload is being denied now", "Server/web spec.accessPolicy", server(), calledWeb, denials(1, 4)),
    warning("a workload once called", "Server/web spec.accessPolicy", server(), calledWeb),
    error("an address with no targetRef is dialled in plaintext", "Service/web spec.selector", clientOnly, sliceByHand),
    healthy("plaintext is admitted", open, sliceByHand),
    healthy("its identity is listed", clientOnly),
    healthy("a suffix covers it", server(), allowIdentities([identity("*")])),
    healthy("the route admits it", onRoute),
    healthy(
      "the policy is on the Namespace",
      server(),
      authorize("p", [account("client")], { kind: "Namespace", name: "shop" }),
    ),
    healthy("the policy needs no authentication", server(), authorize("p", [])),
    healthy(
      "the target's kind is in lower case",
      server(),
      authorize("p", [account("client")], { ...toServer("web"), kind: "server" }),
    ),
    healthy(
      "an authentication names the namespace in lower case",
      clientOnly,
      policyObject("MeshTLSAuthentication", "callers", { identityRefs: [{ kind: "namespace", name: "shop" }] }),
    ),
    healthy("a ServerAuthorization admits it", legacy({ meshTLS: { serviceAccounts: [{ name: "client" }] } })),
    healthy("the Server only audits", server("web", { accessPolicy: "audit" })),
    healthy("no call is named", othersOnly, survey()),
  ],
  "caller-no-identity": [
    error("a Server needs one", onPods("client", "linkerd.io/inject"), clientOnly, deploy("client", { meshed: false })),
    error(
      "the default needs one",
      onPods("client", "linkerd.io/inject"),
      byDefault("cluster-authenticated"),
      deploy("client", { meshed: false }),
    ),
    healthy(
      "its network is admitted",
      server(),
      allowNetworks([{ cidr: "10.0.1.0/24" }]),
      deploy("client", { meshed: false }),
    ),
    instead("request-denied", "nobody is admitted", server(), deploy("client", { meshed: false })),
  ],
  "caller-unknown": [
    unknown("there are two possible callers", "caller", clientOnly, deploy("admin"), noCaller),
    healthy("the whole namespace is admitted", server(), allowIdentities([identity("*")]), deploy("admin"), noCaller),
    healthy("there is only one", clientOnly, noCaller),
  ],
  "authentication-missing": [
    error("its name is misspelt", "AuthorizationPolicy/p spec.requiredAuthenticationRefs[0].name", server(), dangling),
    warning(
      "no call is named",
      "AuthorizationPolicy/p spec.requiredAuthenticationRefs[0].name",
      server(),
      dangling,
      survey(),
    ),
    healthy("another policy admits the call", clientOnly, dangling),
  ],
  "authorization-target-missing": [
    error(
      "the Server is misspelt",
      "AuthorizationPolicy/p spec.targetRef",
      server(),
      authorize("p", [account("client")], toServer("wbe")),
    ),
    error(
      "the route has the other group",
      "AuthorizationPolicy/p spec.targetRef",
      onRoute,
      authorize("p", [account("client")], { ...toRoute("books"), group: "policy.linkerd.io" }),
    ),
    error(
      "a Namespace target finds no Server",
      "AuthorizationPolicy/p spec.targetRef",
      byDefault("deny"),
      authorize("p", [account("client")], { kind: "Namespace", name: "shop" }),
    ),
    instead(
      "request-denied",
      "it would not admit the caller",
      server(),
      authorize("p", [account("admin")], toServer("wbe")),
    ),
  ],
  "server-protocol-mismatch": [
    error("the Service is opaque", "Server/web spec.proxyProtocol", fixedTo("HTTP/1"), annotated({ [OPAQUE]: "80" })),
    error(
      "the pod is opaque",
      "Server/web spec.proxyProtocol",
      fixedTo("HTTP/2"),
      deploy("web", { annotations: { [OPAQUE]: "8080" } }),
    ),
    error(
      "plain HTTP/1 meets HTTP/2",
      "Server/web spec.proxyProtocol",
      fixedTo("HTTP/2"),
      deploy("client", { meshed: false }),
    ),
    healthy("the Server detects", open, annotated({ [OPAQUE]: "80" })),
    healthy("a meshed caller brings HTTP", fixedTo("HTTP/1")),
  ],
  "inbound-no-route": [
    error("the Server expects TLS", "Server/web spec.proxyProtocol", fixedTo("TLS")),
    error(
      "the caller's route removes the header",
      "HTTPRoute/keyed spec.rules",
      byHeader,
      editsHeaders({ remove: ["X-Key"] }),
    ),
    healthy("it removes another header", byHeader, editsHeaders({ remove: ["x-other"] })),
    error(
      "no route matches, before any authorization",
      "HTTPRoute/x spec.rules",
      server(),
      serverRoute("x", [prefix("/x")]),
    ),
    error(
      "the Server expects gRPC",
      "Server/web spec.proxyProtocol",
      server("web", { proxyProtocol: "gRPC", accessPolicy: "audit" }),
      call("h2c://web/books"),
    ),
    healthy("one matches", open, serverRoute("x", [prefix("/books/")])),
    healthy("the call is TCP", open, serverRoute("x", [prefix("/x")]), call("tcp://web:80")),
  ],
  "inbound-route-ignored": [
    error(
      "a GRPCRoute's Server is not gRPC",
      "Server/web spec.proxyProtocol",
      server(),
      serverRoute("g", [{}], { kind: "GRPCRoute" }),
      authorize("p", [account("client")], toRoute("g", "GRPCRoute")),
      grpcCall,
    ),
    error(
      "its parent is misspelt",
      "HTTPRoute/books spec.parentRefs[0].name",
      onRoute,
      serverRoute("books", [prefix("/books")], { parent: { name: "wbe" }, refused: "NoMatchingParent" }),
    ),
    healthy(
      "the Server is gRPC",
      server("web", { proxyProtocol: "gRPC" }),
      serverRoute("g", [{}], { kind: "GRPCRoute" }),
      authorize("p", [account("client")], toRoute("g", "GRPCRoute")),
      grpcCall,
    ),
  ],
  "server-misses-port": [
    error(
      "it has the Service's port",
      "Server/web spec.port",
      byDefault("deny"),
      clientOnly,
      server("web", { port: 80 }),
    ),
    error(
      "its selector is misspelt",
      "Server/web spec.podSelector",
      server("web", { podSelector: { matchLabels: { app: "wbe" } } }),
    ),
    warning("no call is named", "Server/web spec.port", server("web", { port: "htp" }), survey()),
    healthy(
      "it is for the pod's other port",
      deploy("web", { ports: { http: 8080, admin: 9990 } }),
      server("web", { port: "admin" }),
    ),
  ],
  "server-shadowed": [
    error("the older one denies", "Server/old", clientOnly, server("web", { age: 60 }), server("old")),
    warning("no call is named", "Server/old", clientOnly, server("web", { age: 60 }), server("old"), survey()),
    healthy("both admit the call", clientOnly, server("new", { age: 60, accessPolicy: "audit" })),
  ],
  "server-unmeshed": [
    error("the pod has no proxy", onPods("web", "linkerd.io/inject"), clientOnly, deploy("web", { meshed: false })),
    warning(
      "it skips the port, and no call is named",
      onPods("web", "config.linkerd.io/skip-inbound-ports"),
      clientOnly,
      deploy("web", { annotations: { "config.linkerd.io/skip-inbound-ports": "8080" } }),
      survey(),
    ),
    healthy("no Server selects it", deploy("web", { meshed: false })),
  ],
  "probe-denied": [
    error("a route has removed the probe route", "HTTPRoute/books", onRoute, unreadyProbed),
    error("the Server is opaque", "Server/web", clientOnly, server("web", { proxyProtocol: "opaque" }), unreadyProbed),
    error("the Server takes only HTTP/2", "Server/web spec.proxyProtocol", fixedTo("HTTP/2"), unreadyProbed),
    warning("the pod is still ready", "HTTPRoute/books", onRoute, deploy("web", { probe: "/ready" })),
    healthy("no route is attached", clientOnly, deploy("web", { probe: "/ready" })),
    healthy(
      "a route admits the nodes",
      onRoute,
      deploy("web", { probe: "/ready" }),
      serverRoute("ready", [prefix("/ready")]),
      allowNetworks([{ cidr: "192.168.0.0/16" }], toRoute("ready")),
    ),
  ],
  "rate-limited": [
    error("the count grows", "HTTPLocalRateLimitPolicy/limit spec.identity.requestsPerSecond", limit, limited(1, 9)),
    error(
      "the caller saw 429",
      "HTTPLocalRateLimitPolicy/limit spec.identity.requestsPerSecond",
      limit,
      limited(9, 9),
      saw(429),
    ),
    error(
      "the total is what turns it away",
      "HTTPLocalRateLimitPolicy/limit spec.total.requestsPerSecond",
      open,
      rateLimit({ total: { requestsPerSecond: 50 }, identity: { requestsPerSecond: 5 } }),
      limited(1, 9, { ratelimit_scope: "total" }),
    ),
    healthy("the count is old", limit, limited(9, 9)),
    healthy("another identity is limited", limit, limited(1, 9, { client_id: identity("admin") })),
    healthy(
      "an unready pod beside a ready one once limited a probe",
      limit,
      deploy("web", { pods: [{ ready: false }, {}] }),
      certificate("web-0", 20),
      limited(9, 9, { client_id: "" }),
    ),
    healthy("no call is named", limit, limited(1, 9), survey()),
  ],
  "rate-limit-ignored": [
    error(
      "its target is misspelt",
      "HTTPLocalRateLimitPolicy/limit spec.targetRef.name",
      open,
      rateLimit({ targetRef: toServer("wbe") }),
    ),
    warning(
      "the Server is gRPC, and no call is named",
      "HTTPLocalRateLimitPolicy/limit spec.targetRef",
      limit,
      server("web", { proxyProtocol: "gRPC" }),
      survey(),
    ),
    healthy("it is in force", limit),
    healthy("it is for another Server", open, rateLimit({ targetRef: toServer("admin") })),
  ],
  "proxy-policy-stale": [
    error("denials of an admitted caller grow", "Deployment/web", clientOnly, denials(1, 4)),
    healthy("they are old", clientOnly, denials(4, 4)),
    healthy("they are another caller's", clientOnly, denials(1, 4, { client_id: identity("admin") })),
  ],
  "egress-denied": [
    error("the network denies", "EgressNetwork/out spec.trafficPolicy", egress("Deny")),
    error("its route is for another path", "EgressNetwork/out spec.trafficPolicy", egress("Deny"), egressRoute("/v2")),
    unknown("an allowing network keeps its default route", "outside 203.0.113.7", egress("Allow"), egressRoute("/v2")),
    unknown("a route lets it out", "outside 203.0.113.7", egress("Deny"), egressRoute("/v1")),
    unknown(
      "the network is another",
      "outside 203.0.113.7",
      egress("Deny", { networks: [{ cidr: "198.51.100.0/24" }] }),
    ),
    healthy("the call stays in the cluster", egress("Deny"), call("http://web/")),
  ],
};
