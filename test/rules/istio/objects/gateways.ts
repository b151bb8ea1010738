import { apiRoute, asTenant, ingress, istio, TO_SERVICE, to } from "../../../support/istio-objects.js";
import { absent, fails, inert, notChecked, saying, silent } from "../../../support/object-cases.js";
import { all, deploy, fqdn, object } from "../../../support/world.js";

const HOST = "shop.example.com";
const HTTP = { port: { number: 80, name: "http", protocol: "HTTP" }, hosts: [HOST] };
const HTTPS = {
  port: { number: 80, name: "https", protocol: "HTTPS" },
  hosts: [HOST],
  tls: { mode: "SIMPLE", credentialName: "a" },
};
const gateway = (spec = {}, name = "public", meta = {}) =>
  all(ingress, istio("Gateway", name, { selector: { istio: "ingress" }, servers: [HTTP], ...spec }, meta));
const bound = (spec = {}) =>
  istio("VirtualService", "web", { hosts: [HOST], gateways: ["public"], http: [{ route: [to("web")] }], ...spec });
const shared = (hosts: string[]) =>
  all(
    gateway({ servers: [{ ...HTTP, hosts }] }, "public", { namespace: "istio-system" }),
    bound({ gateways: ["istio-system/public"] }),
  );
const apiGateway = (gatewayClassName = "istio", meta = {}) =>
  object(
    "gateway.networking.k8s.io/v1",
    "Gateway",
    "edge",
    { spec: { gatewayClassName, listeners: [{ name: "http", port: 80, protocol: "HTTP" }] } },
    meta,
  );
const onEdge = (parent = {}) => apiRoute(TO_SERVICE, { group: undefined, kind: undefined, name: "edge", ...parent });
const twice = (first, second) =>
  all(gateway({ servers: [first] }, "older"), gateway({ servers: [second] }, "public", { age: 5 }));
const onPort = (number: number) => gateway({ servers: [{ ...HTTP, port: { ...HTTP.port, number } }] });

export const GATEWAYS = {
  "gateway-selects-nothing": [
    absent(
      fails(
        "a route counts on it",
        "Gateway/public spec.selector",
        gateway({ selector: { istio: "ingres" } }),
        bound(),
      ),
    ),
    absent(inert("it selects only sidecars", "Gateway/public spec.selector", gateway({ selector: { app: "web" } }))),
    silent("its pods are in another namespace", gateway(), bound()),
    silent(
      "its Deployment is scaled to zero",
      gateway({ selector: { istio: "spare" } }),
      deploy("spare", { namespace: "edge", labels: { istio: "spare" }, pods: [] }),
    ),
    notChecked("a tenant cannot see the gateway's pods", asTenant, gateway(), bound()),
  ],
  "gateway-route-unbound": [
    absent(
      saying(
        /closest name is public/,
        fails(
          "the Gateway is misspelt",
          "VirtualService/web spec.gateways[0]",
          gateway(),
          bound({ gateways: ["publik"] }),
        ),
      ),
    ),
    absent(
      saying(
        /Write istio-system\/public/,
        fails("its namespace is left out", "VirtualService/web spec.gateways[0]", shared([HOST]), bound()),
      ),
    ),
    absent(
      inert(
        "one of two is missing",
        "VirtualService/web spec.gateways[1]",
        gateway(),
        bound({ gateways: ["public", "gone"] }),
      ),
    ),
    fails("it is not exported to the pods", "VirtualService/web spec.exportTo", gateway(), bound({ exportTo: ["."] })),
    fails("the server shuts its namespace out", "Gateway/public spec.servers[0].hosts", shared([`store/${HOST}`])),
    fails(
      "the listener is missing",
      "HTTPRoute/web spec.parentRefs[0]",
      apiGateway(),
      onEdge({ sectionName: "https" }),
    ),
    fails(
      "the listener admits only its own namespace",
      "Gateway/edge spec.listeners[0].allowedRoutes",
      apiGateway("istio", { namespace: "edge" }),
      onEdge({ namespace: "edge" }),
    ),
    absent(fails("it names no Gateway", "VirtualService/web spec.gateways", gateway(), bound({ gateways: undefined }))),
    silent(
      "another route has that host at the Gateway",
      gateway(),
      bound(),
      istio("VirtualService", "inside", { hosts: [HOST], http: [{ route: [to("web")] }] }),
    ),
    silent("the server admits its namespace", shared(["shop/*.example.com"])),
    silent("it names the Gateway as a host name", gateway(), bound({ gateways: [fqdn("public"), "mesh"] })),
    silent("the Gateway is another controller's", apiGateway("nginx"), onEdge({ sectionName: "https" })),
    notChecked("a tenant cannot see the Gateway", asTenant, shared([HOST])),
  ],
  "gateway-host-unrouted": [
    fails("they share no host", "VirtualService/web spec.hosts", gateway(), bound({ hosts: ["shop.example.org"] })),
    silent("the route has a wildcard", gateway(), bound({ hosts: ["*"] })),
  ],
  "gateway-host-unserved": [
    inert(
      "one of the route's hosts is not served",
      "Gateway/public spec.servers[0].hosts",
      gateway(),
      bound({ hosts: [HOST, "www.example.com"] }),
    ),
    silent("the other host is the Service's own", gateway(), bound({ hosts: [HOST, "web"] })),
  ],
  "gateway-server-conflict": [
    fails("an older Gateway has the TLS host", "Gateway/public spec.servers[0].hosts", twice(HTTPS, HTTPS), bound()),
    inert(
      "its route is bound to the older one too",
      "Gateway/public spec.servers[0].hosts",
      twice(HTTPS, HTTPS),
      bound({ gateways: ["public", "older"] }),
    ),
    fails(
      "the port has another protocol",
      "Gateway/public spec.servers[0].port",
      twice({ ...HTTP, port: { number: 80, protocol: "TCP" } }, HTTP),
      bound(),
    ),
    silent("both are plain HTTP", twice(HTTP, HTTP), bound()),
    silent("they have other hosts", twice({ ...HTTPS, hosts: ["www.example.com"] }, HTTPS), bound()),
  ],
  "gateway-port-unexposed": [
    absent(fails("the Service lacks the port", "Gateway/public spec.servers[0].port", onPort(8000), bound())),
    silent("it names the port that the Service forwards to", onPort(8080), bound()),
  ],
};
