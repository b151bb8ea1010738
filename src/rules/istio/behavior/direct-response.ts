import type { Evidence } from "../../../evidence/evidence.js";
import { meshConfigRef } from "../../../mesh/istio/control-plane.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { isBlackHoled } from "../../../mesh/istio/hosts.js";
import { objectBehind } from "../../../mesh/istio/origin.js";
import { patchBehind } from "../../../mesh/istio/patches/behind.js";
import type { ObjectRef } from "../../../mesh/kube/refs.js";
import { capitalize } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { type EndedHop, hopsEnding } from "../subjects.js";
import { answers, ownerOf, refuseDoubtful, seenFrom, theCall } from "../wording.js";

function sourceOf(hop: EndedHop, evidence: Evidence): ObjectRef | undefined {
  const { why, place, setting = [] } = hop.ending;
  if (!place) return undefined;
  if (why !== "bad-request")
    return objectBehind(hop, place, evidence, why === "redirect-loop" ? ".redirect" : ".directResponse");
  const isOfPath = String(setting[0]).includes("path");
  return (
    patchBehind(hop, place, evidence) ?? (isOfPath ? meshConfigRef(hop.call.install, "pathNormalization") : undefined)
  );
}

export const directResponse = defineRule({
  id: "istio/direct-response",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["held"],
  page: {
    title: "The proxy answers the call with an error of its own",
    cause:
      "The route that matches has a direct response of 400 or above, redirects to the same URL, or the proxy rejects the request's path, headers or size. The call reaches no application. With no call named, a route that answers as it was written is no finding.",
    fix: "Remove that rule, or narrow its match.",
  },
  subjects: only(
    hopsEnding("direct-response", "redirect-loop", "bad-request"),
    (hop) =>
      hop.call.origin === "named" &&
      !isBlackHoled(hop) &&
      (hop.ending.why !== "direct-response" || (hop.ending.status ?? 0) >= 400),
  ),
  check(hop, evidence) {
    const { call, ending } = hop;
    const seenAs = seenFrom(hop, ending);
    refuseDoubtful(hop, seenAs);
    const isRefusal = ending.why === "bad-request";
    return [
      {
        culprit: sourceOf(hop, evidence) ?? ownerOf(hop, evidence),
        effect: "fails",
        seenAs,
        stream: isRefusal ? "lds" : "rds",
        message: `${capitalize(proxyName(hop))} ${answers(call, ending)} to ${theCall(call)} by itself.`,
        evidence: [fromProxies(hop.pods, ending.detail)],
        help: isRefusal
          ? "Change the request, or that setting."
          : "Remove the rule, or narrow it so that this call passes it by.",
      },
    ];
  },
});
