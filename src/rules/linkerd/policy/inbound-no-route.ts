import { withField } from "../../../mesh/kube/refs.js";
import { policyLabel } from "../../../mesh/linkerd/inbound.js";
import { routeLabel } from "../../../mesh/linkerd/outbound.js";
import { closestFirst, describeMatches } from "../../../mesh/linkerd/request-match.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { refusal } from "../refusal.js";
import { gates } from "../subjects.js";
import { theCall } from "../wording.js";

export const inboundNoRoute = defineRule({
  id: "linkerd/inbound-no-route",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  page: {
    title: "No route on the Server matches the call",
    cause:
      "Attaching any route to a Server removes its default route. The server's proxy answers every other request with 404 or NotFound, before it looks at any authorization. A Server with `proxyProtocol: gRPC` matches only gRPC calls, and one with `TLS` has no route for HTTP at all.",
    fix: "Add a match for this call, and authorize it.",
  },
  subjects: only(gates, ({ decision }) => decision.outcome === "no-route"),
  check(gate, evidence) {
    const { call, policy } = gate;
    if (!policy.server) return [];
    const { outcome, evidence: seen, ...common } = refusal(gate, evidence);
    const sources = closestFirst(policy.routes, call.request).flatMap(({ source }) => source ?? []);
    const closest = policy.protocol === "grpc" && call.protocol !== "grpc" ? undefined : sources[0];
    return [
      {
        ...common,
        culprit: closest ? withField(closest, "spec.rules") : withField(policy.server, "spec.proxyProtocol"),
        alternatives: [...sources.slice(0, 3), policy.server],
        message: `No route on ${policyLabel(policy)} matches ${theCall(call)}, so ${outcome}.`,
        evidence: [
          ...policy.routes
            .slice(0, 4)
            .map((route) => ({ source: routeLabel(route), detail: `matches only ${listOf(describeMatches(route))}` })),
          ...seen,
        ],
        help: closest
          ? "Add a match for this call, or a route with no matches for all the rest."
          : `The Server says ${policy.protocol === "tls" ? "TLS" : "gRPC"} and this call is not: correct its proxyProtocol.`,
      },
    ];
  },
});
