import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

export const podsUnready = defineRule({
  id: "linkerd/pods-unready",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "No pod behind the Service is ready",
    cause:
      "Get serves only ready endpoints. Where the mesh is why they are unready, as with a policy that denies the kubelet's probes, this nests under that finding.",
    fix: "Mend what the pod's status and events name.",
  },
  subjects: emptyLegs,
  check: ({ leg, empty }, evidence) => (empty.why === "unready" ? [emptyLeg(leg, empty, evidence)] : []),
});
