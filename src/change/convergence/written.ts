import { flatMapTogether, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Write } from "../../evidence/gate.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import type { Change, Manifest } from "../../evidence/manifest.js";
import { manifestRef } from "../../mesh/admission/objections.js";
import { isWorkload } from "../../mesh/change/applied.js";
import { firstDifference, surplusOf } from "../../mesh/change/difference.js";
import { liveOf, type Standing } from "../../mesh/change/standing.js";
import { groupOf, refOf, shortName } from "../../mesh/kube/refs.js";
import { insteadOf } from "../../rules/kube/standing-words.js";
import type { Draft } from "../../rules/rule.js";
import { fromKubernetes } from "../../rules/wording.js";
import { Unmodelled } from "../../support/errors.js";
import type { Lag } from "./lag.js";

// The first step of a change: the API server holds it, and its workloads have rolled out.

const isGated = ({ isChecked, name, replacedBy }: Manifest): boolean =>
  isChecked && replacedBy === undefined && !name.endsWith("-");

export function standingsIn({ manifests }: Change, absent: boolean, evidence: Evidence): Standing[] {
  return flatMapTogether(manifests.filter(isGated), (manifest): Standing[] => {
    const { object, faults, kind, name, file } = manifest;
    // No rule reads a ReplicaSet.
    if (!object && faults.length === 0) return [];
    if (!object && !absent)
      throw new Unmodelled(
        `written ${kind} ${name}`,
        `${kind} ${name} in ${file} is malformed, so it cannot be in effect`,
        "Run meshdx validate on the file.",
      );
    const live = absent || object ? liveOf(manifest, evidence) : undefined;
    const difference = object && live && firstDifference(object, live);
    const isWritten = absent ? !live : live !== undefined && !difference;
    const surplus = !absent && isWritten && object && live ? (optional(() => surplusOf(object, live)) ?? []) : [];
    return [{ manifest, live, isWritten, isRefused: false, difference, surplus }];
  });
}

export function unwrittenDraft(standing: Standing, absent: boolean): Draft {
  const { manifest, difference, live } = standing;
  const name = `${manifest.kind} ${manifest.name}`;
  const manager = live && refOf(live).managedBy;
  return {
    culprit: manifestRef(manifest, absent ? undefined : difference?.field),
    effect: "rejected",
    message: absent
      ? `${name} is still in the cluster.`
      : `The cluster does not hold this version of ${name}, so it is not in effect.`,
    evidence: absent ? [] : [fromKubernetes(insteadOf(standing))],
    help: manager
      ? `The live object is managed by ${manager}, which reverts other edits: make the change there.`
      : `${absent ? "Delete it" : "Apply the file"}, and check -n and --context. meshdx validate says why a write is refused.`,
  };
}

export function rolloutLags(standings: readonly Standing[]): Lag[] {
  return standings.flatMap(({ live }): Lag[] => {
    const rollout = live && isWorkload(live) ? live.status.rollout : undefined;
    if (!live || !rollout || (!rollout.isReplacing && rollout.ready >= rollout.wanted)) return [];
    const { wanted, updated, ready } = rollout;
    const details = [`is still rolling out: of ${wanted} pods, ${updated} are up to date and ${ready} ready`];
    return [{ stage: "rollout", culprit: refOf(live), who: shortName(refOf(live)), details }];
  });
}

/** istiod's cache lists these. One with a revision's label is in that revision's alone. */
const isCached = (object: KubeObject): boolean =>
  /^Service$|^(HTTP|GRPC)Route$/.test(object.kind)
    ? groupOf(object) !== "policy.linkerd.io"
    : groupOf(object).endsWith(".istio.io");

export function writesOf(objects: readonly KubeObject[], absent: boolean): Write[] {
  return objects
    .filter((object) => isCached(object) && (object.kind === "Service" || !("istio.io/rev" in object.metadata.labels)))
    .map((object) => {
      const { namespace, name, creationTimestamp: created, generation, resourceVersion } = object.metadata;
      const revision = { created, number: generation ?? Number(resourceVersion ?? 0) };
      return { group: groupOf(object), kind: object.kind, namespace, name, revision: absent ? undefined : revision };
    });
}
