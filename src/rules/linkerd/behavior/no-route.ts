import { optional } from "../../../evidence/attempt.js";
import { refOf, withField } from "../../../mesh/kube/refs.js";
import { podsInOldMode } from "../../../mesh/linkerd/modes.js";
import { routeLabel } from "../../../mesh/linkerd/outbound.js";
import { closestFirst, describeMatches } from "../../../mesh/linkerd/request-match.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { proxiedRoutings } from "../subjects.js";
import { answer, theCall } from "../wording.js";

export const noRoute = defineRule({
  id: "linkerd/no-route",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "No route on the Service matches the call",
    cause:
      "Attaching any HTTPRoute or GRPCRoute to a Service removes its default route. The caller's own proxy answers every other request with 404 or NotFound, and nothing reaches the server. It is a warning while every proxy of the caller still runs on a removed ServiceProfile.",
    fix: "Add a match for this call, or a last rule with no matches to catch the rest.",
  },
  subjects: only(proxiedRoutings, ({ refusal }) => refusal === "no-route"),
  check(routing, evidence) {
    const { call, policy, opaque, service } = routing;
    const spared = opaque ? [] : (optional(() => podsInOldMode(routing, evidence)) ?? []);
    const isLatent = spared.length > 0 && spared.length === call.caller.pods.length;
    const outcome = opaque
      ? "closes the connection"
      : `${isLatent ? "will answer" : "answers"} ${answer(call, "404", "NotFound")}`;
    const routes = (opaque ? policy?.connectionRoutes : policy?.routes) ?? [];
    const sources = closestFirst(routes, call.request).flatMap(({ source }) => source ?? []);
    const [closest] = sources;
    return [
      {
        culprit: closest ? withField(closest, opaque ? "spec.hostnames" : "spec.rules") : refOf(service),
        alternatives: sources.slice(0, 4),
        effect: isLatent ? "later" : "fails",
        seenAs: opaque ? ["reset"] : SEEN_AS.noRoute,
        message: `No route on ${call.label} matches ${theCall(call)}, so the caller's proxy ${outcome}${isLatent ? " once it restarts or pauses for 5s; until then it runs on a profile that has been removed" : ""}.`,
        evidence: routes
          .slice(0, 4)
          .map((route) => ({ source: routeLabel(route), detail: `matches only ${listOf(describeMatches(route))}` })),
        help: "Add a match for this call, or a rule with no matches for all the rest.",
      },
    ];
  },
});
