import { attempt, mapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { LabelFilter, Metrics } from "../../evidence/metrics.js";
import { samplePods } from "../kube/pods.js";
import { both, inbound } from "./counters.js";
import { type Counter, readProxy } from "./held.js";
import { isMeshed } from "./proxy.js";
import type { TapScope } from "./tap-scope.js";

// Tap sits next to the connection to an endpoint or to the application. Whatever a proxy answers before that point
// leaves no event there, and shows only in its counters.

/** The cluster just before the tap opened, and just after it closed. */
export interface TapSamples {
  before: Evidence;
  after: Evidence;
}

export interface BlindSpot {
  axis: "behavior" | "policy";
  /** Follows a count. */
  what: string;
  counter: Counter;
  /** False where the counter also holds calls that the filters leave out. */
  isExact: boolean;
}

const errors =
  (direction: string, filter: LabelFilter = {}): Counter =>
  (metrics) =>
    metrics.total(`${direction}_http_errors_total`, filter);

function inboundSpots({ tapped: { ports } }: TapScope): BlindSpot[] {
  const filter: LabelFilter = ports ? { target_port: (port) => ports.includes(Number(port)) } : {};
  const spots: [BlindSpot["axis"], string, Counter][] = [
    ["policy", "denied (403, or a closed connection)", inbound.denials(filter)],
    ["policy", "with no inbound route (404)", inbound.unrouted(filter)],
    ["policy", "rate-limited (429)", inbound.rateLimited(filter)],
    ["behavior", "failed by the server's proxy itself", errors("inbound", filter)],
  ];
  return spots.map(([axis, what, counter]) => ({ axis, what, counter, isExact: true }));
}

function outboundSpots({ to }: TapScope): BlindSpot[] {
  const isShed = (error: string): boolean => /^(fail_?fast|load_?shed)$/i.test(error);
  const { namespace, name } = to?.service?.metadata ?? {};
  const shedOnRoute = (protocol: string): Counter => {
    const filter = { parent_namespace: namespace ?? "", parent_name: name ?? "-", error: isShed };
    return (metrics) => metrics.total(`outbound_${protocol}_route_request_statuses_total`, filter);
  };
  const shedHere = both(shedOnRoute("http"), shedOnRoute("grpc"));
  const shed = errors("outbound", { error: isShed });
  const noEndpoint = "with no ready endpoint (503 or 504)";
  const spots: [string, Counter, boolean][] = [
    [noEndpoint, shedHere, !to?.label.includes(":")],
    [noEndpoint, (metrics) => shed(metrics) - shedHere(metrics), !to],
    [
      "failed by the caller's proxy itself (a timeout, no matching route or a missing backend)",
      errors("outbound", { error: (error) => !isShed(error) }),
      !to,
    ],
  ];
  return spots.map(([what, counter, isExact]) => ({ axis: "behavior", what, counter, isExact }));
}

export function blindSpots(scope: TapScope): BlindSpot[] {
  const { direction, question } = scope;
  const spots = [
    ...(direction === "outbound" ? [] : inboundSpots(scope)),
    ...(direction === "inbound" ? [] : outboundSpots(scope)),
  ];
  // No counter has a method or a path.
  return question.method || question.pathPrefix ? spots.map((spot) => ({ ...spot, isExact: false })) : spots;
}

export function countedPods({ pods, question }: TapScope): Pod[] {
  return samplePods(pods, question.maxPods);
}

/** Reads the counters of the tapped proxies, and of the servers that are known in advance. */
export function readBaseline(scope: TapScope, before: Evidence): void {
  const servers = samplePods(scope.to?.pods.filter(isMeshed) ?? [], scope.question.maxPods);
  mapTogether([...countedPods(scope), ...servers], (pod) => attempt(() => readProxy(pod, before)));
}

/** A counter that fell belongs to a proxy that restarted, and so holds only what came since. */
export function rise(counter: Counter, earlier: Metrics | undefined, later: Metrics): number {
  const [from, to] = [earlier ? counter(earlier) : 0, counter(later)];
  return to < from ? to : to - from;
}
