import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

export const selectorMatchesNothing = defineRule({
  id: "linkerd/selector-matches-nothing",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The Service selects no pod and no workload",
    cause:
      "No pod, and no workload's pod template, has every label of the selector. Get then stays open and says nothing, and callers fail fast after 3s.",
    fix: "Correct the selector, or the labels of the workload that should be behind it.",
  },
  subjects: emptyLegs,
  check: ({ leg, empty }, evidence) => (empty.why === "selector" ? [emptyLeg(leg, empty, evidence)] : []),
});
