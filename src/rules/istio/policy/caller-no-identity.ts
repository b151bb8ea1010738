import { shortName } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies, present } from "../../wording.js";
import { whyPlaintext } from "../plaintext.js";
import { deniedCalls, refusalBy } from "../security-subjects.js";

export const callerNoIdentity = defineRule({
  id: "istio/caller-no-identity",
  axis: "policy",
  stage: "caller",
  stream: "lds",
  views: ["declared", "held"],
  explains: ["istio/caller-unmeshed"],
  page: {
    title: "The policy would admit the caller, but the call carries no identity",
    cause:
      "Principals, namespaces and service accounts are read from the caller's mTLS certificate. A plaintext call has none, so no ALLOW rule on them matches, and a DENY rule on their `not` forms does. The finding names whatever makes the call plaintext: a caller without a sidecar, an excluded port, a DestinationRule or a PeerAuthentication.",
    fix: "Let the call use mTLS. The policy is right as it is.",
  },
  subjects: deniedCalls,
  check(hop, evidence) {
    const { denial, link, pods } = hop;
    const why = denial.by === "no-identity" && link && whyPlaintext(link, hop.pod, evidence);
    if (!why) return [];
    const { outcome, common } = refusalBy(hop);
    const policy = denial.held ? shortName(denial.held.ref) : "the policy";
    return [
      {
        ...common,
        culprit: why.culprit,
        alternatives: present(denial.held?.ref),
        message: `${why.cause}, so the call has no identity and ${outcome}.`,
        evidence: present(
          why.seen === undefined ? undefined : fromKubernetes(why.seen),
          fromProxies(pods, `${policy} would not refuse it as ${denial.principal}`),
        ),
        help: why.help,
      },
    ];
  },
});
