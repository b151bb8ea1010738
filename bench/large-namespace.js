// A namespace of many selectorless Services, which need no pods, each with its EndpointSlice and a route.
// Run alone, it prints one for kubectl: node bench/large-namespace.js MESH NAMESPACE FROM TO [faults]

const object = (apiVersion, kind, name, more, labels) => ({ apiVersion, kind, metadata: { name, labels }, ...more });
const nameOf = (index) => `service-${index}`;

function service(index, isReady) {
  const name = nameOf(index);
  const endpoints = [1, 2].map((last) => ({
    addresses: [`10.${200 + last}.${index >> 8}.${index & 255}`],
    conditions: { ready: isReady },
  }));
  const slice = { addressType: "IPv4", ports: [{ name: "http", port: 8080 }], endpoints };
  return [
    object("v1", "Service", name, { spec: { ports: [{ name: "http", port: 80, targetPort: 8080 }] } }),
    object("discovery.k8s.io/v1", "EndpointSlice", name, slice, { "kubernetes.io/service-name": name }),
  ];
}

function httpRoute(name, { parent, backend, rule } = {}) {
  const parentRefs = [{ group: "core", kind: "Service", name, port: 80, ...parent }];
  const rules = [{ backendRefs: [{ name, port: 80, ...backend }], timeouts: { request: "5s" }, ...rule }];
  return [object("gateway.networking.k8s.io/v1", "HTTPRoute", name, { spec: { parentRefs, rules } })];
}

const route = (pathRegex, more) => ({ name: pathRegex, condition: { pathRegex }, ...more });

function profile(name, namespace, spec) {
  const routes = [route("/books", { timeout: "2s", isRetryable: true })];
  return [
    object("linkerd.io/v1alpha2", "ServiceProfile", `${name}.${namespace}.svc.cluster.local`, {
      spec: { routes, ...spec },
    }),
  ];
}

const istio = (kind, name, spec) => object("networking.istio.io/v1", kind, name, { spec });
const destinationRule = (name, host = name) =>
  istio("DestinationRule", name, { host, trafficPolicy: { loadBalancer: { simple: "LEAST_REQUEST" } } });

function virtualService(name, { destination, spec, rule } = {}) {
  const http = [{ timeout: "5s", route: [{ destination: { host: name, ...destination } }], ...rule }];
  return [istio("VirtualService", name, { hosts: [name], http, ...spec })];
}

const NO_ENDPOINT = "no ready endpoint";

/** Each is a rule's id, and what stands in place of a Service's usual config. */
const FAULTS = {
  linkerd: [
    ["backend-invalid", (name) => httpRoute(name, { backend: { name: "retired" } })],
    ["route-not-accepted", (name) => httpRoute(name, { parent: { name: name.replace("service", "servcie") } })],
    ["route-port-undeclared", (name) => httpRoute(name, { parent: { port: 8080 } })],
    [
      "route-dropped",
      (name) => httpRoute(name, { rule: { filters: [{ type: "URLRewrite", urlRewrite: { hostname: "new" } }] } }),
    ],
    ["profile-regex-invalid", (name, ns) => profile(name, ns, { routes: [route("/(?!admin).*", { timeout: "1s" })] })],
    [
      "profile-route-shadowed",
      (name, ns) => profile(name, ns, { routes: [route("/.*"), route("/slow", { timeout: "1s" })] }),
    ],
    [
      "retry-budget-invalid",
      (name, ns) => profile(name, ns, { retryBudget: { retryRatio: 0.2, minRetriesPerSecond: 10, ttl: "120s" } }),
    ],
    [
      "override-target-missing",
      (name, ns) =>
        profile(name, ns, { dstOverrides: [{ authority: `retired.${ns}.svc.cluster.local`, weight: "1" }] }),
    ],
    ["profile-hides-routes", (name, ns) => [...profile(name, ns), ...httpRoute(name)]],
    ["endpoints-missing", NO_ENDPOINT],
  ],
  istio: [
    ["route-host-missing", (name) => virtualService(name, { destination: { host: "retired" } })],
    ["route-host-missing", (name) => virtualService(name, { destination: { port: { number: 8080 } } })],
    ["subset-undefined", (name) => virtualService(name, { destination: { subset: "v3" } })],
    [
      "virtual-service-unused",
      (name) => virtualService(name, { spec: { hosts: [name.replace("service", "servcie")] } }),
    ],
    ["destination-rule-unused", (name) => [destinationRule(name, name.replace("service", "servcie"))]],
    [
      "fault-injected",
      (name) => virtualService(name, { rule: { fault: { abort: { httpStatus: 503, percentage: { value: 100 } } } } }),
    ],
    [
      "route-shadowed",
      (name) => {
        const http = ["/", "/slow"].map((prefix) => ({
          match: [{ uri: { prefix } }],
          route: [{ destination: { host: name } }],
        }));
        return virtualService(name, { spec: { http } });
      },
    ],
    [
      "gateway-route-unbound",
      (name) => virtualService(name, { spec: { hosts: [`${name}.example.com`], gateways: ["retired"] } }),
    ],
    ["route-backend-invalid", (name) => httpRoute(name, { parent: { group: "" }, backend: { name: "retired" } })],
    ["service-empty", NO_ENDPOINT],
  ],
};

function usualConfig(mesh, index, namespace) {
  const name = nameOf(index);
  if (mesh === "istio") return [...virtualService(name), ...(index % 10 === 0 ? [destinationRule(name)] : [])];
  // Linkerd writes each HTTPRoute's status by itself, and takes hours over thousands on a small machine.
  return index % 10 === 0 ? httpRoute(name) : profile(name, namespace);
}

/** They lie among the first 200, so that both sizes have the same ones. */
export const plantedFaults = (mesh) =>
  FAULTS[mesh].map(([rule, config], place) => ({ rule: `${mesh}/${rule}`, index: 7 + 19 * place, config }));

export function largeNamespace(mesh, namespace, from, to, hasFaults) {
  const faults = hasFaults ? plantedFaults(mesh) : [];
  const items = Array.from({ length: to - from }, (_, offset) => {
    const index = from + offset;
    const { config } = faults.find((fault) => fault.index === index) ?? {};
    const own = typeof config === "function" ? config(nameOf(index), namespace) : usualConfig(mesh, index, namespace);
    return [...service(index, config !== NO_ENDPOINT), ...own];
  });
  // Linkerd looks at every route again for each new Service, and its status writes fall behind, so routes come last.
  const isLate = ({ kind }) => Number(kind !== "Service" && kind !== "EndpointSlice");
  return { apiVersion: "v1", kind: "List", items: items.flat().sort((a, b) => isLate(a) - isLate(b)) };
}

if (process.argv[1] === import.meta.filename) {
  const [mesh, namespace, from, to, faults] = process.argv.slice(2);
  console.log(JSON.stringify(largeNamespace(mesh, namespace, Number(from), Number(to), faults !== undefined)));
}
