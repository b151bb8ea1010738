import { refOf } from "../../../mesh/kube/refs.js";
import { worstDecision } from "../../../mesh/linkerd/gates.js";
import { serverPolicy, serversOn } from "../../../mesh/linkerd/inbound-declared.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { policyFault, REFUSAL_SYMPTOMS } from "../refusal.js";
import { gates } from "../subjects.js";

export const serverShadowed = defineRule({
  id: "linkerd/server-shadowed",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  explains: [...REFUSAL_SYMPTOMS, "linkerd/caller-no-identity"],
  page: {
    title: "Two Servers select one port, and the older wins",
    cause:
      "Since 2.18 the validator admits overlapping Servers. They have no status, so nothing shows that the newer one, with all its routes and authorizations, is ignored. For a named call this is reported where the two would decide it differently.",
    fix: "Delete the one that is not wanted, or narrow its selector.",
  },
  subjects: gates,
  check(gate, evidence) {
    const {
      view,
      leg,
      hops: [hop],
      decision,
      call,
    } = gate;
    const [winner, ...losers] = serversOn(view, evidence);
    if (!winner) return [];
    return losers.flatMap((loser) => {
      const { outcome } = worstDecision(leg, hop, serverPolicy(view, loser, evidence)).decision;
      if (call.origin !== "survey" && (outcome === "allowed") === (decision.outcome === "allowed")) return [];
      return [
        {
          culprit: refOf(winner),
          alternatives: [refOf(loser)],
          ...policyFault(
            gate,
            `Server ${winner.metadata.name} is older than Server ${loser.metadata.name} and wins port ${view.port}`,
            evidence,
          ),
          evidence: [
            fromKubernetes(
              `both select that port; under ${loser.metadata.name} this caller would be ${outcome === "allowed" ? "allowed" : "turned away"}`,
            ),
          ],
          help: "Delete the Server that is not wanted, or narrow its selector.",
        },
      ];
    });
  },
});
