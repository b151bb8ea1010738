import { controllerLiveness } from "../../../evidence/linkerd/apis.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { provenSilence } from "../../../mesh/linkerd/silence.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule, expand } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { meshes, onEachReplica } from "../subjects.js";

const apis = expand(
  onEachReplica(meshes, ({ install }) => install),
  (subject) => (["destination", "policy"] as const).map((api) => ({ ...subject, api })),
);

export const replicaUnresponsive = defineRule({
  id: "linkerd/replica-unresponsive",
  axis: "behavior",
  stage: "control-plane",
  stream: "get",
  views: ["served"],
  explains: ["linkerd/proxy-cut-off", "linkerd/calls-shed"],
  page: {
    title: "A Ready replica does not answer",
    cause:
      "Twice, its port refused the connection or accepted it and stayed mute, while the same pod's proxy answered over the same kind of port-forward. The proxies that listen to it get no updates, and their new lookups hang. Without that backing, silence is only an unknown.",
    fix: "Delete that pod.",
  },
  subjects: apis,
  check({ replica, api }, evidence) {
    const { namespace, name } = replica.metadata;
    const silence = provenSilence(replica, controllerLiveness(api, namespace, name), evidence);
    if (!silence) return [];
    return [
      {
        culprit: topOwner(replica, evidence),
        alternatives: [refOf(replica)],
        stream: api === "policy" ? "outbound" : "get",
        effect: "fails",
        seenAs: SEEN_AS.hangs,
        message: `The ${api} controller in replica ${name} is Ready and does not answer, so the proxies that listen to it get no updates and their new lookups hang.`,
        evidence: [
          { source: "port-forward, twice", detail: silence },
          fromProxies([replica], "answers over the same path"),
        ],
        help: "Replace it.",
        kubectl: ["delete", "pod", name],
      },
    ];
  },
});
