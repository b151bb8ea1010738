import { istiodRef } from "../../../mesh/istio/control-plane.js";
import { outageOf } from "../../../mesh/istio/sync/outage.js";
import { whyUnready } from "../../../mesh/kube/pods.js";
import { topOwner, workloadLabel } from "../../../mesh/kube/workloads.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { controlPlanes, WITHOUT_UPDATES } from "../sync-subjects.js";

export const controlPlaneDown = defineRule({
  id: "istio/control-plane-down",
  axis: "behavior",
  stage: "control-plane",
  views: ["served", "held"],
  explains: [
    ...WITHOUT_UPDATES,
    "istio/proxy-disconnected",
    "istio/certificate-expiry",
    "istio/certificate-missing",
    "kube/webhook-no-endpoints",
  ],
  page: {
    title: "No replica of istiod is ready",
    cause:
      "Proxies keep what they hold, and hear of no change, not even of a pod that has gone. New pods cannot start, and certificates are not renewed. Where the cluster has no istiod and the proxies are connected all the same, it runs elsewhere, and that is no finding.",
    fix: "Bring the istiod Deployment back.",
  },
  subjects: controlPlanes,
  check({ install, ends }, evidence) {
    const outage = outageOf(install, ends, evidence);
    if (outage?.type !== "down") return [];
    const [replica] = outage.replicas;
    const culprit = replica ? topOwner(replica, evidence) : istiodRef(install);
    return [
      {
        culprit,
        effect: "inert",
        message: `No replica of ${culprit.name} is ready, so proxies hear of no change to config or endpoints, and new pods cannot start.`,
        evidence: [fromKubernetes(replica ? `pod ${replica.metadata.name}: ${whyUnready(replica)}` : "it has no pods")],
        help: "Bring it back before you restart any meshed pod.",
        kubectl: ["describe", workloadLabel(culprit)],
      },
    ];
  },
});
