import { MissingEvidence, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { connections } from "../../../evidence/istio/istiod.js";
import { gap } from "../../../evidence/observation.js";
import { replicasOf } from "../../../mesh/istio/control-plane.js";
import { dumpOf } from "../../../mesh/istio/hops.js";
import { isRunning } from "../../../mesh/istio/sync.js";
import { isReady } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { defineRule, expand } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { controlPlanes, WITHOUT_UPDATES } from "../sync-subjects.js";

const replicas = expand(controlPlanes, (plane, evidence) =>
  replicasOf(plane.install, evidence)
    .filter(isRunning)
    .map((replica) => ({ ...plane, replica })),
);

export const replicaUnresponsive = defineRule({
  id: "istio/replica-unresponsive",
  axis: "behavior",
  stage: "control-plane",
  views: ["served"],
  explains: [...WITHOUT_UPDATES, "istio/proxy-disconnected", "istio/control-plane-down", "kube/webhook-unresponsive"],
  page: {
    title: "A replica of istiod hangs",
    cause:
      "Twice, its port 15014 took a connection and did not answer, while a proxy answered over the same kind of port-forward. The proxies that are connected to it get no updates until their keepalive fails. istiod has no liveness probe, so nothing restarts it. Once it is no longer Ready and others are, this is a warning. Without a proxy that answers, its silence is only an unknown.",
    fix: "Delete that pod.",
  },
  subjects: replicas,
  check({ replica, ends }, evidence) {
    const silenceIn = (sample: Evidence): string | undefined => {
      const answer = sample.observe(connections(replica));
      return !answer.ok && answer.peer === "mute" ? answer.detail : undefined;
    };
    const silence = silenceIn(evidence) && silenceIn(evidence.later());
    if (!silence) return [];
    const witness = ends
      .flatMap(({ pods }) => pods)
      .find((pod) => isReady(pod) && optional(() => dumpOf(pod, evidence)));
    if (!witness) throw new MissingEvidence(connections(replica).what, gap("timeout", silence));
    const { name } = replica.metadata;
    return [
      {
        culprit: topOwner(replica, evidence),
        alternatives: [refOf(replica)],
        effect: isReady(replica) ? "inert" : "later",
        causesErrors: true,
        message: `Replica ${name} does not answer, so the proxies that are connected to it get no updates.`,
        evidence: [
          { source: "port-forward, twice", detail: silence },
          fromProxies([witness], "answers its port-forward"),
        ],
        help: "Replace it.",
        kubectl: ["delete", "pod", name],
      },
    ];
  },
});
