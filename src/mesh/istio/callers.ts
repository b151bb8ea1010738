import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { Unmodelled } from "../../support/errors.js";
import type { Destination } from "../kube/dns.js";
import { isReady, livePods, samplePods } from "../kube/pods.js";
import { oldestFirst } from "../kube/refs.js";
import { serviceSelects } from "../kube/services.js";
import { type CallingWorkload, onlyPossibleCaller, topOwner, workloadLabel } from "../kube/workloads.js";
import type { Caller, Unreadable } from "./call.js";
import { hasSidecar } from "./proxy.js";

export function callerOf({ ref, pods }: CallingWorkload, maxPods: number, isAssumed = false): Caller {
  if (pods.length === 0) {
    throw new Unmodelled(
      `caller ${workloadLabel(ref)}`,
      `${workloadLabel(ref)} has no live pod, so there is no proxy to ask`,
      "Check --from, or scale it up.",
    );
  }
  return {
    label: workloadLabel(ref),
    ref,
    namespace: ref.namespace ?? "",
    pods: samplePods(pods, maxPods),
    podCount: pods.length,
    isAssumed,
  };
}

/** Istio's config is read from a real proxy, so with no --from one has to stand in. One that is not behind the destination is best. */
export function standIn(
  namespace: string,
  destination: Destination | Unreadable,
  maxPods: number,
  evidence: Evidence,
): Caller {
  const only =
    destination.type === "unreadable" ? undefined : onlyPossibleCaller(namespace, destination, hasSidecar, evidence);
  if (only) return callerOf(only, maxPods);
  const isBehind = ({ metadata }: Pod): boolean =>
    "service" in destination && serviceSelects(destination.service, metadata.labels);
  const pods = oldestFirst(livePods(namespace, evidence).filter(hasSidecar));
  const ready = pods.filter(isReady);
  const pod = ready.find((each) => !isBehind(each)) ?? ready[0] ?? pods[0];
  if (!pod)
    throw new Unmodelled(
      "caller",
      `no pod in ${namespace} has a sidecar that could stand for the caller`,
      "Name the caller with --from.",
    );
  return callerOf({ ref: topOwner(pod, evidence), pods: [pod] }, maxPods, true);
}
