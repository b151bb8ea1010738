import { formatDuration } from "../../support/duration.js";
import type { GrpcCode } from "../../support/grpc-codes.js";
import type { ObjectRef } from "../kube/refs.js";
import type { Filter } from "./filters.js";
import type { RouteMatch } from "./request-match.js";

// What the outbound API tells a proxy. outbound-declared.ts derives it from objects, outbound-served.ts from a frame.

export interface Timeouts {
  requestMs?: number;
  responseMs?: number;
  idleMs?: number;
}

export interface Retry {
  limit: number;
  timeoutMs?: number;
  statuses: [low: number, high: number][];
  codes: GrpcCode[];
}

export interface Backend {
  /** What the proxy passes to Get, or the address that it forwards to. */
  authority: string;
  weight: number;
  filters: Filter[];
  /** The field that names this backend; absent where the Service is its own backend. */
  source?: ObjectRef;
}

export interface OutboundRule {
  matches: RouteMatch[];
  filters: Filter[];
  backends: Backend[];
  timeouts: Timeouts;
  retry?: Retry;
  /** Where the timeouts and the retry were written. Only the declared view knows. */
  timeoutSource?: ObjectRef;
  retrySource?: ObjectRef;
}

export interface OutboundRoute {
  name: string;
  /** Absent for a default route. */
  source?: ObjectRef;
  hosts: string[];
  rules: OutboundRule[];
}

export interface OutboundPolicy {
  protocol: "detect" | "http1" | "http2" | "grpc" | "opaque" | "tls";
  parent?: ObjectRef;
  /** HTTP or gRPC routes. */
  routes: OutboundRoute[];
  /** Routes for connections that are not read as HTTP. */
  connectionRoutes: OutboundRoute[];
  /** The kind of circuit breaker, if there is one. */
  breaker?: string;
}

export const UNDEFINED_PORT_ROUTE = "undefined-port";

export function hasTimeouts(timeouts: Timeouts): boolean {
  return Object.values(timeouts).some((ms) => ms !== undefined);
}

export function describeTimeouts({ requestMs, responseMs, idleMs }: Timeouts): string[] {
  const timeouts = Object.entries({ timeout: requestMs, "response timeout": responseMs, "idle timeout": idleMs });
  return timeouts.flatMap(([name, ms]) => (ms === undefined ? [] : [`${name} ${formatDuration(ms)}`]));
}

export function describeRetry({ limit, timeoutMs, statuses, codes }: Retry): string {
  const conditions = [
    ...statuses.map(([low, high]) => (low === high ? `${low}` : `${low}-${high}`)),
    ...new Set(codes.toSorted()),
  ];
  if (timeoutMs !== undefined) conditions.push(`a try over ${formatDuration(timeoutMs)}`);
  return `${limit === 1 ? "1 retry" : `${limit} retries`} on ${conditions.join(", ") || "no status"}`;
}

export function routeLabel({ source }: { source?: ObjectRef }): string {
  return source ? `${source.kind} ${source.name}` : "default route";
}
