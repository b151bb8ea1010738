import { withField } from "../../../mesh/kube/refs.js";
import { describeTimeouts, type OutboundRule, routeLabel } from "../../../mesh/linkerd/outbound.js";
import { describeMatch, describeMatches, matchingRules } from "../../../mesh/linkerd/request-match.js";
import { compareRanks } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { theCall } from "../wording.js";

const behaviourOf = ({ backends, timeouts, retry, filters }: OutboundRule): string =>
  JSON.stringify([
    backends.map(({ authority, weight }) => [authority, weight]),
    describeTimeouts(timeouts),
    retry,
    filters,
  ]);

export const routeShadowed = defineRule({
  id: "linkerd/route-shadowed",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  explains: ["linkerd/timeout-exceeded"],
  page: {
    title: "An older route with the same match wins",
    cause:
      "The most specific match wins, and a tie goes to the oldest route, then to its first rule. Nothing is merged, and both routes say Accepted.",
    fix: "Merge the two, or make the newer one's match more specific.",
  },
  subjects: only(proxiedRoutings, ({ mode, opaque }) => mode === "policy" && !opaque),
  check({ call, policy, choices: [choice] }) {
    if (!call.request || !policy || !choice?.rule) return [];
    const hits = matchingRules(policy.routes, call.request, policy.protocol === "grpc");
    const winner = hits.find(({ rule }) => rule === choice.rule);
    const sameMatch = (rule: OutboundRule): boolean =>
      rule.matches.every((match) => winner?.rule.matches.map(describeMatch).includes(describeMatch(match)));
    return hits.flatMap(({ route, rule, rank }) => {
      if (
        !winner ||
        !route.source ||
        compareRanks(rank, winner.rank) !== 0 ||
        !sameMatch(rule) ||
        behaviourOf(rule) === behaviourOf(winner.rule)
      )
        return [];
      const loser = withField(route.source, `spec.rules[${route.rules.indexOf(rule)}]`);
      return [
        {
          // The hidden route is what someone is trying to put in force, so the one in its way is the object to edit.
          culprit: winner.route === route ? loser : (winner.route.source ?? loser),
          alternatives: [loser],
          effect: "inert",
          exposesFailure: true,
          message: `${choice.label} has the same match as ${routeLabel(route)}${winner.route === route ? "'s later rule" : ""} and comes first, so that never applies to ${theCall(call)}.`,
          evidence: [fromKubernetes(`both match ${listOf(describeMatches({ hosts: route.hosts, rules: [rule] }))}`)],
          help: "Merge them, or make one match more specific.",
        },
      ];
    });
  },
});
