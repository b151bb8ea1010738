import { inboundDifferences, lasting } from "../../../mesh/linkerd/drift.js";
import { worstDecision } from "../../../mesh/linkerd/gates.js";
import { servedInbound } from "../../../mesh/linkerd/served.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule } from "../../rule.js";
import { staleReplica } from "../stale-replica.js";
import { gates, onEachReplica } from "../subjects.js";

export const inboundStale = defineRule({
  id: "linkerd/inbound-stale",
  axis: "policy",
  stage: "control-plane",
  stream: "inbound",
  views: ["declared", "served"],
  explains: ["linkerd/proxy-policy-stale"],
  isOfTransit: true,
  page: {
    title: "A replica's inbound policy decides this call otherwise than Kubernetes",
    cause:
      "The call is evaluated against the policy that each replica streams for each sampled pod, and against the declared objects. In two samples they parted on the Server, the route, the rate limit or the outcome.",
    fix: "Delete that pod. Its proxies reconnect to another replica.",
  },
  subjects: onEachReplica(gates, ({ call }) => call.install),
  check({ of: gate, replica }, evidence) {
    const found = lasting((sample) => inboundDifferences(gate, replica, sample), evidence);
    if (found.length === 0) return [];
    const streamed = servedInbound(gate.view, replica, evidence).value;
    const turnsAway = streamed && worstDecision(gate.leg, gate.hops[0], streamed).decision.outcome !== "allowed";
    return [
      {
        ...staleReplica(replica, "inbound policy", "policy", found, evidence),
        effect: "fails",
        seenAs: turnsAway ? [...SEEN_AS.denied, ...SEEN_AS.noRoute, ...SEEN_AS.closed] : undefined,
        message: `Replica ${replica.metadata.name} serves an inbound policy for ${gate.leg.label} that differs from Kubernetes, so the servers that listen to it decide this call by old rules.`,
      },
    ];
  },
});
