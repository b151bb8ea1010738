import { ask, declare, edit, recorded, saw } from "../../support/istio-world.js";
import { error, healthy, instead, under, unknown, warning } from "../../support/world-cases.js";

const CALLER_CONFIG = /^envoy-config .*\/client-/;
/** What the caller's proxy holds and what istiod serves it, so that a change to both is no drift. */
const CALLER_VIEWS = /^envoy-config .*\/client-|^xds .* as client-/;
const CALLER_HOSTS = /^envoy-hosts .*\/client-/;
const SERVER_HOSTS = /^envoy-hosts .*\/web-/;

const TO_WEB = [{ route: [{ destination: { host: "web" } }] }];
const POOL = { connectionPool: { tcp: { maxConnections: 100 } } };
const NAMESPACE = "istio-healthy";
const WEB = `web.${NAMESPACE}.svc.cluster.local`;

const dial = (change) => ask(({ target }) => Object.assign(target, change));
const survey = ask((question) => {
  question.target = { type: "service", namespace: question.namespace, name: "web" };
});
const dropLists = (plural: string) => edit(new RegExp(`^list ${plural}\\.`), () => []);

const count = (key: RegExp, cluster: RegExp, stats, fromSample = 0) =>
  edit(
    key,
    (clusters) => {
      for (const [name, hosts] of clusters) {
        if (!cluster.test(name)) continue;
        if (hosts.length === 0) hosts.push({ ip: "10.0.0.1", port: 8080, flags: [] });
        for (const host of hosts) host.stats = stats;
      }
    },
    fromSample,
  );
const atCaller = (stats, fromSample = 0) => count(CALLER_HOSTS, /\|web\./, stats, fromSample);
const atServer = (stats, fromSample = 0) => count(SERVER_HOSTS, /^inbound/, stats, fromSample);

const onWebRoute = (change) =>
  edit(CALLER_VIEWS, ({ resources }) => {
    const hosts = resources.flatMap(({ body }) => body.virtual_hosts ?? []);
    for (const host of hosts.filter(({ name }) => name.startsWith("web."))) change(host.routes[0]);
  });
const withCallerFilter = (name: string, type: string) =>
  edit(CALLER_VIEWS, ({ resources }) => {
    const chains = resources.flatMap((each) => (each.name === "0.0.0.0_80" ? each.body.filter_chains : []));
    for (const { filters } of chains)
      filters
        .at(-1)
        .typed_config.http_filters.unshift({ name, typed_config: { "@type": `type.googleapis.com/${type}` } });
  });
const withWasm = withCallerFilter("auth", "envoy.extensions.filters.http.wasm.v3.Wasm");
const answering = (status: number) =>
  onWebRoute((route) => {
    route.route = undefined;
    route.direct_response = { status };
  });

const redirecting = (path_redirect: string) =>
  onWebRoute((route) => {
    route.route = undefined;
    route.redirect = { path_redirect };
  });

export const BEHAVIOR = {
  "black-hole": [
    error(
      "no ServiceEntry admits an outside host",
      "Sidecar/default spec.outboundTrafficPolicy",
      recorded("registry-only"),
    ),
    error(
      "the ServiceEntry has another port",
      "ServiceEntry/api spec.ports",
      recorded("registry-only"),
      declare("ServiceEntry", "api", { hosts: ["api.example.com"], ports: [{ number: 443 }] }),
    ),
    under(
      "sidecar-scope",
      error("the Sidecar hides the Service", "Sidecar/default spec.outboundTrafficPolicy", recorded("sidecar-scope")),
    ),
    healthy("a ServiceEntry admits the host", recorded("healthy-service-entry")),
  ],
  "caller-unmeshed": [
    error(
      "the host has a VirtualService",
      "Deployment/client",
      recorded("healthy-unmeshed-caller"),
      declare("VirtualService", "web", { hosts: ["web"], http: TO_WEB }),
    ),
    healthy("nothing is configured for the caller", recorded("healthy-unmeshed-caller")),
  ],
  "circuit-breaker": [
    error("the pool is full", "DestinationRule/web spec.trafficPolicy.connectionPool", recorded("circuit-breaker")),
    error(
      "the caller saw UO",
      "DestinationRule/web spec.trafficPolicy.connectionPool",
      recorded("circuit-breaker"),
      atCaller({}),
      saw("UO"),
    ),
    healthy("the pool has room", recorded("circuit-breaker"), atCaller({ cx_active: 1, cx_total: 1 })),
  ],
  "cluster-empty": [
    under("subset-empty", error("a subset has no pod", "Service/web", recorded("subset-empty"))),
    under(
      "service-empty",
      warning("a surveyed Service is scaled to zero", "Service/web", recorded("scaled-to-zero"), survey),
    ),
    healthy("the empty leg has no weight", recorded("healthy-zero-weight")),
  ],
  "cluster-missing": [
    under(
      "subset-undefined",
      error("a subset is undefined", "VirtualService/web spec.http[0].route", recorded("subset-undefined")),
    ),
    error(
      "the route has been deleted and the proxy still holds it",
      "VirtualService/web spec.http",
      recorded("subset-undefined"),
      dropLists("virtualservices"),
    ),
    healthy("every subset is defined", recorded("healthy-tuned")),
  ],
  "destination-rule-unused": [
    error("it is in a third namespace", "DestinationRule/web metadata.namespace", recorded("rule-in-third-namespace")),
    error("it is private", "DestinationRule/web spec.exportTo", recorded("rule-not-exported")),
    error("the caller's namespace has its own", "DestinationRule/web-pool", recorded("rule-shadowed")),
    error(
      "its host is half qualified",
      "DestinationRule/pool spec.host",
      declare("DestinationRule", "pool", { host: `web.${NAMESPACE}`, trafficPolicy: POOL }),
    ),
    error(
      "it is in a namespace without callers",
      "DestinationRule/pool metadata.namespace",
      declare("DestinationRule", "pool", { host: WEB, trafficPolicy: POOL }, { namespace: "ops" }),
    ),
    healthy(
      "it is another namespace's private rule",
      declare("DestinationRule", "pool", { host: WEB, exportTo: ["."], trafficPolicy: POOL }, { namespace: "ops" }),
    ),
    healthy(
      "it is for a Service that does not exist yet",
      declare("DestinationRule", "pool", { host: "web-v3", trafficPolicy: POOL }),
    ),
    healthy("it is in the Service's namespace", recorded("healthy-other-namespace")),
  ],
  "direct-response": [
    error("the route answers 410", "Deployment/client", answering(410)),
    error(
      "a patch limits the body",
      "EnvoyFilter/small spec.configPatches[0].patch.value.typed_config.max_request_bytes",
      recorded("body-too-large"),
    ),
    healthy("the body is within that limit", recorded("body-too-large"), dial({ headers: [["content-length", "4"]] })),
    error(
      "the headers are over Envoy's limit",
      "Deployment/client",
      dial({ headers: [["x-pad", "a".repeat(62_000)]] }),
    ),
    error("the route redirects to itself", "Deployment/client", redirecting("/")),
    healthy("the route redirects elsewhere", redirecting("/books")),
    healthy("the route answers 200", answering(200)),
    healthy("no call is named", answering(410), survey),
  ],
  "endpoints-ejected": [
    error(
      "every endpoint is ejected",
      "DestinationRule/web spec.trafficPolicy.outlierDetection",
      recorded("endpoints-ejected"),
    ),
    healthy("none is", recorded("healthy-tuned")),
  ],
  "endpoints-unreachable": [
    error(
      "failures are rising",
      "Deployment/web",
      recorded("healthy-unmeshed-destination"),
      atCaller({ cx_total: 9, cx_connect_fail: 3 }),
      atCaller({ cx_total: 12, cx_connect_fail: 6 }, 1),
    ),
    warning(
      "every connection so far has failed",
      "Deployment/web",
      recorded("healthy-unmeshed-destination"),
      atCaller({ cx_total: 3, cx_connect_fail: 3 }),
    ),
    healthy("some failed once", atCaller({ cx_total: 9, cx_connect_fail: 3 })),
  ],
  "fault-injected": [
    error("every call is aborted", "VirtualService/web spec.http[0].fault.abort", recorded("fault-left-on")),
    warning(
      "no call is named, and the route after the faulty one has none",
      "VirtualService/web spec.http[0].fault.abort",
      recorded("fault-left-on"),
      survey,
      edit(CALLER_VIEWS, ({ resources }) => {
        for (const { name, routes } of resources.flatMap(({ body }) => body.virtual_hosts ?? []))
          if (name.startsWith("web.")) routes.push({ match: { path: "/other" }, route: routes[0].route });
      }),
    ),
    warning("calls are delayed", "VirtualService/web spec.http[0].fault.delay", recorded("delay-left-on")),
    error("a delayed call timed out", "VirtualService/web spec.http[0].fault.delay", recorded("delay-left-on.status")),
    healthy(
      "its share is zero",
      onWebRoute((route) => {
        route.typed_per_filter_config = {
          "envoy.filters.http.fault": {
            "@type": "type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault",
            abort: { http_status: 503 },
          },
        };
      }),
    ),
  ],
  "no-route": [
    error("no rule matches the path", "VirtualService/web spec.http", recorded("no-route")),
    error(
      "a Wasm filter runs first, and the status confirms it",
      "VirtualService/web spec.http",
      recorded("no-route.status"),
      withWasm,
    ),
    healthy("no call is named", recorded("no-route"), survey),
  ],
  "patch-removes-path": [
    error("a patch removes the cluster", "EnvoyFilter/trim spec.configPatches[0]", recorded("patch-removes-cluster")),
    instead("subset-undefined", "the cluster never existed", recorded("subset-undefined")),
  ],
  "port-not-listening": [
    error(
      "a Sidecar forwards to a closed port",
      "Sidecar/inbound spec.ingress[0].defaultEndpoint",
      recorded("sidecar-wrong-endpoint"),
    ),
    error("the targetPort is closed", "Service/web spec.ports[0].targetPort", recorded("target-port-closed")),
    warning(
      "no call has tried an undeclared port",
      "Service/web spec.ports[0].targetPort",
      recorded("target-port-closed"),
      count(SERVER_HOSTS, /^inbound/, {}),
    ),
    healthy("the application was down once", atServer({ cx_total: 9, cx_connect_fail: 3 })),
  ],
  "port-undeclared": [
    error("the container's port is dialled", "Service/web spec.ports", dial({ port: 8080 })),
    healthy("the Service's port is dialled"),
  ],
  "protocol-mismatch": [
    error(
      "gRPC is sent to an HTTP/1 port",
      "Service/web spec.ports[0].name",
      dial({ protocol: "grpc", scheme: "grpc" }),
    ),
    error("TLS is sent to an HTTP port", "Service/web spec.ports[0].name", dial({ protocol: "tcp", scheme: "https" })),
    healthy("gRPC is sent to a gRPC port", recorded("healthy-grpc")),
    healthy("TCP is sent to a TCP port", recorded("healthy-tcp")),
  ],
  "route-host-missing": [
    error(
      "the Service does not exist",
      "VirtualService/web spec.http[0].route[0].destination.host",
      recorded("route-service-missing"),
    ),
    error(
      "a short name is in another namespace",
      "VirtualService/web spec.http[0].route[0].destination.host",
      recorded("short-host-elsewhere"),
    ),
    error(
      "the port is the container's",
      "VirtualService/web spec.http[0].route[0].destination.port",
      recorded("route-wrong-port"),
    ),
    instead("subset-undefined", "only the subset is missing", recorded("subset-undefined")),
  ],
  "route-shadowed": [
    error("a catch-all comes first", "VirtualService/web spec.http[1]", recorded("route-shadowed")),
    healthy("the dead rule is for another path", recorded("route-shadowed"), dial({ path: "/books" })),
    healthy("the specific rule comes first", recorded("healthy-header-canary")),
  ],
  "service-empty": [
    error("its selector has a slip", "Service/web spec.selector", recorded("selector-typo")),
    error("it is scaled to zero", "Deployment/web spec.replicas", recorded("scaled-to-zero")),
    error("no pod is ready", "Deployment/web", recorded("never-ready")),
    instead("subset-empty", "only the subset is empty", recorded("subset-empty")),
  ],
  "service-missing": [
    error("the name has a slip", "Service/wbe", dial({ host: "wbe" })),
    healthy("the full name is dialled", dial({ host: WEB })),
  ],
  "service-not-exported": [
    error(
      "a strict pod refuses the passed-through call",
      'Service/web metadata.annotations["networking.istio.io/exportTo"]',
      recorded("service-not-exported"),
    ),
    instead("sidecar-scope", "a Sidecar hides it", recorded("sidecar-scope")),
  ],
  "sidecar-scope": [
    error("the call is refused", "Sidecar/default spec.egress[0].hosts", recorded("sidecar-scope")),
    error("the call skips its route", "Sidecar/default spec.egress[0].hosts", recorded("sidecar-skips-route")),
    healthy(
      "the call is passed through and loses no config",
      recorded("sidecar-skips-route"),
      dropLists("virtualservices"),
    ),
    healthy("it includes the destination", recorded("healthy-sidecar")),
  ],
  "step-unknown": [
    unknown("a Wasm filter is on the path", "filter auth", withWasm),
    unknown(
      "the destination is ambient",
      "ambient",
      edit(/^list pods istio-healthy$/, (pods) => {
        for (const { metadata } of pods)
          if (metadata.labels.app === "web") metadata.annotations["ambient.istio.io/redirection"] = "enabled";
      }),
    ),
    unknown(
      "an endpoint is in another cluster",
      "multicluster",
      edit(CALLER_CONFIG, (dump) => JSON.parse(JSON.stringify(dump).replaceAll(";v2;Kubernetes", ";v2;west"))),
    ),
    unknown("the host is outside the mesh", "destination api.example.com", dial({ host: "api.example.com" })),
    healthy("the filters are Istio's own"),
  ],
  "subset-empty": [
    error("its labels match no pod", "DestinationRule/web spec.subsets[0].labels", recorded("subset-empty")),
    healthy("the call takes another subset", recorded("healthy-header-canary")),
  ],
  "subset-undefined": [
    error(
      "no rule has it",
      "VirtualService/web spec.http[0].route[0].destination.subset",
      recorded("subset-undefined"),
    ),
    instead("destination-rule-unused", "a hidden rule has it", recorded("rule-not-exported")),
  ],
  "timeout-exceeded": [
    error("the caller saw 504", "VirtualService/web spec.http[0].timeout", recorded("timeout-too-short.status")),
    warning(
      "most calls so far timed out",
      "VirtualService/web spec.http[0].timeout",
      recorded("timeout-too-short"),
      atCaller({ rq_total: 4, rq_timeout: 3 }),
    ),
    healthy("a few did once", recorded("timeout-too-short"), atCaller({ rq_total: 400, rq_timeout: 3 })),
  ],
  "virtual-service-unused": [
    error("the port is named as TCP", "Service/web spec.ports[0].name", recorded("port-named-tcp")),
    error("the Service is empty without it", "VirtualService/books spec.exportTo", recorded("route-not-exported")),
    error(
      "its host is half qualified",
      "VirtualService/slow spec.hosts[0]",
      declare("VirtualService", "slow", { hosts: [`web.${NAMESPACE}`], http: TO_WEB }),
    ),
    error(
      "it has a public host too, and lacks mesh",
      "VirtualService/both spec.gateways",
      declare("VirtualService", "both", { hosts: ["shop.example.com", "web"], gateways: ["edge"], http: TO_WEB }),
    ),
    healthy(
      "it is for a gateway alone",
      declare("VirtualService", "edge", { hosts: ["shop.example.com"], gateways: ["edge"], http: TO_WEB }),
    ),
    healthy(
      "it is another namespace's private route",
      declare("VirtualService", "theirs", { hosts: [WEB], exportTo: ["."], http: TO_WEB }, { namespace: "ops" }),
    ),
  ],
};
