import { attempt, mapTogether } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Change } from "../../evidence/manifest.js";
import { type Worlds, worldsOf } from "../../mesh/change/overlay.js";
import { type Proposal, proposalOf } from "../../mesh/change/proposal.js";
import { findPod, samplePods } from "../../mesh/kube/pods.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { workloadsOf } from "../../mesh/kube/workloads.js";
import type { Subject, Subjects } from "../rule.js";

// What the two meshes' rules on callers that a change would lock out have in common.

/** One workload whose proxies run now, and would go on running after the change. */
export interface Guarded extends Subject {
  ref: ObjectRef;
  /** Sampled. */
  pods: Pod[];
  /** The first of them, and what it would become. */
  pod: Pod;
  successor: Pod;
  change: Change;
  proposal: Proposal;
  worlds: Worlds;
}

/** Offline there are no callers to see. */
export function guardedWorkloads(podsOf: (change: Change, evidence: Evidence) => Pod[]): Subjects<Guarded, Change> {
  return {
    find: derived((change: Change, evidence) => {
      if (change.offline) return [];
      const worlds = worldsOf(change, evidence);
      const found = attempt(() =>
        mapTogether(workloadsOf(podsOf(change, evidence), worlds.before), ({ ref, pods }): Guarded[] => {
          const [pod] = pods;
          const successor = pod && findPod(pod.metadata.namespace, pod.metadata.name, worlds.after);
          if (!pod || !successor) return [];
          const sampled = samplePods(pods, change.maxPods);
          const proposal = proposalOf(change);
          return [
            { scope: `callers of ${fullName(ref)}/`, ref, pods: sampled, pod, successor, change, proposal, worlds },
          ];
        }).flat(),
      );
      return found.ok ? found.value.map((value) => ({ ok: true as const, value })) : [found];
    }),
  };
}

/** Of the objects that decide, the first that the files hold, since that is the one being edited. */
export function inFiles(
  deciders: readonly (ObjectRef | undefined)[],
  { proposal, ref }: Guarded,
): { culprit: ObjectRef; alternatives: ObjectRef[] } {
  const alternatives = deciders.filter((each) => each !== undefined);
  return { culprit: [...alternatives, ref].find(proposal.has) ?? alternatives[0] ?? ref, alternatives };
}
