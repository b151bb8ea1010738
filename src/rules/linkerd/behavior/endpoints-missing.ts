import { hasSelector } from "../../../mesh/kube/services.js";
import { emptinessOf } from "../../../mesh/linkerd/emptiness.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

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
    // A pod that has just become ready is listed a moment later.
    if (hasSelector(empty.service) && !emptinessOf(leg, evidence.later())) return [];
    return [emptyLeg(leg, empty, evidence)];
  },
});
