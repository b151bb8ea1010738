import { admitsAddress, admitsIdentity, authorizationLabel, policyLabel } from "../../../mesh/linkerd/inbound.js";
import { podIdentity, shortIdentity } from "../../../mesh/linkerd/install.js";
import { defineRule } from "../../rule.js";
import { present } from "../../wording.js";
import { policyFault } from "../refusal.js";
import { refusedGates } from "../subjects.js";
import { unproxiedCaller } from "../unproxied-caller.js";

export const callerNoIdentity = defineRule({
  id: "linkerd/caller-no-identity",
  axis: "policy",
  stage: "caller",
  stream: "inbound",
  views: ["declared"],
  explains: ["linkerd/request-denied"],
  page: {
    title: "The policy needs an identity, and the caller has none",
    cause:
      "An identity comes from the caller's proxy, not from its ServiceAccount. A pod without a proxy, or one that skips this port, arrives in plaintext and matches no MeshTLSAuthentication.",
    fix: "Inject the caller and restart it, or admit its network with a NetworkAuthentication.",
  },
  subjects: refusedGates,
  check(gate, evidence) {
    const { call, client, decision, policy } = gate;
    const unproxied = unproxiedCaller(call, evidence);
    const [pod] = call.caller.pods;
    const needingIdentity = decision.candidates.filter((candidate) => admitsAddress(candidate, client));
    if (!unproxied || !pod || needingIdentity.length === 0) return [];
    const identity = podIdentity(call.install, pod);
    const wouldAdmit = needingIdentity.find((candidate) => admitsIdentity(candidate, { ...client, identity }));
    const { why, evidence: seen, ...draft } = unproxied;
    const verdict = wouldAdmit
      ? `${authorizationLabel(wouldAdmit)} would admit it`
      : "it must also be added to an authorization";
    return [
      {
        ...draft,
        ...policyFault(gate, `${why}: it has no identity, which ${policyLabel(policy)} requires`, evidence),
        alternatives: present(wouldAdmit?.source, policy.server),
        evidence: [
          ...seen,
          { source: policyLabel(policy), detail: `as ${shortIdentity(call.install, identity)}, ${verdict}` },
        ],
      },
    ];
  },
});
