import { mapTogether } from "../../../evidence/attempt.js";
import { identityLiveness, PORTS } from "../../../evidence/linkerd/apis.js";
import { isReady, peerOf, whyUnready } from "../../../mesh/kube/pods.js";
import { workloadLabel } from "../../../mesh/kube/workloads.js";
import { componentPods, componentRef } from "../../../mesh/linkerd/control-plane.js";
import { provenSilence } from "../../../mesh/linkerd/silence.js";
import { plural } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { meshes } from "../subjects.js";

export const identityDown = defineRule({
  id: "linkerd/identity-down",
  axis: "identity",
  stage: "control-plane",
  views: ["served"],
  explains: ["linkerd/proxy-certificate-expiry", "linkerd/proxy-uncertified"],
  page: {
    title: "The identity service is down",
    cause:
      "No replica is ready, or one does not answer an empty Certify, which a live one refuses at once without signing anything. Running pods work until their certificates end, within a day; new pods cannot start. So this is a warning until a proxy on the path lacks a certificate.",
    fix: "Bring Deployment linkerd-identity back, and restart no meshed pod until then.",
  },
  subjects: meshes,
  check({ install }, evidence) {
    const pods = componentPods(install, "identity", evidence);
    const ready = pods.filter(isReady);
    const silences = mapTogether(ready, (replica) =>
      provenSilence(replica, identityLiveness(peerOf(replica, PORTS.identity)), evidence),
    );
    const silent = present(...silences);
    if (ready.length > 0 && silent.length === 0) return [];
    const culprit = componentRef(install, "identity");
    const isTotal = silent.length === ready.length;
    return [
      {
        culprit,
        effect: "later",
        causesErrors: isTotal,
        message: isTotal
          ? "The identity service is down, so no new pod can start and no certificate can be renewed."
          : `${plural(silent.length, "identity replica")} of ${ready.length} does not answer, so some pods will be slow to start or renew.`,
        evidence:
          silent.length > 0
            ? silent.map((detail) => ({ source: "Certify, twice", detail }))
            : [fromKubernetes(pods[0] ? `pod ${pods[0].metadata.name}: ${whyUnready(pods[0])}` : "it has no pods")],
        help: "Bring it back before you restart any meshed pod.",
        kubectl: ["describe", workloadLabel(culprit)],
      },
    ];
  },
});
