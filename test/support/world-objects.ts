import type { Gap } from "../../src/evidence/observation.js";
import type { Question } from "../../src/evidence/question.js";
import { CURRENT } from "./world-anchors.js";

export const NOW = Date.parse("2027-01-01T00:00:00Z");
export const VERSION = "edge-26.6.3";
export const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();
export const fqdn = (name: string, namespace = "shop") => `${name}.${namespace}.svc.cluster.local`;
export const identity = (account: string, namespace = "shop") =>
  `${account}.${namespace}.serviceaccount.identity.linkerd.cluster.local`;

const POLICY = "policy.linkerd.io";
const GATEWAY = "gateway.networking.k8s.io";
const OLD = 86_400;

/** The cluster at one sample. Objects are as the API server gives them. */
export class World {
  objects = [];
  /** Whether the user may read beyond the tenant's namespaces. */
  isOperator = false;
  isProposed = false;
  question: Question = {
    target: { type: "service", namespace: "shop", name: "web" },
    from: { kind: "Deployment", namespace: "shop", name: "client" },
    namespace: "shop",
    maxPods: 10,
  };
  /** The labels and annotations of those that have any. */
  namespaces = new Map<string, object>();
  metrics = new Map<string, Map<string, number>>();
  logs = new Map<string, string[]>();
  faults: { pattern: RegExp; kind: Gap["gap"]; more }[] = [];
  /** What Get gives for an authority, in place of what the slices say. */
  gets = new Map<string, { code: string } | { pods: Record<string, string> }>();
  readonly #hosts = new Map<string, number>();

  constructor(readonly sample: number) {}

  /** Each name has its own subnet: client's pods are in 10.0.1.0/24, and web's in 10.0.2.0/24. */
  subnet(name: string): number {
    if (!this.#hosts.has(name)) this.#hosts.set(name, this.#hosts.size + 1);
    return this.#hosts.get(name);
  }

  all(kind: string, namespace?: string) {
    return this.objects.filter((each) => each.kind === kind && (!namespace || each.metadata.namespace === namespace));
  }
}

export type Step = (world: World) => void;

export const all =
  (...steps: Step[]): Step =>
  (world) => {
    for (const step of steps) step(world);
  };
/** True only in the first sample, as during a rollout. */
export const atFirst =
  (...steps: Step[]): Step =>
  (world) =>
    world.sample === 0 ? all(...steps)(world) : undefined;

export const afterwards =
  (...steps: Step[]): Step =>
  (world) =>
    world.sample > 0 ? all(...steps)(world) : undefined;

/** Replaces any object of the same kind and name. */
export const object =
  (apiVersion: string, kind: string, name: string, body, meta = {}): Step =>
  (world) => {
    const { namespace = "shop", age = OLD, ...rest } = meta;
    const same = world.all(kind, namespace).find(({ metadata }) => metadata.name === name);
    world.objects = world.objects.filter((each) => each !== same);
    const metadata = { name, namespace, creationTimestamp: ago(age), ...rest };
    world.objects.push(structuredClone({ apiVersion, kind, metadata, ...body }));
  };

export const namespace =
  (name: string, metadata): Step =>
  (world) => {
    world.namespaces.set(name, metadata);
  };

/** Changes the pods of a workload in place. */
export const editPods =
  (name: string, edit): Step =>
  (world) => {
    for (const pod of world.all("Pod")) if (pod.metadata.name.startsWith(`${name}-`)) edit(pod);
  };

function pod(name: string, ip: string, options): Step {
  const { meshed = true, ready = true, ports = { http: 8080 }, probe, proxyReason, env, anchors = CURRENT } = options;
  const { namespace, age, labels, annotations, ownerReferences, account, node = "node-a", subdomain } = options;
  const app = {
    name: "app",
    ports: Object.entries(ports).map(([portName, containerPort]) => ({ name: portName, containerPort })),
    readinessProbe: probe && { httpGet: { path: probe, port: 8080 } },
  };
  const settings = { LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS: anchors, LINKERD2_PROXY_LOG: "warn,linkerd=info", ...env };
  const proxy = {
    name: "linkerd-proxy",
    image: `proxy:${options.version ?? VERSION}`,
    env: Object.entries(settings).map(([key, value]) => ({ name: key, value })),
  };
  const state = proxyReason ? { waiting: { reason: proxyReason } } : {};
  const spec = {
    nodeName: node,
    serviceAccountName: account,
    subdomain,
    containers: [app],
    initContainers: meshed ? [proxy] : [],
  };
  const status = {
    phase: "Running",
    podIPs: [{ ip }],
    conditions: [{ type: "Ready", status: ready ? "True" : "False" }],
    containerStatuses: [{ name: "app", ready, restartCount: 0 }],
    initContainerStatuses: meshed ? [{ name: "linkerd-proxy", ready: !proxyReason, restartCount: 0, state }] : [],
  };
  const allLabels = { ...labels, ...(meshed && { "linkerd.io/control-plane-ns": "linkerd" }) };
  const meta = { namespace, age, labels: allLabels, annotations, ownerReferences };
  return object("v1", "Pod", name, { spec, status }, meta);
}

/** A workload whose pods are NAME-0, NAME-1 and so on. `pods` holds what sets each one apart. */
export const deploy =
  (name: string, options = {}): Step =>
  (world) => {
    const { kind = "Deployment", namespace = "shop", pods = [{}], labels = { app: name }, annotations } = options;
    world.objects = world.objects.filter(({ metadata }) => metadata.labels?.workload !== `${namespace}.${name}`);
    const spec = {
      replicas: options.replicas ?? pods.length,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, annotations },
        spec: { serviceAccountName: options.account ?? name, containers: options.containers },
      },
    };
    object("apps/v1", kind, name, { spec }, { namespace })(world);
    const owner = kind === "Deployment" ? { kind: "ReplicaSet", name: `${name}-abc` } : { kind, name };
    for (const [index, own] of pods.entries()) {
      pod(`${name}-${index}`, `10.0.${world.subnet(name)}.${index + 1}`, {
        account: name,
        ...options,
        ...own,
        labels: { ...labels, workload: `${namespace}.${name}`, "pod-template-hash": "abc" },
        ownerReferences: [{ ...owner, controller: true }],
      })(world);
    }
  };

/** Its EndpointSlice follows from the pods, unless it has no selector. */
export const service =
  (name: string, { namespace, annotations, labels, port, ...spec } = {}): Step =>
  (world) => {
    const clusterIP = spec.clusterIP ?? `10.96.0.${world.subnet(name)}`;
    const ports = [{ name: "http", port: 80, targetPort: 8080, ...port }];
    const whole = { selector: { app: name }, clusterIP, clusterIPs: [clusterIP], ports, ...spec };
    object("v1", "Service", name, { spec: whole }, { namespace, annotations, labels })(world);
  };
export const annotated = (annotations) => service("web", { annotations });
export const backend = (name: string, options = {}) => all(deploy(name, options), service(name));
export const alias = (name: string, externalName: string) =>
  object("v1", "Service", name, { spec: { type: "ExternalName", externalName } });
/** StatefulSet db behind the headless Service db. */
export const statefulSet = (options = {}) =>
  all(deploy("db", { kind: "StatefulSet", subdomain: "db", ...options }), service("db", { clusterIP: "None" }));

export const slice = (serviceName: string, endpoints, { name = serviceName, ...body } = {}) =>
  object(
    "discovery.k8s.io/v1",
    "EndpointSlice",
    name,
    { addressType: "IPv4", endpoints, ports: [{ name: "http", port: 8080 }], ...body },
    { labels: { "kubernetes.io/service-name": serviceName } },
  );

export const profile = (spec, { name = fqdn("web"), ...meta } = {}) =>
  object("linkerd.io/v1alpha2", "ServiceProfile", name, { spec }, meta);
export const profileRoute = (pathRegex: string, { method, ...more } = {}) => ({
  name: pathRegex,
  condition: { pathRegex, method },
  ...more,
});
export const split = (weights: Record<string, number>) =>
  profile({ dstOverrides: Object.entries(weights).map(([name, weight]) => ({ authority: fqdn(name), weight })) });

/** Attached to Service web and Accepted, unless `parent` or `refused` (a reason, or "unseen") says otherwise. */
export function route(name: string, rules, { kind = "HTTPRoute", parent, refused, hostnames, ...meta } = {}): Step {
  const parentRef = { group: "core", kind: "Service", name: "web", ...parent };
  const conditions = [{ type: "Accepted", status: refused ? "False" : "True", reason: refused ?? "Accepted" }];
  const parents =
    refused === "unseen" ? [] : [{ parentRef, controllerName: "linkerd.io/policy-controller", conditions }];
  const body = { spec: { parentRefs: [parentRef], hostnames, rules }, status: { parents } };
  return object(`${GATEWAY}/v1`, kind, name, body, meta);
}
export const prefix = (value: string, more = {}) => ({ matches: [{ path: { type: "PathPrefix", value } }], ...more });
export const serverRoute = (name: string, rules, options = {}) =>
  route(name, rules, { ...options, parent: { group: POLICY, kind: "Server", name: "web", ...options.parent } });

export const policyObject = (kind: string, name: string, spec, meta = {}) =>
  object(`${POLICY}/v1alpha1`, kind, name, { spec }, meta);
export const server = (name = "web", { age, ...spec } = {}) =>
  policyObject("Server", name, { podSelector: { matchLabels: { app: "web" } }, port: 8080, ...spec }, { age });
export const account = (name: string) => ({ kind: "ServiceAccount", name });
export const toRoute = (name: string, kind = "HTTPRoute") => ({ group: GATEWAY, kind, name });
export const toServer = (name: string) => ({ group: POLICY, kind: "Server", name });
export const authorize = (name: string, requiredAuthenticationRefs, targetRef = toServer("web")) =>
  policyObject("AuthorizationPolicy", name, { targetRef, requiredAuthenticationRefs });
/** AuthorizationPolicy callers, on Server web, which requires one authentication named callers. */
const authenticated = (kind: string, spec, targetRef) =>
  all(policyObject(kind, "callers", spec), authorize("callers", [{ group: POLICY, kind, name: "callers" }], targetRef));
export const allowIdentities = (identities: string[], targetRef?) =>
  authenticated("MeshTLSAuthentication", { identities }, targetRef);
export const allowNetworks = (networks, targetRef?) => authenticated("NetworkAuthentication", { networks }, targetRef);
export const rateLimit = (spec) =>
  object(`${POLICY}/v1alpha1`, "HTTPLocalRateLimitPolicy", "limit", {
    spec: { targetRef: toServer("web"), ...spec },
    status: { conditions: [{ type: "Accepted", status: "True" }] },
  });

/** One series of a pod. Two values are those of the first sample and the later ones. */
export const metric =
  (podName: string, family: string, labels, first: number, then = first): Step =>
  (world) => {
    const pairs = Object.entries(labels).map(([name, value]) => `${name}="${value}"`);
    const series = world.metrics.get(podName) ?? new Map();
    world.metrics.set(podName, series.set(`${family}{${pairs}}`, world.sample === 0 ? first : then));
  };
/** One of an Envoy's stats. */
export const stat =
  (podName: string, name: string, value: number): Step =>
  (world) => {
    world.metrics.set(podName, (world.metrics.get(podName) ?? new Map()).set(name, value));
  };
export const TO_WEB = { parent_kind: "Service", parent_namespace: "shop", parent_name: "web", parent_port: 80 };
export const PROFILED = { direction: "outbound", dst: `${fqdn("web")}:80` };
export const FROM_CLIENT = { target_port: 8080, client_id: identity("client") };
export const balancer = (state: string, first: number, then = first) =>
  metric(
    "client-0",
    "outbound_http_balancer_endpoints",
    { ...TO_WEB, backend_namespace: "shop", backend_name: "web", endpoint_state: state },
    first,
    then,
  );
export const policyErrors = (error: string, first: number, then = first, labels = {}) =>
  metric("client-0", "outbound_http_route_request_statuses_total", { ...TO_WEB, error, ...labels }, first, then);
export const responses = (status_code: number, first: number, then = first, labels = {}) =>
  metric("web-0", "response_total", { direction: "inbound", ...FROM_CLIENT, status_code, ...labels }, first, then);
export const cutOff = (podName: string) =>
  metric(podName, "control_policy_balancer_endpoints", { endpoint_state: "ready" }, 0);
/** A 24-hour certificate with this many hours left. */
export const certificate = (podName: string, hoursLeft: number) =>
  all(
    metric(podName, "control_identity_cert_expiration_timestamp_seconds", {}, NOW / 1000 + hoursLeft * 3600),
    metric(podName, "control_identity_cert_refresh_timestamp_seconds", {}, NOW / 1000 + (hoursLeft - 24) * 3600),
  );

export const log =
  (podName: string, secondsAgo: number, line: string): Step =>
  (world) => {
    world.logs.set(podName, [...(world.logs.get(podName) ?? []), `${ago(secondsAgo)} ${line}`]);
  };

/** Every query whose key matches gets a gap. */
export const fault =
  (pattern: RegExp, kind: Gap["gap"], more = {}): Step =>
  (world) => {
    world.faults.push({ pattern, kind, more });
  };

export const component = (name: string, options = {}) =>
  deploy(`linkerd-${name}`, {
    namespace: "linkerd",
    labels: { "linkerd.io/control-plane-component": name },
    ...options,
  });
const configMap = (name: string, data) => object("v1", "ConfigMap", name, { data }, { namespace: "linkerd" });
export const trustBundle = (...pems: string[]) =>
  configMap("linkerd-identity-trust-roots", { "ca-bundle.crt": pems.join("\n") });
export const installed = (values = {}) =>
  configMap("linkerd-config", {
    values: JSON.stringify({
      linkerdVersion: VERSION,
      proxy: { defaultInboundPolicy: "all-unauthenticated" },
      ...values,
    }),
  });
export const issuerDaysLeft = (days: number) =>
  metric("linkerd-identity-0", "issuer_cert_ttl_seconds", {}, days * 86_400);

/** The user reads everything. The replicas serve the Services' endpoints, and defaults for all else, whatever is declared. */
export const operator: Step = all(
  (world) => {
    world.isOperator = true;
  },
  component("destination"),
  component("identity"),
  installed(),
  trustBundle(CURRENT),
  issuerDaysLeft(300),
);

export const getGives =
  (name: string, answer: { code: string } | { pods: Record<string, string> }): Step =>
  (world) => {
    world.gets.set(`${fqdn(name)}:80`, answer);
  };

export const asking =
  (question: Partial<Question>): Step =>
  (world) => {
    Object.assign(world.question, question);
  };
export const noCaller = asking({ from: undefined });
export const saw = (code: number) => asking({ status: { type: "http", code } });
export const survey = (name = "web") => all(noCaller, asking({ target: { type: "service", namespace: "shop", name } }));
export const workload = (name: string) =>
  all(noCaller, asking({ target: { type: "workload", kind: "Deployment", namespace: "shop", name } }));

export const call =
  (url: string, { method = "GET", headers = {} } = {}): Step =>
  (world) => {
    const { protocol: withColon, hostname, port, pathname, searchParams } = new URL(url);
    const scheme = withColon.slice(0, -1);
    const protocol = scheme === "grpc" ? "grpc" : scheme === "tcp" || scheme === "https" ? "tcp" : "http";
    world.question.target = {
      type: "call",
      protocol,
      scheme,
      host: hostname,
      port: Number(port || (scheme === "https" ? 443 : 80)),
      method: protocol === "grpc" ? "POST" : method,
      path: pathname || "/",
      query: [...searchParams],
      headers: Object.entries(headers),
    };
  };
export const grpcCall = call("grpc://web:80/shop.Books/List");
