import { missingService } from "../../kube/missing-service.js";
import { defineRule, only } from "../../rule.js";
import { calls } from "../subjects.js";

export const serviceMissing = defineRule({
  id: "istio/service-missing",
  axis: "behavior",
  stage: "route",
  views: ["declared"],
  page: {
    title: "The name that was dialled is no Service",
    cause:
      "DNS has no answer, so the call fails before it reaches a proxy. A VirtualService for the name does not make it resolve.",
    fix: "Correct the name in the caller, add the namespace to it, or create the Service.",
  },
  subjects: only(calls, ({ entersAtCaller, origin }) => !entersAtCaller && origin !== "observed"),
  check({ destination, caller, install: { clusterDomain }, target: { host } }, evidence) {
    if (destination.type !== "missing") return [];
    return [missingService(destination, { host, caller: caller.ref, clusterDomain }, evidence)];
  },
});
