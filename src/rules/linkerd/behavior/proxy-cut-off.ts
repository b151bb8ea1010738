import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { cutOffPods } from "../../../mesh/linkerd/balancers.js";
import { PROXY_CONTAINER } from "../../../mesh/linkerd/proxy.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxyGroups } from "../subjects.js";

export const proxyCutOff = defineRule({
  id: "linkerd/proxy-cut-off",
  axis: "behavior",
  stage: "caller",
  stream: "get",
  views: ["held"],
  explains: ["linkerd/calls-shed", "linkerd/endpoints-unreachable", "linkerd/proxy-policy-stale"],
  isOfTransit: true,
  page: {
    title: "A proxy has no connection to the control plane",
    cause:
      "In two samples a Ready pod's proxy had no ready destination or policy endpoint. A caller in that state cannot look up a destination, so its calls hang. A server goes on with its last policy, which is a warning.",
    fix: "Check the control plane, any NetworkPolicy between them (ports 8086 and 8090), and the pod's trust anchors.",
  },
  subjects: proxyGroups,
  check({ owner, pods, podCount, role }, evidence) {
    const cutOff = cutOffPods(pods.filter(isReady), evidence);
    const [pod] = cutOff;
    if (!pod) return [];
    return [
      {
        culprit: owner,
        effect: role === "server" ? "later" : "fails",
        seenAs: [...SEEN_AS.hangs, "500"],
        message: `The proxy in ${somePods(cutOff, podCount)} of ${shortName(owner)} has no connection to the control plane, so ${role === "server" ? "it will miss policy changes" : "its lookups hang"}.`,
        evidence: [fromProxies(cutOff, "has no ready destination or policy endpoint, in two samples")],
        help: "Its log says why it cannot connect.",
        kubectl: ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--tail=50"],
      },
    ];
  },
});
