import { somePods } from "../../../mesh/kube/pods.js";
import { annotationField, withField } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { BREAKER_ANNOTATION } from "../../../mesh/linkerd/annotations.js";
import { stuckBalancers } from "../../../mesh/linkerd/balancers.js";
import { hopsOf } from "../../../mesh/linkerd/legs.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { discoveredLegs } from "../subjects.js";
import { answer } from "../wording.js";

export const circuitOpen = defineRule({
  id: "linkerd/circuit-open",
  axis: "behavior",
  stage: "endpoints",
  stream: "outbound",
  views: ["declared", "held"],
  explains: ["linkerd/calls-shed", "linkerd/timeout-exceeded"],
  page: {
    title: "The circuit breaker has shut out every endpoint",
    cause:
      "The Service has failure accrual, and in two samples the caller's proxy held all of its endpoints as `pending`. Until a probe request succeeds, every call fails fast, on any path. An endpoint that cannot be connected to looks the same.",
    fix: "Mend the failures that trip it, or raise the breaker's thresholds.",
  },
  subjects: only(discoveredLegs, ({ routing }) => routing.mode === "policy" && routing.policy?.breaker !== undefined),
  check(leg, evidence) {
    const { call, routing } = leg;
    const open = stuckBalancers(leg, evidence).filter(({ ready }) => ready === 0);
    const parent = routing.policy?.parent;
    if (open.length === 0 || !parent) return [];
    const pods = open.map(({ pod }) => pod);
    return [
      {
        culprit: withField(parent, annotationField(BREAKER_ANNOTATION)),
        alternatives: hopsOf(leg, evidence).hops.map(({ pod }) => topOwner(pod, evidence)),
        effect: "fails",
        seenAs: SEEN_AS.noEndpoints,
        message: `The circuit breaker in ${somePods(pods, call.caller.podCount)} of ${call.caller.label} has shut out every endpoint of ${leg.label}, so its calls fail fast with ${answer(call, "503 or 504", "Unavailable")}.`,
        evidence: [
          fromProxies(pods, "holds every endpoint as pending, in two samples"),
          fromKubernetes(`the Service's failure accrual is "${routing.policy?.breaker}"`),
        ],
        help: "Find the responses that trip it, or raise its thresholds. If there are none, the endpoints cannot be connected to.",
      },
    ];
  },
});
