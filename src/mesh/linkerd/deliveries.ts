import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { type DeliveryFailure, deliveryFailures } from "../../evidence/linkerd/proxy-log.js";
import type { LabelFilter } from "../../evidence/metrics.js";
import { sum, unique } from "../../support/collections.js";
import { isUndeclared } from "../kube/pods.js";
import { sawOneOf } from "../statuses.js";
import type { Call } from "./call.js";
import { both, inbound, outbound } from "./counters.js";
import { type Counter, growth, readProxies, total } from "./held.js";
import { logsFailures } from "./proxy.js";
import { CONNECT_FAILURES } from "./statuses.js";

/** Where a proxy hands calls on: a server's to a port of its own application, or a caller's to an address with no proxy. */
export type HandOver = { pod: Pod } & ({ port: number } | { address: string });

/** The proxy drops a response counter after ten idle minutes, so an older line may be about one that is gone. */
const LOG_SPAN_MS = 600_000;
const RECENT_MS = 60_000;
const GIVES = { refused: ["502", "Unavailable"], timeout: ["504", "DeadlineExceeded"], other: CONNECT_FAILURES };

export function responsesAt(handOver: HandOver, status: LabelFilter = {}): Counter {
  return "port" in handOver
    ? inbound.responses({ target_port: String(handOver.port), ...status })
    : outbound.responses([handOver.address], status);
}

/** The responses with which a proxy reports its own failure to connect. The application can give them too. */
export function connectFailuresAmong(responses: (status: LabelFilter) => Counter): Counter {
  return both(
    responses({ status_code: (code) => code === "502" || code === "504" }),
    responses({ grpc_status: (code) => code === "14" || code === "4" }),
  );
}

export function connectFailures(handOver: HandOver): Counter {
  return connectFailuresAmong((status) => responsesAt(handOver, status));
}

export function hasAnswered(handOver: HandOver, evidence: Evidence): boolean {
  const countOf = (counter: Counter): number => total([handOver.pod], counter, evidence).count;
  return countOf(responsesAt(handOver)) > countOf(connectFailures(handOver));
}

/** An inbound log line names no port, so the failures that a deader port accounts for are not held against this one. */
function failuresElsewhere(own: { pod: Pod; port: number }, evidence: Evidence): number {
  const { pod } = own;
  const series = readProxies([pod], evidence).flatMap(({ metrics }) =>
    metrics.series("response_total", { direction: "inbound" }),
  );
  const others = unique(series.map(({ labels }) => Number(labels.target_port))).filter((port) => port !== own.port);
  const isDeader = (port: number): boolean =>
    !hasAnswered({ pod, port }, evidence) &&
    (hasAnswered(own, evidence) || (isUndeclared({ pod, port }) && !isUndeclared(own)));
  return sum(others.filter(isDeader).map((port) => total([pod], connectFailures({ pod, port }), evidence).count));
}

/** Probes are refused while an application starts, so until the pod was ready only the failures of `callers` count. */
export function deliveryFailuresOf(
  handOver: HandOver,
  evidence: Evidence,
  callers: readonly Pod[] = [],
): DeliveryFailure[] {
  const { metadata, status } = handOver.pod;
  // The condition's time is cut to the second.
  const readyAt = Date.parse(status.conditions.find(({ type }) => type === "Ready")?.lastTransitionTime ?? "") + 1000;
  const counts = ({ at, client = "", address }: DeliveryFailure): boolean =>
    address === ("address" in handOver ? handOver.address : undefined) &&
    evidence.now - Date.parse(at) < LOG_SPAN_MS &&
    (!(Date.parse(at) < readyAt) || callers.some((caller) => caller.status.ips.includes(client)));
  const failures = evidence.need(deliveryFailures(metadata.namespace, metadata.name)).filter(counts);
  return failures.length > 0 && "port" in handOver && failures.length <= failuresElsewhere(handOver, evidence)
    ? []
    : failures;
}

/** Only the log can tell the application's 502 from its proxy's. */
export function logClearsProxy(call: Call, handOver: HandOver, evidence: Evidence): boolean {
  const failures = optional(() => deliveryFailuresOf(handOver, evidence, call.caller.pods));
  return (
    logsFailures(handOver.pod) && failures !== undefined && !failures.some(({ cause }) => sawOneOf(call, GIVES[cause]))
  );
}

/** The logged failures to connect that still count: the port has never answered, or they are recent and either the caller has just seen one or they go on. */
export function presentFailures(call: Call, handOver: HandOver, evidence: Evidence): DeliveryFailure[] {
  const pods = [handOver.pod];
  if (total(pods, connectFailures(handOver), evidence).count === 0) return [];
  const logged = deliveryFailuresOf(handOver, evidence, call.caller.pods).filter(({ cause }) => cause !== "other");
  if (logged.length === 0 || !hasAnswered(handOver, evidence)) return logged;
  const recent = logged.filter(({ at }) => evidence.now - Date.parse(at) < RECENT_MS);
  const seen = recent.filter(({ cause }) => sawOneOf(call, GIVES[cause]));
  return seen.length > 0 || recent.length === 0 || growth(pods, connectFailures(handOver), evidence).count === 0
    ? seen
    : recent;
}
