import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, emptyLeg } from "../wording.js";

export const targetPortUnresolved = defineRule({
  id: "linkerd/target-port-unresolved",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The Service's targetPort names no container port",
    cause: "The pods are in the EndpointSlices and the port is not, so Get has no address to send and stays silent.",
    fix: "Use a port name that the pods declare, or the number.",
  },
  subjects: emptyLegs,
  check: ({ leg, empty }, evidence) => (empty.why === "target-port" ? [emptyLeg(leg, empty, evidence)] : []),
});
