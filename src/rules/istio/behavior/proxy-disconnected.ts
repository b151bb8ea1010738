import { optional } from "../../../evidence/attempt.js";
import { istiodRef, readyReplicasOf } from "../../../mesh/istio/control-plane.js";
import { PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { disconnectedAt } from "../../../mesh/istio/sync/connection.js";
import { isReady, somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { ends } from "../subjects.js";
import { scopesOf, WITHOUT_UPDATES } from "../sync-subjects.js";

export const proxyDisconnected = defineRule({
  id: "istio/proxy-disconnected",
  axis: "behavior",
  stage: "caller",
  views: ["held"],
  explains: WITHOUT_UPDATES,
  isOfTransit: true,
  page: {
    title: "A proxy has no stream to istiod",
    cause:
      "In two samples, Envoy's counters show no open stream. The proxy goes on with what it holds: new policies and routes do not reach it, and nor do changes of endpoints. Its own pod shows this, so it needs no rights in istiod's namespace. When packets are dropped, the proxy itself takes up to 40s to notice.",
    fix: "Check that istiod runs, that no NetworkPolicy blocks its port 15012, and the pod's `discoveryAddress` and root certificate.",
  },
  subjects: ends,
  check(end, evidence) {
    const { owner, podCount, install } = end;
    const lost = disconnectedAt(end, evidence);
    const pods = lost.map(({ pod }) => pod);
    const [first] = pods;
    if (!first) return [];
    const isIstiodUp = optional(() => readyReplicasOf(install, evidence))?.length;
    const isServing = pods.some(isReady);
    return [
      {
        culprit: owner,
        alternatives: isIstiodUp ? [] : [istiodRef(install)],
        effect: !isServing && end.pods.some(isReady) ? "later" : "inert",
        causesErrors: true,
        scopes: scopesOf(end, pods, evidence),
        message: `The proxy in ${somePods(pods, podCount)} of ${shortName(owner)} has no stream to istiod, so ${isServing ? "no change to config or endpoints reaches it" : "it gets no config"}.`,
        evidence: [
          fromProxies(pods, "has no open xDS stream, in two samples"),
          ...unique(lost.flatMap(({ reason }) => reason ?? []))
            .slice(0, 2)
            .map((detail) => ({ source: "its log", detail })),
        ],
        help: `Check ${isIstiodUp ? "" : "that istiod runs, and "}that nothing blocks the way to its port 15012. A new pod that cannot reach it either will not start.`,
        kubectl: ["logs", first.metadata.name, "-c", PROXY_CONTAINER, "--tail=50"],
      },
    ];
  },
});
