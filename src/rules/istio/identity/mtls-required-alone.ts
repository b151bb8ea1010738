import { mapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule, PeerAuthentication } from "../../../evidence/istio/objects.js";
import { PEER_AUTHENTICATIONS } from "../../../evidence/istio/resources.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { mistakenDoor } from "../../../mesh/istio/inventory/doors.js";
import { governedBy } from "../../../mesh/istio/inventory/policy-rules.js";
import { fullName, refOf, shortName } from "../../../mesh/kube/refs.js";
import { uniqueBy } from "../../../support/collections.js";
import type { Draft } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { allOf, type Judged, judged, judgedRules, judging } from "../object-subjects.js";
import type { Plaintext } from "../plaintext.js";
import { memberLabel, serviceBehind } from "../policy-object-subjects.js";
import { demandOn, unlikeWaysOf } from "../unlike-ways.js";

export function exceptionAtServicePort(policy: PeerAuthentication, written: number, actual: number): Plaintext {
  return {
    culprit: refOf(policy, `spec.portLevelMtls["${written}"]`),
    cause: `${shortName(refOf(policy))} makes its exception for the Service's port ${written}, not the container's`,
    help: `Write ${actual} there: a PeerAuthentication sees the container's port.`,
  };
}

function ofException(subject: Judged<PeerAuthentication>, evidence: Evidence): Draft[] {
  const { object, vantage } = subject;
  return Object.entries(object.spec.portLevelMtls ?? {}).flatMap(([written, { mode = "" }]): Draft[] => {
    const members = ["PERMISSIVE", "DISABLE"].includes(mode) ? governedBy(object, namespaceOf(object), evidence) : [];
    const [member] = members;
    const target = mistakenDoor(Number(written), members, evidence)?.target;
    const demand = member && target && demandOn(member, target, vantage, evidence);
    if (!demand) return [];
    const { cause, ...parts } = exceptionAtServicePort(object, Number(written), target);
    return [
      {
        ...parts,
        effect: "inert",
        about: serviceBehind(member, target, evidence),
        message: `${cause}, so calls without mTLS are still refused.`,
        evidence: [fromKubernetes(`${shortName(demand)} demands mTLS on port ${target}`)],
      },
    ];
  });
}

function ofRule(subject: Judged<DestinationRule>, evidence: Evidence): Draft[] {
  const drafts = mapTogether(unlikeWaysOf(subject, evidence), ({ member, target, vantage, about, why }): Draft[] => {
    const demand = demandOn(member, target, vantage, evidence);
    if (!demand) return [];
    const { cause, ...parts } = why;
    return [
      {
        ...parts,
        alternatives: [demand],
        effect: "fails",
        about,
        message: `${cause}, and ${shortName(demand)} demands mTLS on port ${target}, so the destination's proxy closes the connection.`,
        evidence: [fromKubernetes(`${fullName(demand)} is STRICT for ${memberLabel(member, evidence)}`)],
      },
    ];
  });
  return uniqueBy(drafts.flat(), ({ culprit }) => culprit.field ?? "");
}

export const mtlsRequiredAlone = allOf(
  judging(judgedRules, ofRule),
  judging(judged(PEER_AUTHENTICATIONS), ofException),
);
