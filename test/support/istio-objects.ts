import { all, deploy, object, type Step, service } from "./world.js";

// Istio's objects for the constructed world, in namespace shop unless `meta` says otherwise.

export const istio = (kind: string, name: string, spec, meta = {}): Step => {
  const group = /Auth/.test(kind) ? "security" : kind === "Telemetry" ? "telemetry" : "networking";
  return object(`${group}.istio.io/v1`, kind, name, { spec }, meta);
};

/** A workload whose pods have Istio's proxy, in the given role. */
export const meshed =
  (name: string, { role = "sidecar", cluster = "Kubernetes", ...options } = {}): Step =>
  (world) => {
    deploy(name, { ...options, meshed: false })(world);
    const proxy = {
      name: "istio-proxy",
      args: ["proxy", role],
      env: [{ name: "ISTIO_META_CLUSTER_ID", value: cluster }],
    };
    for (const { metadata, spec, status } of world.all("Pod", options.namespace ?? "shop")) {
      if (metadata.name.replace(/-\d+$/, "") !== name) continue;
      spec.initContainers = [proxy];
      status.initContainerStatuses = [{ name: proxy.name, ready: true, restartCount: 0 }];
    }
  };

export const meshConfig = (mesh = {}) =>
  object("v1", "ConfigMap", "istio", { data: { mesh: JSON.stringify(mesh) } }, { namespace: "istio-system" });

export const asTenant: Step = (world) => {
  world.isOperator = false;
};

/** An operator looks at deploy/client, and at deploy/web, which is version v1 behind Service web. */
export const SHOP = all(
  (world) => {
    world.isOperator = true;
  },
  meshConfig(),
  meshed("client"),
  meshed("web", { labels: { app: "web", version: "v1" } }),
);

export const manyClusters = all(
  meshed("client", { cluster: "east" }),
  meshed("web", { cluster: "east", labels: { app: "web", version: "v1" } }),
);

/** The stock gateway, whose Service has port 80. */
export const ingress = all(
  meshed("ingress", { role: "router", namespace: "istio-system", labels: { istio: "ingress" } }),
  service("ingress", { namespace: "istio-system", selector: { istio: "ingress" } }),
);

export const to = (host: string, more = {}, weight?: number) => ({ destination: { host, ...more }, weight });
export const routes = (...route) => istio("VirtualService", "web", { hosts: ["web"], http: [{ route }] });
export const V1 = { name: "v1", labels: { version: "v1" } };
export const rule = (spec, meta = {}) => istio("DestinationRule", "web", { host: "web", ...spec }, meta);

export const apiRoute = (rules, parent = {}, meta = {}) =>
  object(
    "gateway.networking.k8s.io/v1",
    "HTTPRoute",
    "web",
    { spec: { parentRefs: [{ group: "", kind: "Service", name: "web", ...parent }], rules } },
    meta,
  );
export const TO_SERVICE = [{ backendRefs: [{ name: "web", port: 80 }] }];
