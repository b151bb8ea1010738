import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

export const podsMissing = defineRule({
  id: "linkerd/pods-missing",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The workload behind the Service has no pods",
    cause:
      "It wants replicas and has none, as when a quota, an admission webhook or a missing ServiceAccount refuses them.",
    fix: "Read the workload's events, and remove what refuses its pods.",
  },
  subjects: emptyLegs,
  check: ({ leg, empty }, evidence) => (empty.why === "no-pods" ? [emptyLeg(leg, empty, evidence)] : []),
});
