import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { configOf } from "../../../mesh/envoy/config.js";
import { istiodRef } from "../../../mesh/istio/control-plane.js";
import { dumpOf } from "../../../mesh/istio/hops.js";
import { PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { ROOT_SECRET, WORKLOAD_SECRET } from "../../../mesh/istio/security/certificates.js";
import { eachProxy, isStarting } from "../../../mesh/istio/sync/connection.js";
import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { HANDSHAKE_SYMPTOMS, SEEN_AS_HANDSHAKE } from "../security-subjects.js";
import { ends } from "../subjects.js";

function isWaiting(pod: Pod, evidence: Evidence): boolean {
  const dump = dumpOf(pod, evidence);
  return dump.warming.some(
    ({ type, name }) =>
      type === "sds" && [WORKLOAD_SECRET, ROOT_SECRET].includes(name) && !configOf(dump).find(type, name),
  );
}

export const certificateMissing = defineRule({
  id: "istio/certificate-missing",
  axis: "identity",
  stage: "caller",
  stream: "sds",
  views: ["held"],
  explains: [
    ...HANDSHAKE_SYMPTOMS,
    "istio/service-empty",
    "istio/config-warming",
    "istio/proxy-unconfigured",
    "istio/proxy-stale",
  ],
  page: {
    title: "A proxy's own certificate has not arrived",
    cause:
      "The proxy's agent asks the CA for a certificate, with the pod's service account token. Until it has one, the proxy's listeners and clusters keep warming and the pod does not become ready. A pod that is under 30s old is taken to be starting.",
    fix: "Read the agent's log, and check that the CA's address is right and can be reached.",
  },
  subjects: ends,
  check(end, evidence) {
    const { pods, owner, podCount, install } = end;
    const stuck = eachProxy(end, evidence, (pod) =>
      !isStarting(pod, evidence) && isWaiting(pod, evidence) && isWaiting(pod, evidence.later()) ? pod : undefined,
    );
    const [pod] = stuck;
    if (!pod) return [];
    return [
      {
        culprit: owner,
        alternatives: [istiodRef(install)],
        effect: pods.some((each) => !stuck.includes(each) && isReady(each)) ? "later" : "fails",
        seenAs: [...SEEN_AS_HANDSHAKE, "UH"],
        message: `The proxy in ${somePods(stuck, podCount)} of ${shortName(owner)} has no certificate, so it can neither take calls nor make them.`,
        evidence: [fromProxies(stuck, `secret ${WORKLOAD_SECRET} is still warming`)],
        help: "Its agent's log says why the CA gives it none. Check the CA's address, and that the pod can reach it.",
        kubectl: ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--tail", "50"],
      },
    ];
  },
});
