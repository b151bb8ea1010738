import type { Pod } from "../../evidence/kube-objects.js";
import type { LabelFilter, Metrics } from "../../evidence/metrics.js";
import { sum } from "../../support/collections.js";
import { fqdnOf, parseAuthority, type ServiceAddress } from "../kube/services.js";
import type { Call } from "./call.js";
import type { Counter } from "./held.js";
import { PROBE_ROUTE } from "./inbound.js";
import type { Install } from "./install.js";
import { adminPort } from "./proxy.js";

// The names and labels of the proxy's metrics, in one place.

const BALANCERS = ["outbound_http_balancer_endpoints", "outbound_tcp_balancer_endpoints"];
const POLICY_STATUSES = ["outbound_http_route_request_statuses_total", "outbound_grpc_route_request_statuses_total"];
const isSet = (value: string): boolean => value !== "";

const counter =
  (families: readonly string[], filter: LabelFilter): Counter =>
  (metrics) =>
    sum(families.map((family) => metrics.total(family, filter)));

export const both =
  (...counters: Counter[]): Counter =>
  (metrics) =>
    sum(counters.map((each) => each(metrics)));

function serviceOf({ destination }: Call): { namespace: string; name: string } {
  return "service" in destination ? destination.service.metadata : { namespace: "", name: "-" };
}

function parent(call: Call): LabelFilter {
  const { namespace, name } = serviceOf(call);
  return { parent_namespace: namespace, parent_name: name, parent_port: String(call.port) };
}

/** `route` narrows to one profile route; "" is the default route. */
export function profileDst(call: Call, route?: string): LabelFilter {
  const dst = `${fqdnOf(serviceOf(call), call.install.clusterDomain)}:${call.port}`;
  return { direction: "outbound", dst, ...(route !== undefined && { rt_route: route }) };
}

/** The Services that a proxy has called since it started. */
export function calledServices(metrics: Metrics, install: Install): ServiceAddress[] {
  const families = ["outbound_tcp_protocol_connections_total", ...BALANCERS, ...POLICY_STATUSES];
  const parents = families.flatMap((family) => metrics.series(family, { parent_kind: "Service" }));
  const profiles = metrics.series("route_request_total", { direction: "outbound" });
  return [
    ...parents.map(({ labels }) => ({
      namespace: labels.parent_namespace ?? "",
      name: labels.parent_name ?? "",
      port: Number(labels.parent_port),
    })),
    ...profiles.flatMap(({ labels }) => parseAuthority(labels.dst ?? "", install.clusterDomain) ?? []),
  ].map(({ namespace, name, port }) => ({ namespace, name, port }));
}

export const outbound = {
  /** A request counts in exactly one of these two, which is the only sign of the proxy's mode. */
  profileRequests: (call: Call): Counter => counter(["route_request_total"], profileDst(call)),
  policyRequests: (call: Call): Counter =>
    counter(["outbound_http_route_backend_requests_total", "outbound_grpc_route_backend_requests_total"], parent(call)),
  connections: (call: Call): Counter => counter(["outbound_tcp_protocol_connections_total"], parent(call)),
  budgetSkips: (call: Call, route?: string): Counter =>
    counter(["route_retryable_total"], { ...profileDst(call, route), skipped: "no_budget" }),
  profileTimeouts: (call: Call, route?: string): Counter =>
    counter(["route_response_total"], { ...profileDst(call, route), error: "timeout" }),
  policyTimeouts: (call: Call, route?: string): Counter =>
    counter(POLICY_STATUSES, {
      ...parent(call),
      ...(route && { route_name: route }),
      error: (error) => error.endsWith("_TIMEOUT"),
    }),
  /** Requests that found no ready endpoint, or a full queue. */
  shedRequests: (call: Call): Counter =>
    counter(POLICY_STATUSES, { ...parent(call), error: (error) => error === "FAIL_FAST" || error === "LOAD_SHED" }),
  /** In profile mode those have no label of their own, and count together with broken streams. */
  profileErrors: (call: Call): Counter =>
    counter(["route_response_total"], { ...profileDst(call), error: "unclassified" }),
  refusedConnections: (call: Call): Counter =>
    counter(["outbound_tcp_route_close_total"], { ...parent(call), error: "forbidden" }),
  detections: (call: Call, isResult: (result: string) => boolean): Counter =>
    counter(["outbound_tcp_detect_http_results_total"], {
      ...(call.destination.type === "service" ? parent(call) : { parent_name: "endpoint" }),
      result: isResult,
    }),
  /** A gauge of the application's own connections to the Service's address. */
  openConnections: ({ destination, port }: Call): Counter =>
    counter(["tcp_open_connections"], {
      direction: "outbound",
      peer: "src",
      target_port: String(port),
      target_ip: ("service" in destination && destination.service.spec.clusterIP) || "-",
    }),
  /** A gauge, which is zero while the proxy is idle. "pending" is known but not connected, or shut out by a breaker. */
  endpoints: (call: Call, state?: "ready" | "pending", backend?: { name: string; namespace: string }): Counter =>
    counter(BALANCERS, {
      ...parent(call),
      ...(state && { endpoint_state: state }),
      ...(backend && { backend_name: backend.name, backend_namespace: backend.namespace }),
    }),
  /** The application's own connections to these addresses, if every one broke. Error series outlive the others. */
  brokenConnections:
    (dialled: readonly string[]): Counter =>
    (metrics) => {
      const to = { target_addr: (address: string) => dialled.includes(address) };
      const opened = metrics.total("tcp_open_total", { ...to, direction: "outbound", peer: "src" });
      return metrics.total("outbound_tcp_errors_total", { ...to, error: "i/o" }) >= opened ? opened : 0;
    },
  bytesReturned: (dialled: readonly string[]): Counter =>
    counter(["tcp_write_bytes_total"], {
      direction: "outbound",
      peer: "src",
      target_addr: (address) => dialled.includes(address),
    }),
  /** Requests sent straight to one of these addresses, not through a Service. */
  directRequests: (addresses: readonly string[]): Counter =>
    counter(["request_total"], {
      direction: "outbound",
      dst_service: "",
      target_addr: (address) => addresses.includes(address),
    }),
  responses: (addresses: readonly string[], status: LabelFilter): Counter =>
    counter(["response_total"], {
      direction: "outbound",
      error: "",
      target_addr: (address) => addresses.includes(address),
      ...status,
    }),
};

/** When the proxy built its oldest live balancer for this call, in Unix milliseconds. */
export function balancerBuiltAt(metrics: Metrics, call: Call): number | undefined {
  const live = metrics.series("outbound_http_balancer_endpoints", parent(call)).filter(({ value }) => value > 0);
  const isLive = (backend: string): boolean => live.some(({ labels }) => labels.backend_name === backend);
  const opened = metrics.series("outbound_http_balancer_queue_gate_open_time_seconds", {
    ...parent(call),
    backend_name: isLive,
  });
  const times = opened.flatMap(({ value }) => (value > 0 ? [value * 1000] : []));
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** Narrows a server's counters to this caller, as far as labels can. All clients without identity look alike. */
export function fromCaller({ caller }: Call, { port, plaintext }: { port: number; plaintext?: boolean }): LabelFilter {
  const client = plaintext ? "" : caller.pods.length === 0 ? isSet : (caller.identity ?? "");
  return { target_port: String(port), client_id: client, route_name: (route) => route !== "probe" };
}

/** Leaves out the kubelet's probes, and what goes to the proxy's own port. */
export const ofCallers = (pod: Pod): LabelFilter => ({
  route_name: (name) => name !== PROBE_ROUTE,
  target_port: (port) => port !== `${adminPort(pod).port}`,
});

export const inbound = {
  /** A connection that is then read as HTTP counts once, besides its requests. */
  admissions: (filter: LabelFilter): Counter =>
    counter(["inbound_http_authz_allow_total", "inbound_tcp_authz_allow_total"], filter),
  denials: (filter: LabelFilter): Counter =>
    counter(
      ["inbound_http_authz_deny_total", "inbound_tcp_authz_deny_total", "inbound_tcp_authz_terminate_total"],
      filter,
    ),
  unrouted: (filter: LabelFilter): Counter => counter(["inbound_http_route_not_found_total"], filter),
  rateLimited: (filter: LabelFilter): Counter => counter(["inbound_http_local_ratelimit_total"], filter),
  connections: (filter: LabelFilter): Counter => counter(["inbound_tcp_authz_allow_total"], filter),
  detections: (port: number, isResult: (result: string) => boolean): Counter =>
    counter(["inbound_tcp_detect_http_results_total"], { srv_port: String(port), result: isResult }),
  /** The application's answers, and also the proxy's own 502 or 504 when it cannot connect to the application. */
  responses: (filter: LabelFilter): Counter => counter(["response_total"], { direction: "inbound", ...filter }),
};

/** A proxy always watches its inbound policy, and connects to the destination controller only when it needs to. */
export function isCutOff(metrics: Metrics): boolean {
  const held = (api: string, state: string): number | undefined =>
    metrics.gauge(`control_${api}_balancer_endpoints`, { endpoint_state: state });
  return (
    held("policy", "ready") === 0 || (held("destination", "ready") === 0 && (held("destination", "pending") ?? 0) > 0)
  );
}

/** When the proxy's certificate was issued and when it ends, in Unix milliseconds; absent before the first one. */
export function certificateTimes(metrics: Metrics): { refreshedAt?: number; expiresAt: number } | undefined {
  // 2.15 has no "control_" prefix.
  const time = (name: string): number | undefined => {
    const seconds = metrics.gauge(`control_${name}`) ?? metrics.gauge(name);
    return seconds ? seconds * 1000 : undefined;
  };
  const expiresAt = time("identity_cert_expiration_timestamp_seconds");
  return expiresAt === undefined
    ? undefined
    : { expiresAt, refreshedAt: time("identity_cert_refresh_timestamp_seconds") };
}
