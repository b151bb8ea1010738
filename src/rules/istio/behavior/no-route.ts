import type { Evidence } from "../../../evidence/evidence.js";
import { within } from "../../../mesh/envoy/trace/types.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { objectBehind, routeOriginOf } from "../../../mesh/istio/origin.js";
import { patchBehind } from "../../../mesh/istio/patches/behind.js";
import { type ObjectRef, shortName, withField } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { hopsEnding } from "../subjects.js";
import { answers, describeMatch, ownerOf, refuseDoubtful, seenFrom, theCall } from "../wording.js";

/** A patch that wrote a condition of one of the host's routes. */
function patchOfMatches(hop: Hop, evidence: Evidence): ObjectRef | undefined {
  const { host } = hop.trace;
  const conditions = (host?.value.routes ?? []).flatMap(({ match = {} }, index) =>
    Object.keys(match).flatMap((key) => (host ? [within(host, undefined, "routes", index, "match", key)] : [])),
  );
  return conditions.map((place) => patchBehind(hop, place, evidence)).find(Boolean);
}

export const noRoute = defineRule({
  id: "istio/no-route",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["held"],
  page: {
    title: "No route of the host's VirtualService matches the request",
    cause:
      "A VirtualService replaces a Service's default route, so a request that none of its rules match gets 404 NR. Paths are case-sensitive, and a regex has to match the whole path.",
    fix: "Add a rule for the request, or a last rule with no match.",
  },
  subjects: only(hopsEnding("no-route", "no-host"), ({ role }) => role !== "gateway"),
  check(hop, evidence) {
    const { call, trace, ending } = hop;
    const seenAs = seenFrom(hop, ending);
    refuseDoubtful(hop, seenAs);
    const routes = trace.host?.value.routes ?? [];
    const origin = routes.map((route) => routeOriginOf(hop, evidence, route)?.ref).find(Boolean);
    const whole = origin && withField(origin, origin.field?.replace(/\[\d+\]$/, "") ?? "");
    const patch = patchOfMatches(hop, evidence);
    return [
      {
        alternatives: present(whole),
        culprit:
          patch ?? whole ?? (ending.place && objectBehind(hop, ending.place, evidence)) ?? ownerOf(hop, evidence),
        effect: "fails",
        seenAs,
        message: `No route${origin ? ` of ${shortName(origin)}` : ""} matches ${theCall(call)}, so ${proxyName(hop)} ${answers(call, ending)}.`,
        evidence: [
          fromProxies(
            hop.pods,
            routes.length > 0
              ? `the routes of ${trace.host?.value.name} match ${listOf(routes.map(describeMatch), 6)}`
              : ending.detail,
          ),
        ],
        help: "Add a rule that matches it, or a last one with no match.",
      },
    ];
  },
});
