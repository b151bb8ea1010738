import type { Evidence } from "../../../evidence/evidence.js";
import { configOf } from "../../../mesh/envoy/config.js";
import { traceCall } from "../../../mesh/envoy/trace/trace.js";
import { listenerFault } from "../../../mesh/istio/gateway/servers.js";
import { dumpOf, type Hop } from "../../../mesh/istio/hops.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { consequenceAt, fromStatus, passagesEnding } from "../gateway-subjects.js";
import { ownerOf, refuseDoubtful, seenFrom, theCall } from "../wording.js";

/** A change that was made a moment ago may not have reached the gateway yet. */
function stillRefuses({ pod, trace }: Hop, evidence: Evidence): boolean {
  return traceCall(trace.arrival, { config: configOf(dumpOf(pod, evidence.later())) }).ending !== undefined;
}

export const gatewayRefuses = defineRule({
  id: "istio/gateway-refuses",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["held"],
  explains: ["istio/endpoints-unreachable", "istio/endpoints-ejected"],
  page: {
    title: "The gateway does not take a call that its Gateway and route provide for",
    cause:
      "The gateway holds no listener, filter chain or route for the call, at two looks. It has rejected or not been sent its config, an EnvoyFilter has removed it, or istiod has left it out: it skips a port below 1024 on an unprivileged pod, and TCPRoutes and TLSRoutes unless its alpha Gateway API support is on. The finding above it, where there is one, says why.",
    fix: "Look for the Gateway's name in istiod's log.",
  },
  subjects: passagesEnding("routed"),
  check({ entry: { hop, call, unread }, server, route, rule }, evidence) {
    if (unread && !unread.front) throw unread.obstacle;
    const ending = hop?.trace.ending;
    // A caller's certificate that the server refuses is for the identity rules.
    if (!hop || !ending || ending.why === "handshake" || !stillRefuses(hop, evidence)) return [];
    const seenAs = seenFrom(hop, ending);
    refuseDoubtful(hop, seenAs);
    const declared = present(server && refOf(server.gateway, server.field), route && refOf(route, rule?.field));
    const isRouting = ending.status !== undefined;
    const [culprit = ownerOf(hop, evidence), ...alternatives] = isRouting ? declared.reverse() : declared;
    return [
      {
        culprit,
        alternatives,
        effect: "fails",
        stream: isRouting ? "rds" : "lds",
        seenAs,
        message: `The gateway does not hold what ${shortName(culprit)} declares for ${theCall(call)}, so ${consequenceAt(hop, ending)}.`,
        evidence: [fromProxies(hop.pods, ending.detail), ...fromStatus(server && listenerFault(server, "Programmed"))],
        help:
          isRouting && rule?.backends.length === 0
            ? "If that rule delegates, check that its delegate exists, is exported to it, and has a rule for this call."
            : "Look for its name in istiod's log, and check the EnvoyFilters for this gateway.",
      },
    ];
  },
});
