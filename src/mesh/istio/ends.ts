import { flatMapTogether, optional } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { groupBy, unique } from "../../support/collections.js";
import { isLive, samplePods } from "../kube/pods.js";
import { fullName, type ObjectRef } from "../kube/refs.js";
import { selectedPods } from "../kube/services.js";
import { siblingCount, topOwner } from "../kube/workloads.js";
import { type Branch, goesAsDialled, serviceOf } from "./branches.js";
import type { Call, Plan } from "./call.js";
import { isRead } from "./call.js";
import type { Install } from "./control-plane.js";
import { selectsPod } from "./declared.js";
import { subsetOf } from "./destination-rules.js";
import { journeyOf } from "./journey.js";
import { hasProxy, isAmbient, isGateway, revisionOf } from "./proxy.js";
import { hasRejected } from "./rejections.js";

/** The proxies of one workload at an end of a call, ready or not. What is wrong with them bears on the call. */
export interface End {
  scope: string;
  side: "caller" | "gateway" | "destination";
  install: Install;
  /** Absent for a workload that is itself the target. */
  call?: Call;
  owner: ObjectRef;
  /** Sampled. Each has a proxy, which may not be running. */
  pods: [Pod, ...Pod[]];
  podCount: number;
}

export function endsAmong(
  pods: readonly Pod[],
  at: Pick<End, "scope" | "side" | "call">,
  { install, maxPods }: Pick<Plan, "install" | "maxPods">,
  evidence: Evidence,
): End[] {
  const byOwner = groupBy(
    unique(pods).filter((pod) => hasProxy(pod) && !isAmbient(pod)),
    (pod) => `${fullName(topOwner(pod, evidence))} ${revisionOf(pod)}`,
  );
  return [...byOwner.values()].map((group) => {
    const [first = group[0], ...rest] = samplePods(group, maxPods);
    return {
      ...at,
      side: isGateway(first) ? "gateway" : at.side,
      // Workloads of one call may be on different revisions.
      install: { ...install, revision: revisionOf(first) },
      owner: topOwner(first, evidence),
      pods: [first, ...rest],
      podCount: siblingCount(first, evidence),
    };
  });
}

/** The pods that a branch's calls are meant for, whether or not any is an endpoint now. */
export function podsMeantBy(branch: Branch, evidence: Evidence): Pod[] {
  const behind = serviceOf(branch, evidence);
  const { destination } = branch.call;
  const labels = subsetOf(branch, evidence)?.subset.labels;
  const hostname = destination.type === "headless" && goesAsDialled(branch) ? destination.hostname : undefined;
  return (behind ? selectedPods(behind.service, evidence) : []).filter(
    (pod) => selectsPod(labels, pod) && (hostname ?? pod.metadata.name) === pod.metadata.name,
  );
}

export const endsOfCall = derived((call: Call, evidence): End[] => {
  const { scope, caller, destination } = call;
  const { branches, links } = journeyOf(call, evidence);
  // What cannot be read here is already an unknown of the journey.
  const meant = flatMapTogether(
    branches,
    (branch) => (branch.ok && optional(() => podsMeantBy(branch.value, evidence))) || [],
  );
  const reached = links.flatMap((link) => (link.ok ? link.value.pods : []));
  const dialled =
    "service" in destination && meant.length + reached.length === 0 ? selectedPods(destination.service, evidence) : [];
  const far = [...meant, ...reached, ...dialled].filter(
    (pod) => isLive(pod) && !caller.pods.includes(pod) && isRead(pod, call),
  );
  // A sweep judges each sidecar once, and again with each of its calls only to learn which ones a rejection harms.
  const near =
    call.panel && !call.entersAtCaller
      ? caller.pods.filter((pod) => hasRejected(pod, call.install, evidence))
      : caller.pods;
  return [
    ...endsAmong(near, { scope, side: "caller", call }, call, evidence),
    ...endsAmong(far, { scope, side: "destination", call }, call, evidence),
  ];
});
