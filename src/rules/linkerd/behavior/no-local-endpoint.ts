import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

export const noLocalEndpoint = defineRule({
  id: "linkerd/no-local-endpoint",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "A node-local Service has no endpoint on the caller's node",
    cause:
      "With `internalTrafficPolicy: Local`, Get keeps only the pods on the caller's node, and does not fall back to others. Callers on other nodes may be fine.",
    fix: "Run a ready pod on every node that has callers, or set the policy to Cluster.",
  },
  subjects: emptyLegs,
  check: ({ leg, empty }, evidence) => (empty.why === "node" ? [emptyLeg(leg, empty, evidence)] : []),
});
