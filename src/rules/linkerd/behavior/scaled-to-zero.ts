import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

export const scaledToZero = defineRule({
  id: "linkerd/scaled-to-zero",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The workload behind the Service is scaled to zero",
    cause:
      "The Service has no endpoints. As the only backend it fails every call. As one leg of a split, its share fails for the first 3s after the caller's proxy wakes, and then the other legs take everything. With no call named this is a warning.",
    fix: "Scale the workload up, or take its weight out of the split.",
  },
  subjects: emptyLegs,
  check: ({ leg, empty }, evidence) => (empty.why === "scaled-to-zero" ? [emptyLeg(leg, empty, evidence)] : []),
});
