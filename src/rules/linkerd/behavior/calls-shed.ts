import { somePods } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { outbound } from "../../../mesh/linkerd/counters.js";
import { growth } from "../../../mesh/linkerd/held.js";
import { PROXY_CONTAINER } from "../../../mesh/linkerd/proxy.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";

export const callsShed = defineRule({
  id: "linkerd/calls-shed",
  axis: "behavior",
  stage: "endpoints",
  stream: "outbound",
  views: ["held"],
  page: {
    title: "The caller's proxy is failing calls fast",
    cause:
      "Its count of `FAIL_FAST` and `LOAD_SHED` errors for this Service grew between two samples: it has no ready endpoint, or its queue is full. This usually nests under the cause. Alone, it means that the proxy's view differs from the cluster's, or that the backends cannot keep up.",
    fix: "Read the caller's proxy log. If it holds old endpoints, restart the pod; if its queue is full, add capacity.",
  },
  subjects: proxiedRoutings,
  check({ call, service }, evidence) {
    const shed = growth(call.caller.pods, outbound.shedRequests(call), evidence);
    const [pod] = shed.pods;
    if (!pod) return [];
    return [
      {
        culprit: call.caller.ref ?? refOf(service),
        alternatives: [refOf(service)],
        effect: "fails",
        seenAs: SEEN_AS.noEndpoints,
        message: `The proxy in ${somePods(shed.pods, call.caller.podCount)} of ${call.caller.label} is failing calls to ${call.label} for want of a ready endpoint or of room in its queue.`,
        evidence: [fromProxies(shed.pods, `FAIL_FAST and LOAD_SHED grew by ${shed.text}`)],
        help: "Its log names the backend and the reason.",
        kubectl: ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--tail=50"],
      },
    ];
  },
});
