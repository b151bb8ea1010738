import { attempt, flatMapTogether } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Change } from "../../evidence/manifest.js";
import { isWorkload } from "../../mesh/change/applied.js";
import { type Worlds, worldsOf } from "../../mesh/change/overlay.js";
import { type Proposal, proposalOf } from "../../mesh/change/proposal.js";
import { findPod, livePods, samplePods } from "../../mesh/kube/pods.js";
import { fullName, type ObjectRef, shortName, withField } from "../../mesh/kube/refs.js";
import { workloadsOf } from "../../mesh/kube/workloads.js";
import { unique } from "../../support/collections.js";
import type { Subject, Subjects } from "../rule.js";

// What the two meshes' rules on callers that a change would lock out have in common.

/** A workload whose pods would run under another ServiceAccount, and so call with another identity. */
export interface Mover {
  ref: ObjectRef;
  pod: Pod;
  successor: Pod;
}

export const movedName = ({ ref, successor }: Mover): string =>
  `${shortName(ref)} under the account ${successor.spec.serviceAccountName}`;

const moversOf = derived((change: Change, evidence): Mover[] => {
  const { before, after } = worldsOf(change, evidence);
  const namespaces = unique(
    proposalOf(change)
      .objects.filter(isWorkload)
      .map(({ metadata }) => metadata.namespace),
  );
  const pods = flatMapTogether(namespaces, (namespace) => livePods(namespace, before));
  return workloadsOf(pods, before).flatMap(({ ref, pods: [pod] }) => {
    const successor = pod && findPod(pod.metadata.namespace, pod.metadata.name, after);
    return pod && successor && successor.spec.serviceAccountName !== pod.spec.serviceAccountName
      ? [{ ref: withField(ref, "spec.template.spec.serviceAccountName"), pod, successor }]
      : [];
  });
});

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
  /** Any of them may be among its callers. */
  movers: Mover[];
}

/** Offline there are no callers to see. */
export function guardedWorkloads(podsOf: (change: Change, evidence: Evidence) => Pod[]): Subjects<Guarded, Change> {
  return {
    find: derived((change: Change, evidence) => {
      if (change.offline) return [];
      const worlds = worldsOf(change, evidence);
      const found = attempt(() =>
        flatMapTogether(workloadsOf(podsOf(change, evidence), worlds.before), ({ ref, pods }): Guarded[] => {
          const [pod] = pods;
          const successor = pod && findPod(pod.metadata.namespace, pod.metadata.name, worlds.after);
          if (!pod || !successor) return [];
          const sampled = samplePods(pods, change.maxPods);
          const proposal = proposalOf(change);
          const [scope, movers] = [`callers of ${fullName(ref)}/`, moversOf(change, evidence)];
          return [{ scope, ref, pods: sampled, pod, successor, change, proposal, worlds, movers }];
        }),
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
