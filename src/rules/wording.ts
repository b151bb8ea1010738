import type { Pod } from "../evidence/kube-objects.js";
import { namesOf, type ObjectRef } from "../mesh/kube/refs.js";
import { workloadLabel } from "../mesh/kube/workloads.js";
import { listOf } from "../support/text.js";
import type { EvidenceLine } from "./rule.js";

// Parts of findings that the rules of every mesh share.

export const fromKubernetes = (detail: string): EvidenceLine => ({ source: "Kubernetes", detail });

export const fromProxies = (pods: readonly Pod[], detail: string): EvidenceLine => ({
  source: `proxy of ${listOf(namesOf(pods), 3)}`,
  detail,
});

export const present = <T>(...items: (T | undefined)[]): T[] => items.filter((item) => item !== undefined);

/** Replaces just the pods at fault, or the whole workload where that is all of them. */
export function restart(owner: ObjectRef, pods: readonly Pod[], podCount: number): string[] {
  // Nothing would bring back a pod that has no owner.
  if (owner.kind === "Pod") return ["get", "pod", owner.name, "-o", "yaml"];
  const rolls = ["Deployment", "StatefulSet", "DaemonSet"].includes(owner.kind);
  return rolls && pods.length >= podCount
    ? ["rollout", "restart", workloadLabel(owner)]
    : ["delete", "pod", ...namesOf(pods)];
}
