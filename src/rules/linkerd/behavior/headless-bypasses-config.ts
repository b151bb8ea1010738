import { refOf } from "../../../mesh/kube/refs.js";
import { allIntents } from "../../../mesh/linkerd/intent.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { serviceRoutings } from "../subjects.js";
import { intentList, theCall } from "../wording.js";

export const headlessBypassesConfig = defineRule({
  id: "linkerd/headless-bypasses-config",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "The Service is headless, so its profile and annotations never apply",
    cause:
      "DNS gives the caller a pod's address, and a sidecar looks up by address. It gets a profile for that one endpoint, with no routes, though a lookup by name shows them all.",
    fix: "Call a Service that has a ClusterIP, and put the config on that one.",
  },
  subjects: only(serviceRoutings, ({ call, mode }) => call.destination.type === "headless" && mode === "direct"),
  check({ call, service }, evidence) {
    const intents = allIntents(call, service, evidence);
    const [first] = intents;
    if (!first) return [];
    return [
      {
        culprit: refOf(service, "spec.clusterIP"),
        alternatives: intents.map(({ ref }) => ref),
        effect: "inert",
        exposesFailure: true,
        message: `Service ${service.metadata.name} is headless, so the caller dials a pod's address and ${theCall(call)} goes without ${intentList(intents)}.`,
        evidence: [fromKubernetes("its clusterIP is None")],
        help: "A clusterIP cannot be edited: make a second Service with one, move the config to it, and call that.",
        kubectl: ["get", "service", service.metadata.name, "-o", "yaml"],
      },
    ];
  },
});
