import type { Evidence } from "../../../evidence/evidence.js";
import { denialAt } from "../../../mesh/istio/security/denial.js";
import { refusalAt } from "../../../mesh/istio/security/jwt-rules.js";
import { capitalize } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { whyPlaintext } from "../plaintext.js";
import { endingLasts, refusalBy, restsOnStandIn } from "../security-subjects.js";
import { type EndedHop, hopsEnding } from "../subjects.js";
import { ownerOf } from "../wording.js";

function isLeftOver(hop: EndedHop, evidence: Evidence): boolean {
  if (hop.ending.why === "unauthenticated") {
    const { declared, patch, hiddenIn } = refusalAt(hop, evidence) ?? {};
    return !declared && !patch && !hiddenIn;
  }
  const { by } = denialAt(hop, evidence);
  return by === "leftover" || (by === "no-identity" && !(hop.link && whyPlaintext(hop.link, hop.pod, evidence)));
}

export const policyStale = defineRule({
  id: "istio/policy-stale",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  isOfTransit: true,
  page: {
    title: "The proxy turns the call away, and no declared policy does",
    cause:
      "The proxy's filters deny the call in two samples, though the policies that are declared now would let it in. It has not taken up a change, usually because it rejects its listeners or has lost istiod; this then nests under that finding.",
    fix: "Mend whatever keeps the proxy from its config.",
  },
  subjects: only(hopsEnding("denied", "unauthenticated"), (hop) => hop.call.origin === "named" && !restsOnStandIn(hop)),
  check(hop, evidence) {
    if (!isLeftOver(hop, evidence) || !endingLasts(hop, evidence)) return [];
    const { outcome, common } = refusalBy(hop);
    return [
      {
        ...common,
        culprit: ownerOf(hop, evidence),
        message: `${capitalize(outcome)} under config that no policy which you can read accounts for.`,
        evidence: [fromProxies(hop.pods, hop.ending.detail)],
        help: "Find out with meshdx xds status why the proxy is behind, before you restart it.",
      },
    ];
  },
});
