import { missingService } from "../../kube/missing-service.js";
import { defineRule } from "../../rule.js";
import { calls } from "../subjects.js";

export const serviceMissing = defineRule({
  id: "linkerd/service-missing",
  axis: "behavior",
  stage: "route",
  stream: "get",
  views: ["declared"],
  page: {
    title: "The name that was dialled is no Service",
    cause:
      "DNS has no answer, so the call fails before it reaches a proxy. A short name is looked up in the caller's namespace only.",
    fix: "Correct the name in the caller, add the namespace to it, or create the Service.",
  },
  subjects: calls,
  check: ({ destination, caller, install, host }, evidence) =>
    destination.type === "missing"
      ? [missingService(destination, { host, caller: caller.ref, clusterDomain: install.clusterDomain }, evidence)]
      : [],
});
