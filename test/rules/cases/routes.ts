import {
  annotated,
  asking,
  atFirst,
  balancer,
  call,
  deploy,
  fqdn,
  grpcCall,
  metric,
  PROFILED,
  policyErrors,
  prefix,
  profile,
  profileRoute,
  route,
  saw,
  service,
  split,
  statefulSet,
  survey,
} from "../../support/world.js";
import { error, healthy, type RuleCases, under, warning } from "../../support/world-cases.js";

const TIMEOUT = "timeout.linkerd.io/request";
const OPAQUE = "config.linkerd.io/opaque-ports";
const onWeb = (key: string) => `Service/web metadata.annotations["${key}"]`;
const onClient = (key: string) => `Deployment/client spec.template.metadata.annotations["${key}"]`;
const timed = annotated({ [TIMEOUT]: "1s" });
const TIMED = { timeouts: { request: "1s" } };
const speaking = (appProtocol: string, annotations = {}) => service("web", { port: { appProtocol }, annotations });
const grpcRoute = (method, options = {}) => route("g", [{ matches: [{ method }] }], { kind: "GRPCRoute", ...options });
const CANARY = { matches: [{ headers: [{ name: "X-Canary", value: "on" }] }] };

export const ROUTES: RuleCases = {
  "no-route": [
    warning(
      "the proxy still runs on a removed profile",
      "HTTPRoute/r spec.rules",
      route("r", [prefix("/only")]),
      balancer("ready", 1),
      metric("client-0", "route_request_total", PROFILED, 5, 9),
    ),
    error("a prefix is only part of a segment", "HTTPRoute/r spec.rules", route("r", [prefix("/book")])),
    error("a header is missing", "HTTPRoute/r spec.rules", route("r", [CANARY])),
    error(
      "the RPC is another",
      "GRPCRoute/g spec.rules",
      grpcRoute({ service: "shop.Books", method: "Get" }),
      grpcCall,
    ),
    under(
      "route-not-accepted",
      error(
        "its route is refused",
        "HTTPRoute/x spec.rules",
        route("x", [prefix("/x")]),
        route("r", [prefix("/books")], { parent: { name: "wbe" }, refused: "NoMatchingParent" }),
      ),
    ),
    healthy("the header is sent", route("r", [CANARY]), call("http://web/", { headers: { "x-canary": "on" } })),
    healthy(
      "the route is for another namespace's callers",
      route("r", [prefix("/x")], { namespace: "store", parent: { namespace: "shop" } }),
    ),
    healthy("a profile wins", route("r", [prefix("/x")]), profile({ routes: [profileRoute("/y")] })),
    healthy("no call is named", route("r", [prefix("/x")]), survey()),
  ],
  "route-not-accepted": [
    error(
      "its parent is misspelt",
      "HTTPRoute/r spec.parentRefs[0].name",
      route("r", [TIMED], { parent: { name: "wbe" }, refused: "NoMatchingParent" }),
    ),
    error(
      "its parent has the default group",
      "HTTPRoute/r spec.parentRefs[0].group",
      route("r", [TIMED], { parent: { group: "gateway.networking.k8s.io" }, refused: "unseen" }),
    ),
    error("it never gets a status", "HTTPRoute/r spec.parentRefs[0]", route("r", [TIMED], { refused: "unseen" })),
    warning("no call is named", "HTTPRoute/r spec.parentRefs[0]", route("r", [TIMED], { refused: "unseen" }), survey()),
    healthy(
      "its status comes a moment later",
      route("r", [TIMED]),
      atFirst(route("r", [TIMED], { refused: "unseen" })),
    ),
    healthy("its parent is a Gateway", route("r", [TIMED], { parent: { kind: "Gateway" }, refused: "unseen" })),
  ],
  "route-dropped": [
    error(
      "it rewrites URLs",
      "HTTPRoute/r spec.rules[0].filters[0]",
      route("r", [{ filters: [{ type: "URLRewrite" }] }]),
    ),
    error(
      "its annotation is bad",
      `HTTPRoute/r metadata.annotations["${TIMEOUT}"]`,
      route("r", [{}], { annotations: { [TIMEOUT]: "1.5s" } }),
    ),
    healthy(
      "it sets a header",
      route("r", [
        { filters: [{ type: "RequestHeaderModifier", requestHeaderModifier: { set: [{ name: "a", value: "b" }] } }] },
      ]),
    ),
  ],
  "route-port-undeclared": [
    error(
      "it has the container's port",
      "HTTPRoute/r spec.parentRefs[0].port",
      route("r", [TIMED], { parent: { port: 8080 } }),
    ),
    healthy("it has the Service's", route("r", [TIMED], { parent: { port: 80 } })),
  ],
  "route-shadowed": [
    error(
      "an older route has the same match",
      "HTTPRoute/old",
      route("new", [prefix("/books", TIMED)], { age: 60 }),
      route("old", [prefix("/books")]),
    ),
    error("an earlier rule has", "HTTPRoute/r spec.rules[1]", route("r", [prefix("/"), prefix("/", TIMED)])),
    healthy(
      "the newer is more specific",
      route("new", [prefix("/books", TIMED)], { age: 60 }),
      route("old", [prefix("/")]),
    ),
  ],
  "setting-ignored": [
    error("a duration has a fraction", onWeb(TIMEOUT), annotated({ [TIMEOUT]: "1.5s" })),
    error("a list has a space", onWeb("retry.linkerd.io/http"), annotated({ "retry.linkerd.io/http": "502, 503" })),
    error("a key is misspelt", onWeb("timeout.linkerd.io/reqest"), annotated({ "timeout.linkerd.io/reqest": "1s" })),
    warning("no call is named", onWeb(TIMEOUT), annotated({ [TIMEOUT]: "5" }), survey()),
    healthy("all is well formed", annotated({ [TIMEOUT]: "1500ms", "retry.linkerd.io/http": "429,500-504" })),
  ],
  "protocol-mismatch": [
    error("HTTP/1 meets a GRPCRoute", "GRPCRoute/g spec.parentRefs", grpcRoute({ service: "shop.Books" })),
    error("gRPC meets appProtocol http", "Service/web spec.ports[0].appProtocol", speaking("http"), grpcCall),
    error("HTTP/1 meets h2c", "Service/web spec.ports[0].appProtocol", speaking("kubernetes.io/h2c")),
    healthy("gRPC meets h2c", speaking("kubernetes.io/h2c"), grpcCall),
    healthy("appProtocol grpc is opaque", speaking("grpc")),
  ],
  "opaque-bypasses-config": [
    error(
      "appProtocol is grpc",
      "Service/web spec.ports[0].appProtocol",
      speaking("grpc", { [TIMEOUT]: "1s" }),
      grpcCall,
    ),
    error("a range covers the port", onWeb(OPAQUE), annotated({ [TIMEOUT]: "1s", [OPAQUE]: "25,70-90" })),
    error(
      "the port is opaque by default",
      onWeb(OPAQUE),
      service("web", { port: { port: 4444 }, annotations: { [TIMEOUT]: "1s" } }),
      call("http://web:4444/"),
    ),
    healthy("nothing needs HTTP", annotated({ [OPAQUE]: "80" }), split({ web: 1 })),
    healthy("another port is opaque", annotated({ [TIMEOUT]: "1s", [OPAQUE]: "81" })),
  ],
  "headless-bypasses-config": [
    error(
      "it has a profile",
      "Service/db spec.clusterIP",
      statefulSet(),
      profile({ routes: [profileRoute("/", { timeout: "1s" })] }, { name: fqdn("db") }),
      call("http://db:8080/"),
    ),
    healthy(
      "the profile only names routes",
      statefulSet(),
      profile({ routes: [profileRoute("/")] }, { name: fqdn("db") }),
      call("http://db:8080/"),
    ),
  ],
  "caller-unmeshed": [
    error("it has no proxy", onClient("linkerd.io/inject"), timed, deploy("client", { meshed: false })),
    error(
      "one pod of many has none",
      onClient("linkerd.io/inject"),
      timed,
      deploy("client", { pods: [{}, {}, { meshed: false }, {}] }),
      asking({ maxPods: 2 }),
    ),
    error(
      "it skips the port",
      onClient("config.linkerd.io/skip-outbound-ports"),
      timed,
      deploy("client", { annotations: { "config.linkerd.io/skip-outbound-ports": "80" } }),
    ),
    healthy("nothing is configured", deploy("client", { meshed: false })),
  ],
  "timeout-exceeded": [
    error(
      "an annotation's timeouts grow",
      onWeb(TIMEOUT),
      timed,
      policyErrors("REQUEST_TIMEOUT", 1, 3, { route_name: "http" }),
    ),
    error(
      "the caller saw a profile's",
      `ServiceProfile/${fqdn("web")} spec.routes[0].timeout`,
      profile({ routes: [profileRoute("/books", { timeout: "1s" })] }),
      metric("client-0", "route_response_total", { ...PROFILED, rt_route: "/books", error: "timeout" }, 1),
      saw(504),
    ),
    error(
      "a rule's timeout replaces the Service's",
      "HTTPRoute/r spec.rules[0].timeouts.request",
      timed,
      route("r", [TIMED]),
      policyErrors("REQUEST_TIMEOUT", 1, 3, { route_name: "r" }),
    ),
    healthy("the timeouts are old", timed, policyErrors("REQUEST_TIMEOUT", 3, 3, { route_name: "http" })),
    healthy("they are on another route", timed, policyErrors("REQUEST_TIMEOUT", 1, 3, { route_name: "other" })),
  ],
};
