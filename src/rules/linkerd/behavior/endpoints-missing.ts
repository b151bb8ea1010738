import { slicesOf } from "../../../mesh/kube/endpoints.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { emptinessOf } from "../../../mesh/linkerd/emptiness.js";
import { plural } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes } from "../wording.js";

export const endpointsMissing = defineRule({
  id: "linkerd/endpoints-missing",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The Service's EndpointSlices hold no usable address",
    cause:
      "Either the Service has no selector and nobody wrote a ready address for this port, or its pods are ready and Kubernetes has not listed them in two samples.",
    fix: "Write the EndpointSlice, with the Service port's name; or check kube-controller-manager.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    if (empty.why !== "slices") return [];
    const { service } = empty;
    const hasSelector = Object.keys(service.spec.selector ?? {}).length > 0;
    // A pod that has just become ready is listed a moment later.
    if (hasSelector && !emptinessOf(leg, evidence.later())) return [];
    const slices = slicesOf(service, evidence);
    return [
      {
        culprit: refOf(service),
        alternatives: slices.slice(0, 3).map((slice) => refOf(slice)),
        ...deadLeg(leg, `The EndpointSlices of ${leg.label} hold no ready address for that port`, evidence),
        evidence: [
          fromKubernetes(
            `the Service has ${hasSelector ? "ready pods" : "no selector"} and ${plural(slices.length, "EndpointSlice")}`,
          ),
        ],
        help: hasSelector
          ? "Check that kube-controller-manager runs."
          : "Add a selector, or write a slice whose port has the Service port's name.",
      },
    ];
  },
});
