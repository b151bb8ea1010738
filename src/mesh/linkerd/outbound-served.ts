import type * as api from "../../../schema/generated/outbound_pb.js";
import type { GrpcCode } from "../../support/grpc-codes.js";
import type { Backend, OutboundPolicy, OutboundRoute, OutboundRule, Retry } from "./outbound.js";
import {
  readAddress,
  readFilter,
  readHost,
  readMatch,
  readMetadata,
  readMs,
  unknownChoice,
  type WireFilter,
} from "./wire.js";

type WireRule = api.HttpRoute_Rule | api.GrpcRoute_Rule | api.OpaqueRoute_Rule | api.TlsRoute_Rule;
type WireRoute = api.HttpRoute | api.GrpcRoute | api.OpaqueRoute | api.TlsRoute;

function readBackend(
  routeBackend: { backend?: api.Backend; filters: WireFilter[] } | undefined,
  weight: number,
): Backend {
  const { kind, metadata } = routeBackend?.backend ?? {};
  const filters = routeBackend?.filters.map(readFilter) ?? [];
  if (kind?.case === "balancer") return { authority: kind.value.discovery?.kind.value?.path ?? "", weight, filters };
  // A backend that does not exist has only its name and a failure filter.
  return {
    authority: kind?.case === "forward" ? readAddress(kind.value.addr) : readMetadata(metadata).name,
    weight,
    filters,
  };
}

function readBackends({ backends }: WireRule): Backend[] {
  const distribution = backends?.kind;
  if (distribution?.case === "firstAvailable")
    return distribution.value.backends.slice(0, 1).map((backend) => readBackend(backend, 1));
  if (distribution?.case === "randomAvailable")
    return distribution.value.backends.map(({ backend, weight }) => readBackend(backend, weight));
  if (distribution?.case === "empty") return [];
  throw unknownChoice("distribution");
}

function readRetry({ maxRetries, timeout, conditions }: api.HttpRoute_Retry | api.GrpcRoute_Retry): Retry {
  const retry: Retry = { limit: maxRetries, timeoutMs: readMs(timeout), statuses: [], codes: [] };
  if (!conditions) return retry;
  if ("statusRanges" in conditions)
    return { ...retry, statuses: conditions.statusRanges.map(({ start, end }) => [start, end]) };
  const codes: [GrpcCode, boolean][] = [
    ["Canceled", conditions.cancelled],
    ["DeadlineExceeded", conditions.deadineExceeded],
    ["ResourceExhausted", conditions.resourceExhausted],
    ["Internal", conditions.internal],
    ["Unavailable", conditions.unavailable],
  ];
  return { ...retry, codes: codes.flatMap(([code, isOn]) => (isOn ? [code] : [])) };
}

function readRule(rule: WireRule): OutboundRule {
  const common = { filters: rule.filters.map(readFilter), backends: readBackends(rule) };
  if (!("matches" in rule)) return { ...common, matches: [], timeouts: {} };
  const { timeouts, requestTimeout, retry } = rule;
  return {
    ...common,
    matches: rule.matches.map(readMatch),
    timeouts: {
      requestMs: readMs(timeouts?.request ?? requestTimeout),
      responseMs: readMs(timeouts?.response),
      idleMs: readMs(timeouts?.idle),
    },
    retry: retry && readRetry(retry),
  };
}

function readRoutes(routes: readonly WireRoute[] = []): OutboundRoute[] {
  return routes.map((route) => {
    const hosts = "hosts" in route ? route.hosts : "snis" in route ? route.snis : [];
    return { ...readMetadata(route.metadata), hosts: hosts.map(readHost), rules: route.rules.map(readRule) };
  });
}

function readLayer7(
  config: api.ProxyProtocol_Http1 | api.ProxyProtocol_Http2 | api.ProxyProtocol_Grpc | undefined,
): Pick<OutboundPolicy, "routes" | "breaker"> {
  const breaker = config?.failureAccrual?.kind.case;
  return { routes: readRoutes(config?.routes), breaker: breaker === "consecutiveFailures" ? "consecutive" : breaker };
}

export function readOutboundPolicy({ protocol, metadata }: api.OutboundPolicy): OutboundPolicy {
  const kind = protocol?.kind;
  const parent = readMetadata(metadata).source;
  switch (kind?.case) {
    case "detect":
      // The controller gives HTTP/1 and HTTP/2 the same routes.
      return {
        protocol: "detect",
        parent,
        ...readLayer7(kind.value.http1),
        connectionRoutes: readRoutes(kind.value.opaque?.routes),
      };
    case "http1":
    case "http2":
    case "grpc":
      return { protocol: kind.case, parent, ...readLayer7(kind.value), connectionRoutes: [] };
    case "opaque":
    case "tls":
      return { protocol: kind.case, parent, routes: [], connectionRoutes: readRoutes(kind.value.routes) };
    case undefined:
      throw unknownChoice("protocol");
  }
}
