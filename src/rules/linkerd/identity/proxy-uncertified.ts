import { optional } from "../../../evidence/attempt.js";
import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { issuerRef } from "../../../mesh/linkerd/certificates.js";
import { componentRef, readyReplicas } from "../../../mesh/linkerd/control-plane.js";
import { certificateTimes } from "../../../mesh/linkerd/counters.js";
import { persistently, type Reading, readProxies } from "../../../mesh/linkerd/held.js";
import { PROXY_CONTAINER } from "../../../mesh/linkerd/proxy.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxyGroups } from "../subjects.js";
import { HANDSHAKE_SYMPTOMS } from "./symptoms.js";

/** A starting proxy gets its certificate within a few seconds. */
const GRACE_MS = 15_000;

export const proxyUncertified = defineRule({
  id: "linkerd/proxy-uncertified",
  axis: "identity",
  stage: "caller",
  views: ["held"],
  explains: ["linkerd/pods-unready", ...HANDSHAKE_SYMPTOMS],
  page: {
    title: "A proxy has never got a certificate",
    cause:
      "The proxy is still waiting, so the pod cannot become ready. A new pod gets 15s of grace, unless no identity replica is ready. The identity service is down or unreachable, the issuer is not under the pod's anchors, or its token is refused. While other pods serve, this is a warning.",
    fix: "Read the proxy's log for `Failed to obtain identity`.",
  },
  subjects: proxyGroups,
  check({ install, owner, pods, podCount, isServing }, evidence) {
    const unready = pods.filter((pod) => !isReady(pod));
    const overdue = unready.filter(({ metadata }) => evidence.now - Date.parse(metadata.creationTimestamp) > GRACE_MS);
    const isWaiting = ({ metrics }: Reading): boolean => !certificateTimes(metrics);
    // With no identity replica to ask, waiting longer cannot help.
    const isHopeless = optional(() => readyReplicas(install, "identity", evidence))?.length === 0;
    const readings = isHopeless
      ? readProxies(unready, evidence).filter(isWaiting)
      : persistently(overdue, isWaiting, evidence);
    const waiting = readings.map(({ pod }) => pod);
    const [pod] = waiting;
    if (!pod) return [];
    return [
      {
        culprit: owner,
        alternatives: [componentRef(install, "identity"), issuerRef(install)],
        effect: isServing ? "later" : "fails",
        seenAs: SEEN_AS.noEndpoints,
        message: `The proxy in ${somePods(waiting, podCount)} of ${shortName(owner)} has no certificate, so the pod cannot become ready.`,
        evidence: [fromProxies(waiting, "has never been certified")],
        help: "Its log says why the identity service does not certify it.",
        kubectl: ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--tail=50"],
      },
    ];
  },
});
