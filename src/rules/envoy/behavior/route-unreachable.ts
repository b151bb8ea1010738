import type { Route } from "../../../evidence/envoy/messages.js";
import { shadowedRoutes } from "../../../mesh/envoy/validate/route-shadows.js";
import { defineConfigRule } from "../config-rule.js";
import { quoted } from "../wording.js";

function describe({ match = {} }: Route = {}): string {
  const text = match.prefix ?? match.path ?? match.path_separated_prefix ?? match.safe_regex?.regex;
  return text === undefined ? "an earlier route" : `the earlier route for ${quoted(text)}`;
}

export const routeUnreachable = defineConfigRule({
  id: "envoy/route-unreachable",
  axis: "behavior",
  stage: "route",
  page: {
    title: "No request can take a route",
    cause:
      "Envoy takes the first route that matches, and not the most specific. A route is dead when an earlier one matches all of its requests, or when its path could never be a request's.",
    fix: "Move the more specific route first, or remove it.",
  },
  watch: (scan) => ({
    "envoy.config.route.v3.VirtualHost": ({ routes = [] }, path) => {
      for (const [index, winner] of shadowedRoutes(routes))
        scan.report(
          "inert",
          [...path, "routes", index, "match"],
          `No request takes this route: ${describe(routes[winner])} matches all that it does.`,
          "Move it before that route, or remove it. The first match wins.",
          { clashesWith: { resource: scan.resource, path: [...path, "routes", winner, "match"] } },
        );
    },
    "envoy.config.route.v3.RouteMatch": (match, path) => {
      const field = match.path === undefined ? "prefix" : "path";
      const dead = (why: string, help: string): void =>
        scan.report("inert", [...path, field], `No request takes this route: ${why}.`, help);
      if (/^[^/*]/.test(match[field] ?? "")) dead("a request's path starts with a slash", `Start ${field} with /.`);
      else if (match.path?.includes("?"))
        dead("path is compared without the query", "Match the query with query_parameters.");
    },
  }),
});
