import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

export const hostnameMissing = defineRule({
  id: "linkerd/hostname-missing",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The Service has no pod with that hostname",
    cause:
      "A name such as `db-2.db` needs an endpoint whose hostname is `db-2`. A StatefulSet gives its pods one only under the Service that its `serviceName` names, and only for ordinals below `replicas`.",
    fix: "Dial a pod that exists, scale the StatefulSet, or make its `serviceName` this Service.",
  },
  subjects: emptyLegs,
  check: ({ leg, empty }, evidence) => (empty.why === "hostname" ? [emptyLeg(leg, empty, evidence)] : []),
});
