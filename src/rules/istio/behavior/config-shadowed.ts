import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { PeerAuthentication, Sidecar } from "../../../evidence/istio/objects.js";
import { PEER_AUTHENTICATIONS, SIDECARS } from "../../../evidence/istio/resources.js";
import type { Labels } from "../../../evidence/kube-objects.js";
import { list, type Resource } from "../../../evidence/kube-queries.js";
import { isOfRevision, namespaceOf } from "../../../mesh/istio/declared.js";
import { type Member, membersWith, nowOrLater } from "../../../mesh/istio/inventory/members.js";
import { isSameObject } from "../../../mesh/istio/inventory/sight.js";
import { fullName, oldestFirst, refOf, shortName } from "../../../mesh/kube/refs.js";
import { formatLabels } from "../../../mesh/kube/selectors.js";
import { defineObjectRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { judged, withinSight } from "../object-subjects.js";

type Exclusive = Sidecar | PeerAuthentication;

function labelsOf({ spec }: Exclusive): Labels {
  return (
    ("workloadSelector" in spec
      ? spec.workloadSelector?.labels
      : "selector" in spec
        ? spec.selector?.matchLabels
        : {}) ?? {}
  );
}

/** Who an object is for: the whole namespace, or each workload that it selects. */
function claimsOf(object: Exclusive, evidence: Evidence): (Member | "namespace")[] {
  const labels = labelsOf(object);
  return Object.keys(labels).length === 0
    ? ["namespace"]
    : nowOrLater(membersWith(labels, namespaceOf(object), evidence));
}

const claimantsAmong = derived((objects: readonly Exclusive[], evidence) => {
  const claimants = new Map<Member | "namespace", Exclusive[]>();
  for (const object of oldestFirst(objects))
    for (const claim of claimsOf(object, evidence)) claimants.set(claim, [...(claimants.get(claim) ?? []), object]);
  return claimants;
});

export const configShadowed = defineObjectRule({
  id: "istio/config-shadowed",
  axis: "behavior",
  stage: "caller",
  views: ["declared"],
  page: {
    title: "An older Sidecar or PeerAuthentication takes the place of this one",
    cause:
      "istiod never merges two of either kind. Of those that select a pod, and of those that are for a whole namespace, it uses the oldest and ignores the rest. This is reported where an older one wins for every workload that the object selects.",
    fix: "Merge the two, or give them selectors that do not overlap.",
  },
  subjects: judged<Exclusive>(SIDECARS, PEER_AUTHENTICATIONS),
  check: withinSight(({ object, vantage }, evidence) => {
    const kind: Resource<Exclusive> = object.kind === "Sidecar" ? SIDECARS : PEER_AUTHENTICATIONS;
    const claimants = claimantsAmong(evidence.need(list(kind, namespaceOf(object))), evidence);
    const winners = claimsOf(object, evidence).flatMap(
      (claim) => claimants.get(claim)?.find((each) => isOfRevision(each, vantage.install)) ?? [],
    );
    const [winner] = winners;
    if (!winner || winners.some((each) => isSameObject(each, object))) return [];
    const whom = formatLabels(labelsOf(object));
    return [
      {
        culprit: refOf(object),
        alternatives: [refOf(winner)],
        effect: "inert",
        restsOnAbsence: whom !== "",
        message: `${fullName(refOf(object))} has no effect: the older ${shortName(refOf(winner))} is for the same pods, and istiod uses only one.`,
        evidence: [fromKubernetes(whom ? `both select the pods with ${whom}` : "neither has a selector")],
        help: "Merge the two into one.",
      },
    ];
  }),
});
