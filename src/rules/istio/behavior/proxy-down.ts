import { PROXY_CONTAINER, proxyStatus } from "../../../mesh/istio/proxy.js";
import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { plural } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { ends } from "../subjects.js";

/** Other reasons, such as PodInitializing, are those of a pod that is starting. */
const FAILED = /BackOff|Err|OOMKilled|InvalidImageName/;

export const proxyDown = defineRule({
  id: "istio/proxy-down",
  axis: "behavior",
  stage: "caller",
  views: ["declared"],
  explains: ["istio/service-empty", "istio/cluster-empty"],
  page: {
    title: "A pod's proxy does not run",
    cause:
      "The pod's traffic is redirected to a proxy that keeps crashing, or whose image cannot be pulled, so none of it gets through. While other pods of the workload are ready, this is a warning.",
    fix: "Read the last run's log. After OOMKilled, raise `sidecar.istio.io/proxyMemoryLimit`.",
  },
  subjects: ends,
  check({ owner, pods, podCount }) {
    const down = pods.filter((pod) => FAILED.test(proxyStatus(pod)?.reason ?? ""));
    const [pod] = down;
    if (!pod) return [];
    const { reason, restartCount = 0 } = proxyStatus(pod) ?? {};
    const { name } = pod.metadata;
    return [
      {
        culprit: owner,
        effect: pods.some((each) => isReady(each) && !down.includes(each)) ? "later" : "fails",
        seenAs: ["reset", "503", "Unavailable", "UH", "UF"],
        message: `The proxy in ${somePods(down, podCount)} of ${shortName(owner)} is in ${reason}, so no call gets in or out there.`,
        evidence: [
          fromKubernetes(`container ${PROXY_CONTAINER} of pod ${name} has had ${plural(restartCount, "restart")}`),
        ],
        help: restartCount > 0 ? "Its last run's log says why." : "The pod's events say why.",
        kubectl: restartCount > 0 ? ["logs", name, "-c", PROXY_CONTAINER, "--previous"] : ["describe", "pod", name],
      },
    ];
  },
});
