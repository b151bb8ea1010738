import { mapTogether, NotChecked, optional, together } from "../../../evidence/attempt.js";
import { envoyStats } from "../../../evidence/envoy/admin.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import { lastStreamEvent } from "../../../evidence/istio/stream-log.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { isReady, unlessGone } from "../../kube/pods.js";
import type { End } from "../ends.js";
import { adminOf, isProxyRunning } from "../proxy.js";

// Whether a proxy has a stream to istiod. Envoy talks to the agent in its own pod, which ends Envoy's stream whenever
// its own ends. So Envoy's counters tell, with no rights in istiod's namespace, and sooner than istiod notices.

/** A pod that is not ready within this time is no longer just starting. */
const STARTING_MS = 30_000;

export function isStarting(pod: Pod, { now }: Evidence): boolean {
  return !isReady(pod) && now - Date.parse(pod.metadata.creationTimestamp) < STARTING_MS;
}

/** "unanswered" is a stream on which nothing has come yet, as while the agent dials an address that drops packets. */
export function streamOf(pod: Pod, evidence: Evidence): "open" | "unanswered" | "closed" {
  const stats = evidence.need(envoyStats(adminOf(pod)));
  // Newer releases end a cluster's name with a semicolon.
  const [active, total, answered] = ["active", "total", "completed"].map(
    (name) => stats.get(`cluster.xds-grpc;.upstream_rq_${name}`) ?? stats.get(`cluster.xds-grpc.upstream_rq_${name}`),
  );
  if (total === undefined)
    throw new NotChecked("xds-stream", "a proxy hides the counters that say whether it is connected to istiod");
  return !active ? "closed" : Number(total) > Number(answered ?? 0) ? "unanswered" : "open";
}

export interface Disconnection {
  pod: Pod;
  /** From its log. */
  reason?: string;
}

/** istiod ends every stream each half hour, so only one that is still missing a window later counts. */
export const disconnectionOf = derived((pod: Pod, evidence): Disconnection | undefined => {
  const first = streamOf(pod, evidence);
  if (first === "open") return undefined;
  const [second, logged] = together(
    () => streamOf(pod, evidence.later()),
    () => evidence.later().maybe(lastStreamEvent(pod)),
  );
  const isLost = second !== "open" && (logged?.isOpen === false || (first === "closed" && second === "closed"));
  return isLost ? { pod, reason: logged?.reason } : undefined;
});

/** Reads each running proxy of an end. One that cannot be read is unknown only if its pod takes calls. */
export function eachProxy<T>({ pods }: End, evidence: Evidence, read: (pod: Pod) => T | undefined): T[] {
  const isServing = pods.some(isReady);
  const settled = pods.filter((pod) => isProxyRunning(pod) && !(isServing && isStarting(pod, evidence)));
  return mapTogether(settled, (pod) =>
    isReady(pod) ? unlessGone(pod, evidence, () => read(pod)) : optional(() => read(pod)),
  ).filter((each) => each !== undefined);
}

export const disconnectedAt = derived((end: End, evidence): Disconnection[] =>
  eachProxy(end, evidence, (pod) => disconnectionOf(pod, evidence)),
);
