import { withField } from "../../../mesh/kube/refs.js";
import { tuningOf } from "../../../mesh/linkerd/intent.js";
import { compilePathRegex, describeCondition, pathRegexes, routeMatches } from "../../../mesh/linkerd/profile.js";
import type { HttpRequest } from "../../../mesh/linkerd/request-match.js";
import { defineRule } from "../../rule.js";
import { profileRoutings } from "../subjects.js";

function misfire(
  pathRegex: string,
  { path, query }: HttpRequest,
  isTaken: boolean,
): { what: string; help: string } | undefined {
  const pattern = pathRegex.trim();
  const [held, grouped] = [compilePathRegex(pattern), compilePathRegex(`(?:${pattern})`)];
  if (!held.valid || !grouped.valid) return undefined;
  if (isTaken && held.regex.test(path) && !grouped.regex.test(path)) {
    return {
      what: `is anchored without grouping, as ^${pattern}$, so it also takes ${path}`,
      help: `Write (${pattern}).`,
    };
  }
  const search = query.map((pair) => pair.join("=")).join("&");
  if (isTaken || search === "" || held.regex.test(path) || !held.regex.test(`${path}?${search}`)) return undefined;
  return {
    what: "expects the query, which the proxy does not show it, so it never matches",
    help: "Match the path alone.",
  };
}

export const profileRegexMisfires = defineRule({
  id: "linkerd/profile-regex-misfires",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  explains: ["linkerd/timeout-exceeded", "linkerd/profile-route-shadowed"],
  page: {
    title: "A route's pathRegex does not match what it seems to",
    cause:
      "The proxy adds `^` and `$` without grouping, so `/a|/b` also matches `/abc` and `/x/b`. And it matches the path without its query, so a regex that needs the query never matches.",
    fix: "Put an alternation in parentheses, and leave the query out.",
  },
  subjects: profileRoutings,
  check({ call: { request }, profile, source }) {
    if (!request) return [];
    const matching = profile.routes.filter((route) => routeMatches(route, request));
    const reached = profile.routes.slice(0, (matching[0]?.index ?? profile.routes.length) + 1);
    return reached.flatMap((route) => {
      const isTaken = route === matching[0];
      if (!(isTaken ? matching : [route]).some(tuningOf)) return [];
      return pathRegexes(route).flatMap((pathRegex) => {
        const found = misfire(pathRegex, request, isTaken);
        if (!found) return [];
        return [
          {
            culprit: withField(source, `spec.routes[${route.index}].condition`),
            effect: "inert",
            exposesFailure: true,
            message: `The regex of route "${route.name}" ${found.what}.`,
            evidence: [
              {
                source: "ServiceProfile",
                detail: `the route is ${describeCondition(route.condition)}, with ${tuningOf(route) ?? "no timeout or retries"}`,
              },
            ],
            help: found.help,
          },
        ];
      });
    });
  },
});
