import { mapTogether, optional } from "../../../evidence/attempt.js";
import type { Question } from "../../../evidence/question.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { hasProxy, PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { servedNow } from "../../../mesh/istio/served.js";
import { installFor, siblingGroups, stalenessAt } from "../../../mesh/istio/sync/path-drift.js";
import { isReady, samplePods, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { selectedPods } from "../../../mesh/kube/services.js";
import { siblingCount, topOwner } from "../../../mesh/kube/workloads.js";
import { plural } from "../../../support/text.js";
import { anyOf, defineRule, expand } from "../../rule.js";
import { calls, hops } from "../subjects.js";
import { WITNESSES } from "../sync-subjects.js";
import { differenceText } from "../sync-wording.js";

/** The streams for a call's likely ends are opened while its path is still being traced. It yields no subject. */
const headStart = expand(calls, (call, evidence): Hop[] => {
  const { caller, destination, maxPods, panel } = call;
  if (panel) return [];
  const behind = "service" in destination ? optional(() => selectedPods(destination.service, evidence)) : undefined;
  const pods = [...caller.pods, ...samplePods(behind ?? [], maxPods)].filter((pod) => hasProxy(pod) && isReady(pod));
  mapTogether(siblingGroups(pods), ([pod]) => optional(() => servedNow(pod, installFor(pod, call), evidence)));
  return [];
});

export const proxyStale = defineRule({
  id: "istio/proxy-stale",
  axis: "behavior",
  stage: "caller",
  views: ["served", "held"],
  explains: [...WITNESSES, "istio/endpoints-stale", "istio/proxy-unconfigured"],
  isOfTransit: true,
  page: {
    title: "A proxy holds other config than istiod serves to it",
    cause:
      "meshdx asks istiod as the proxy: on port 15010 or, where that is off, by its debug port. It traces the call through both configs, and compares the filter chain, the route and the clusters on its way. Only a difference that outlasts further samples counts. Of pods that have the same labels and treat the call alike, one is asked for all. Where a rejection or a lost stream is behind it, this nests under that finding. It needs rights in istiod's namespace.",
    fix: "Look for a rejection in the proxy's log. If there is none, restart the pod.",
  },
  subjects: anyOf<Hop, Question>(headStart, hops),
  check(hop, evidence) {
    return stalenessAt(hop, evidence).map(({ pods, replica, found }) => {
      const [pod] = pods;
      const owner = topOwner(pod, evidence);
      const standing = pods.length > 1 ? `, for ${plural(pods.length, "like pod")}` : "";
      return {
        culprit: owner,
        effect: "inert",
        stream: found[0]?.type,
        message: `The proxy in ${somePods(pods, siblingCount(pod, evidence))} of ${shortName(owner)} holds other config for this call than istiod serves, so the latest changes are not in effect there.`,
        evidence: found.map((each) => ({
          source: `${replica.metadata.name}, asked as ${pod.metadata.name}${standing}`,
          detail: differenceText(each, "istiod", "the proxy"),
        })),
        help: "Look for a rejection in its log, since a new pod would meet the same one. If there is none, restart it.",
        kubectl: ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--tail=200"],
      };
    });
  },
});
