import { isReady, whyUnready } from "../../../mesh/kube/pods.js";
import { workloadLabel } from "../../../mesh/kube/workloads.js";
import { componentPods, componentRef } from "../../../mesh/linkerd/control-plane.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { meshes } from "../subjects.js";

export const controlPlaneDown = defineRule({
  id: "linkerd/control-plane-down",
  axis: "behavior",
  stage: "control-plane",
  stream: "get",
  views: ["served"],
  explains: [
    "linkerd/proxy-cut-off",
    "linkerd/calls-shed",
    "linkerd/endpoints-unreachable",
    "kube/webhook-no-endpoints",
  ],
  page: {
    title: "No destination replica is ready",
    cause:
      "Proxies keep what they hold, but cannot look up a destination that has been idle for 5s, and new pods cannot start.",
    fix: "Bring Deployment linkerd-destination back.",
  },
  subjects: meshes,
  check({ install }, evidence) {
    const pods = componentPods(install, "destination", evidence);
    if (pods.some(isReady)) return [];
    const culprit = componentRef(install, "destination");
    return [
      {
        culprit,
        effect: "fails",
        seenAs: [...SEEN_AS.hangs, "500"],
        message:
          "No destination replica is ready, so proxies get no updates, and a call to any destination that its proxy does not already hold hangs.",
        evidence: [fromKubernetes(pods[0] ? `pod ${pods[0].metadata.name}: ${whyUnready(pods[0])}` : "it has no pods")],
        help: "Bring it back before you restart any meshed pod.",
        kubectl: ["describe", workloadLabel(culprit)],
      },
    ];
  },
});
