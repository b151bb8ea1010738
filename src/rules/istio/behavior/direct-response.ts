import { meshConfigRef } from "../../../mesh/istio/control-plane.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { isBlackHoled } from "../../../mesh/istio/hosts.js";
import { objectBehind } from "../../../mesh/istio/origin.js";
import { capitalize } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { hopsEnding } from "../subjects.js";
import { answers, ownerOf, refuseDoubtful, seenFrom, theCall } from "../wording.js";

export const directResponse = defineRule({
  id: "istio/direct-response",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["held"],
  page: {
    title: "The proxy answers the call with an error of its own",
    cause:
      "The route that matches has a direct response of 400 or above, or the proxy rejects the request's path. The call reaches no application. With no call named, a route that answers as it was written is no finding.",
    fix: "Remove that rule, or narrow its match.",
  },
  subjects: only(
    hopsEnding("direct-response", "bad-request"),
    (hop) => hop.call.origin === "named" && (hop.ending.status ?? 0) >= 400 && !isBlackHoled(hop),
  ),
  check(hop, evidence) {
    const { call, ending } = hop;
    const seenAs = seenFrom(hop, ending);
    refuseDoubtful(hop, seenAs);
    const source = ending.place && objectBehind(hop, ending.place, evidence, ".directResponse");
    return [
      {
        culprit:
          source ??
          (ending.why === "bad-request" ? meshConfigRef(call.install, "pathNormalization") : ownerOf(hop, evidence)),
        effect: "fails",
        seenAs,
        message: `${capitalize(proxyName(hop))} ${answers(call, ending)} to ${theCall(call)} by itself.`,
        evidence: [fromProxies(hop.pods, ending.detail)],
        help: "Remove the rule, or narrow it so that this call passes it by.",
      },
    ];
  },
});
