import type { Evidence } from "../../../evidence/evidence.js";
import { API_GATEWAYS } from "../../../evidence/gateway-api.js";
import type { TargetRef } from "../../../evidence/istio/objects.js";
import {
  AUTHORIZATION_POLICIES,
  PEER_AUTHENTICATIONS,
  REQUEST_AUTHENTICATIONS,
} from "../../../evidence/istio/resources.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { gatewayCalled } from "../../../mesh/istio/inventory/gateway-members.js";
import { type Policy, targetsOf } from "../../../mesh/istio/security/attachment.js";
import { fullName, refOf } from "../../../mesh/kube/refs.js";
import { findService } from "../../../mesh/kube/services.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineObjectRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { type Judged, judged, withinSight } from "../object-subjects.js";
import { rangeOf, selectingNothing } from "../stray-selector.js";

function ofTargets({ object }: Judged<Policy>, evidence: Evidence): Draft[] {
  const [targets, namespace] = [targetsOf(object), namespaceOf(object)];
  const isMissing = ({ kind, name = "" }: TargetRef): boolean =>
    kind === "Gateway"
      ? !gatewayCalled(`${namespace}/${name}`, API_GATEWAYS, evidence)
      : kind === "Service" && !findService({ namespace, name }, evidence);
  if (!targets.every(isMissing)) return [];
  return [
    {
      culprit: refOf(object, object.spec.targetRefs ? "spec.targetRefs" : "spec.targetRef"),
      effect: "inert",
      restsOnAbsence: true,
      message: `${fullName(refOf(object))} has no effect: its target does not exist.`,
      evidence: [fromKubernetes(`${namespace} has no ${listOf(targets.map(({ kind, name }) => `${kind} ${name}`))}`)],
      help: "Correct the name. A target is in the policy's own namespace, and a Gateway is one of Gateway API's.",
    },
  ];
}

export const policySelectsNothing = defineObjectRule({
  id: "istio/policy-selects-nothing",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared"],
  page: {
    title: "A security policy applies to no workload",
    cause:
      "The selector of an AuthorizationPolicy, a PeerAuthentication or a RequestAuthentication matches no pod, workload template or WorkloadEntry, or the Gateway or Service that it targets does not exist. What it should protect is then open, and what it should admit is not admitted. A selector is matched against the labels of pods, in the policy's own namespace unless that is the root namespace.",
    fix: "Copy the labels from the pods, or remove the policy.",
  },
  subjects: judged<Policy>(AUTHORIZATION_POLICIES, PEER_AUTHENTICATIONS, REQUEST_AUTHENTICATIONS),
  check: withinSight((subject, evidence) =>
    targetsOf(subject.object).length > 0
      ? ofTargets(subject, evidence)
      : selectingNothing(
          subject,
          "spec.selector",
          subject.object.spec.selector?.matchLabels,
          rangeOf(subject, evidence),
          evidence,
        ),
  ),
});
