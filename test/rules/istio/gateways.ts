import { ask, edit, recorded, saw } from "../../support/istio-world.js";
import { error, healthy, instead } from "../../support/world-cases.js";

// Several cases pair a gateway that really has no route, or no listener, with other objects that would give the same.
// They use a tenant's recording, which has no istiod to contradict them.

const specs = (plural: string, group: string) => (change) =>
  edit(new RegExp(`^list ${plural}\\.${group}`), (objects) => {
    for (const object of objects.filter(({ metadata }) => metadata.namespace !== "istio-system"))
      change(object.spec, object);
  });
const gateway = specs("gateways", "networking\\.istio");
const route = specs("virtualservices", "networking");
const apiGateway = specs("gateways", "gateway\\.networking");
const httpRoute = specs("httproutes", "gateway\\.networking");
const set = (values) => (spec) => Object.assign(spec, values);
const server = (values) => gateway((spec) => Object.assign(spec.servers[0], values));
const parent = (values) => httpRoute((spec) => Object.assign(spec.parentRefs[0], values));
const call = (values) => ask(({ target }) => Object.assign(target, values));
const noStatus = ask((question) => {
  question.status = undefined;
});

const fromOutside = ask((question) => {
  question.from = undefined;
  question.target.host = "lb.eu.example.com";
});
const fromGateway = ask(({ from }) => Object.assign(from, { name: "edge" }));
const wholeService = (name: string) =>
  ask((question) => {
    question.target = { type: "service", namespace: question.namespace, name };
  });

const tenant = (name: string) => (world) => {
  recorded(`${name}.tenant`)(world);
  noStatus(world);
};

const WORKING = tenant("healthy-gateway-http");
const HTTPS = tenant("healthy-gateway-https");
const API = tenant("healthy-gateway-api");
const UNROUTED = [tenant("gateway-misspelt"), route(set({ gateways: ["public"] }))];
const SHARED = recorded("healthy-ingress-http.tenant");
const DEAF = [tenant("gateway-selects-nothing"), gateway(set({ selector: { app: "edge" } }))];
const API_ELSEWHERE = [API, call({ headers: [["host", "shop.example.org"]] })];
const API_UNROUTED = [
  API,
  edit(/^envoy-config .*public-istio/, ({ resources }) => {
    for (const { type, body } of resources) if (type === "rds") body.virtual_hosts = [];
  }),
];
const ASKS_CERTIFICATE = edit(/^envoy-config .*edge/, ({ resources }) => {
  for (const { transport_socket } of resources.flatMap(({ body }) => body.filter_chains ?? []))
    if (transport_socket) {
      transport_socket.typed_config.require_client_certificate = true;
      transport_socket.typed_config.common_tls_context.validation_context = { trusted_ca: { filename: "/etc/ca.crt" } };
    }
});

export const GATEWAYS = {
  "gateway-selects-nothing": [
    error("the selector matches no pod", "Gateway/public spec.selector", recorded("gateway-selects-nothing")),
    error(
      "a tenant's selector is not the usual one, and the call is reset",
      "Gateway/public spec.selector",
      SHARED,
      gateway(set({ selector: { istio: "ingress" } })),
      saw("reset"),
    ),
    error(
      "the call comes from outside",
      "Gateway/public spec.selector",
      recorded("gateway-selects-nothing"),
      fromOutside,
    ),
    healthy("it matches the gateway", WORKING),
    healthy("a call from outside finds the gateway by it", WORKING, fromOutside),
  ],
  "gateway-port-unserved": [
    error(
      "the only server is on another port",
      "Gateway/public spec.servers[0].port",
      recorded("gateway-port-unserved"),
    ),
    error(
      "there is no Gateway at all",
      "Deployment/edge",
      ...DEAF,
      edit(/^list (gateways|virtualservices)/, () => []),
    ),
    healthy("no call is named, and one port of the gateway's Service is not in use", WORKING, wholeService("edge")),
    healthy("the server has the Service's port, and the pod listens on another", WORKING),
  ],
  "gateway-port-unexposed": [
    error(
      "the server's port is dialled, and the Service lacks it",
      "Gateway/public spec.servers[0].port",
      recorded("gateway-port-unserved"),
      call({ port: 8000 }),
    ),
    instead("port-undeclared", "no server has that port either", WORKING, call({ port: 8000 })),
  ],
  "gateway-protocol-mismatch": [
    error(
      "HTTPS is sent to an HTTP server",
      "Gateway/public spec.servers[0].port.protocol",
      WORKING,
      call({ scheme: "https", protocol: "tcp" }),
    ),
    error(
      "plain HTTP is sent to an HTTPS server",
      "Gateway/public spec.servers[0].port.protocol",
      HTTPS,
      call({ scheme: "http", protocol: "http" }),
    ),
    healthy("a TCP server takes any bytes", recorded("healthy-gateway-tcp")),
    healthy("TLS is passed through", recorded("healthy-gateway-passthrough")),
  ],
  "gateway-server-conflict": [
    error(
      "an older Gateway has the same TLS host",
      "Gateway/public spec.servers[0].hosts",
      recorded("gateway-server-dropped"),
    ),
    error(
      "a TCP server before it has the port",
      "Gateway/public spec.servers[1].port",
      ...DEAF,
      gateway(({ servers }) =>
        servers.unshift({ port: { number: 80, name: "tcp", protocol: "TCP" }, hosts: ["db.example.org"] }),
      ),
    ),
    healthy(
      "two HTTP servers share a port",
      WORKING,
      gateway(({ servers }) => servers.push(servers[0])),
    ),
  ],
  "gateway-host-unserved": [
    error(
      "the Gateway lists another host",
      "Gateway/public spec.servers[0].hosts",
      recorded("gateway-host-not-served"),
    ),
    error(
      "the SNI is not the server's",
      "Gateway/public spec.servers[0].hosts",
      HTTPS,
      ask(({ target }) => Object.assign(target, { host: "edge", headers: [["host", target.host]] })),
    ),
    error("a listener's hostname does not cover it", "Gateway/public spec.listeners[0].hostname", ...API_ELSEWHERE),
    healthy("a wildcard covers it", API),
    healthy(
      "the question is about a call from the gateway to its backend",
      WORKING,
      fromGateway,
      call({ host: "web", headers: [] }),
    ),
    healthy("it is about all of that backend", WORKING, fromGateway, wholeService("web")),
  ],
  "gateway-route-unbound": [
    error("the Gateway's name is misspelt", "VirtualService/web spec.gateways[0]", recorded("gateway-misspelt")),
    error(
      "a call from outside has that route",
      "VirtualService/web spec.gateways[0]",
      recorded("gateway-misspelt"),
      fromOutside,
    ),
    error(
      "a tenant's call from outside has such a route",
      "VirtualService/web spec.gateways[0]",
      SHARED,
      fromOutside,
      noStatus,
      route(set({ gateways: ["publik"] })),
    ),
    error(
      "the VirtualService names no Gateway",
      "VirtualService/web spec.gateways",
      ...UNROUTED,
      route(set({ gateways: undefined })),
    ),
    error(
      "the Gateway is in another namespace",
      "VirtualService/web spec.gateways[0]",
      ...UNROUTED,
      gateway((_, { metadata }) => Object.assign(metadata, { namespace: "edge" })),
    ),
    error(
      "the server takes the host from another namespace only",
      "Gateway/public spec.servers[0].hosts",
      ...UNROUTED,
      server({ hosts: ["ops/*.example.com"] }),
    ),
    error(
      "it is not exported to the gateway",
      "VirtualService/web spec.exportTo",
      recorded("gateway-shared-not-exported"),
    ),
    error(
      "a tenant gives no status for that",
      "VirtualService/web spec.exportTo",
      recorded("gateway-shared-not-exported.tenant"),
      noStatus,
    ),
    error(
      "an HTTPRoute's parent does not exist",
      "HTTPRoute/web spec.parentRefs[0]",
      ...API_UNROUTED,
      parent({ name: "publik" }),
    ),
    error(
      "its sectionName does not",
      "HTTPRoute/web spec.parentRefs[0]",
      ...API_UNROUTED,
      parent({ sectionName: "https" }),
    ),
    error(
      "the listener takes other kinds only",
      "Gateway/public spec.listeners[0].allowedRoutes",
      ...API_UNROUTED,
      apiGateway(({ listeners }) => Object.assign(listeners[0], { allowedRoutes: { kinds: [{ kind: "GRPCRoute" }] } })),
    ),
    error(
      "a second route for the host is bound to nothing, and the first takes its calls",
      "VirtualService/books spec.gateways[0]",
      WORKING,
      edit(/^list virtualservices/, (all) => [
        ...all,
        ...all
          .filter(({ spec }) => spec.gateways?.includes("public"))
          .map((web) => ({
            ...web,
            metadata: { ...web.metadata, name: "books" },
            spec: { ...web.spec, gateways: ["publik"] },
          })),
      ]),
    ),
    healthy("only one of its two Gateways is missing", WORKING, route(set({ gateways: ["old", "public"] }))),
  ],
  "gateway-host-unrouted": [
    error(
      "the VirtualService is for a host that the Gateway does not serve",
      "VirtualService/web spec.hosts",
      recorded("gateway-hosts-differ"),
    ),
    error(
      "nothing is bound to the Gateway",
      "Gateway/public spec.servers[0].hosts",
      ...UNROUTED,
      edit(/^list virtualservices/, () => []),
    ),
    healthy("the two share the host", WORKING),
  ],
  "gateway-no-route": [
    error(
      "no rule matches the path",
      "VirtualService/web spec.http",
      ...UNROUTED,
      route(({ http }) => Object.assign(http[0], { match: [{ uri: { prefix: "/api" } }] })),
    ),
    error(
      "a TCP server has only HTTP rules",
      "VirtualService/web spec.tcp",
      ...DEAF,
      server({ port: { number: 80, name: "tcp", protocol: "TCP" } }),
    ),
    error(
      "a prefix is not a whole segment of the path",
      "HTTPRoute/web spec.rules",
      ...API_UNROUTED,
      call({ path: "/apix" }),
      httpRoute(({ rules }) => Object.assign(rules[0].matches[0].path, { value: "/api" })),
    ),
    healthy(
      "the server redirects to HTTPS",
      tenant("gateway-misspelt"),
      edit(/^envoy-config .*edge/, ({ resources }) => {
        for (const { body } of resources) for (const host of body.virtual_hosts ?? []) host.require_tls = "ALL";
      }),
    ),
  ],
  "gateway-refuses": [
    error("the gateway lacks a route that is declared", "VirtualService/web spec.http[0]", ...UNROUTED),
    healthy("it holds the route", WORKING),
  ],
  "gateway-backend-unusable": [
    error(
      "a tenant's route names a missing subset",
      "VirtualService/web spec.http[0].route[0].destination.subset",
      recorded("gateway-shared-subset.tenant"),
    ),
    error(
      "it names a missing Service",
      "VirtualService/web spec.http[0].route[0].destination.host",
      SHARED,
      saw(503),
      route(({ http }) => Object.assign(http[0].route[0].destination, { host: "wbe" })),
    ),
    instead("gateway-route-unbound", "the route is not the gateway's", recorded("gateway-shared-not-exported.tenant")),
  ],
  "route-backend-invalid": [
    error(
      "the backend does not exist",
      "HTTPRoute/web spec.rules[0].backendRefs[0].name",
      recorded("httproute-backend-missing"),
    ),
    error(
      "no ReferenceGrant allows it",
      "HTTPRoute/web spec.rules[0].backendRefs[0].namespace",
      recorded("gateway-api-no-grant"),
    ),
    healthy("the backend exists", recorded("healthy-httproute")),
  ],
  "route-unused": [
    error("the parent has no group", "HTTPRoute/web spec.parentRefs[0].group", recorded("httproute-parent-group")),
    error(
      "the parent's port is the container's",
      "HTTPRoute/web spec.parentRefs[0].port",
      tenant("httproute-parent-group"),
      parent({ group: "", port: 8080 }),
    ),
    error(
      "the parent is misspelt",
      "HTTPRoute/web spec.parentRefs[0].name",
      tenant("httproute-parent-group"),
      parent({ group: "", name: "wbe" }),
    ),
    healthy(
      "it would not match the call",
      tenant("httproute-parent-group"),
      httpRoute(({ rules }) => Object.assign(rules[0], { matches: [{ path: { value: "/api" } }] })),
    ),
    instead("virtual-service-unused", "it is the VirtualService that is hidden", recorded("httproute-hides-route")),
  ],
  "gateway-secret-missing": [
    error(
      "the Secret is not beside the gateway",
      "Gateway/web spec.servers[0].tls.credentialName",
      recorded("gateway-secret"),
    ),
    error(
      "a tenant's call is reset",
      "Gateway/web spec.servers[0].tls.credentialName",
      recorded("gateway-secret.tenant"),
    ),
    error(
      "a MUTUAL server has no CA",
      "Gateway/public spec.servers[0].tls.credentialName",
      recorded("gateway-no-client-ca"),
    ),
    error(
      "a certificateRef does not resolve",
      "Gateway/public spec.listeners[0].tls.certificateRefs[0]",
      recorded("gateway-api-certificate"),
    ),
    healthy("the gateway holds it", HTTPS),
  ],
  "gateway-certificate-expired": [
    error("it has expired", 'Secret/web-tls data["tls.crt"]', recorded("gateway-certificate-expired")),
    healthy("it is valid", HTTPS),
  ],
  "gateway-client-refused": [
    error(
      "a caller without a sidecar meets ISTIO_MUTUAL",
      "Gateway/public spec.servers[0].tls",
      HTTPS,
      ASKS_CERTIFICATE,
      server({ tls: { mode: "ISTIO_MUTUAL" } }),
    ),
    error(
      "the connection to a MUTUAL server is reset",
      "Gateway/public spec.servers[0].tls",
      HTTPS,
      ASKS_CERTIFICATE,
      saw("reset"),
    ),
    healthy("a sidecar shows its own to an egress gateway", tenant("healthy-gateway-egress")),
  ],
  "credential-missing": [
    error(
      "a sidecar's rule has no workloadSelector",
      "DestinationRule/web spec.trafficPolicy.tls.credentialName",
      recorded("credential-ignored"),
    ),
    error(
      "the gateway's Secret does not exist",
      "DestinationRule/web spec.trafficPolicy.tls.credentialName",
      recorded("gateway-credential-missing"),
    ),
    healthy("the rule uses the mesh's own certificate", tenant("healthy-gateway-egress")),
  ],
};
