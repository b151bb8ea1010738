import { derived } from "../../evidence/evidence.js";
import type { Change } from "../../evidence/manifest.js";
import { resourceOf } from "../../evidence/manifest-resources.js";
import { manifestRef } from "../../mesh/admission/objections.js";
import { verdictsOf } from "../../mesh/admission/verdict.js";
import { identityOf, isMeshConfig, proposalOf } from "../../mesh/change/proposal.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import type { Draft } from "../../rules/rule.js";
import type { Run } from "../examination.js";

/**
 * "own" is a fault of the files' mesh config, and "caused" one that they bring about elsewhere. An "unproven" one says
 * that something is absent, where not everything could be seen.
 */
export type Share = "own" | "caused" | "unproven" | "none";

export const faultKey = ({ rule }: Pick<Run, "rule">, { culprit }: Draft): string =>
  `${rule.id} ${identityOf(culprit)} ${culprit.field}`;

/** How much the files have to do with a fault of the cluster as it would be. `isOld`: the cluster has it now. */
export const blameOf = derived((change: Change, evidence): ((draft: Draft, isOld: boolean) => Share) => {
  const { has, isStandIn } = proposalOf(change);
  const keyOf = (ref: ObjectRef): string => `${identityOf(ref)} ${ref.field}`;
  // The write axis has spoken of these, and what a rule makes of a value that is refused is no news.
  const invalid = new Set(
    verdictsOf(change, evidence).flatMap(({ manifest, objections, unjudged }) =>
      manifest.replacedBy === undefined && objections.length + (unjudged?.objections.length ?? 0) > 0
        ? [identityOf(manifestRef(manifest))]
        : [],
    ),
  );
  const misannotated = new Set(
    change.manifests.flatMap((each) =>
      (each.annotationFlaws ?? []).map(({ field }) => keyOf(manifestRef(each, field))),
    ),
  );
  const isWhole =
    (!change.offline || change.complete) &&
    change.manifests.every((each) => each.object || each.replacedBy !== undefined || !resourceOf(each));

  return ({ culprit, alternatives = [], restsOnAbsence }, isOld) => {
    if (isStandIn(culprit) || invalid.has(identityOf(culprit)) || misannotated.has(keyOf(culprit))) return "none";
    const isConfig = isMeshConfig(culprit);
    // A workload is blamed as a whole for the state of its pods, and the files may be what mends that.
    if (has(culprit) && !isConfig && culprit.kind !== "Service" && !culprit.field) return "none";
    // A file that was applied already, and is wrong, still causes its faults.
    const isWritten = has(culprit)
      ? isConfig || culprit.kind === "Service"
      : isConfig && alternatives.some((other) => isMeshConfig(other) && has(other));
    if (isOld && !isWritten) return "none";
    if (restsOnAbsence && !isWhole) return "unproven";
    return isConfig && (has(culprit) || isWritten) ? "own" : "caused";
  };
});
