import { withField } from "../../../mesh/kube/refs.js";
import { tuningOf } from "../../../mesh/linkerd/intent.js";
import {
  compilePathRegex,
  describeCondition,
  heldCondition,
  holds,
  type ProfileRoute,
  passes,
  pathRegexes,
  routeMatches,
} from "../../../mesh/linkerd/profile.js";
import { literalPrefix } from "../../../mesh/linkerd/sample-paths.js";
import { defineRule } from "../../rule.js";
import { type ProfileRouting, profileRoutings } from "../subjects.js";

/** Whether the broken route was written for this call, or as the proxy holds it, changes this call. */
function bearsOn(route: ProfileRoute, pathRegex: string, { call: { request }, profile }: ProfileRouting): boolean {
  if (!request) return true;
  const [taken, ...passedOver] = profile.routes.filter((each) => routeMatches(each, request));
  if (taken && taken.index < route.index) return false;
  if (taken === route && [route, ...passedOver].some(tuningOf)) return true;
  return holds(route.condition, (test) =>
    "pathRegex" in test && test.pathRegex === pathRegex
      ? request.path.startsWith(literalPrefix(pathRegex))
      : passes(test, request),
  );
}

export const profileRegexInvalid = defineRule({
  id: "linkerd/profile-regex-invalid",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  explains: ["linkerd/timeout-exceeded", "linkerd/profile-route-shadowed"],
  page: {
    title: "The proxy discards a route's pathRegex",
    cause:
      "sp-validator does not compile regexes, and the proxy's Rust engine has no look-around or backreferences and takes `{id}` for a bad repetition. It drops the regex without a word. Alone, that removes the route; beside a `method`, the route then takes every path with that method.",
    fix: "Rewrite the regex. A path parameter is `[^/]*`.",
  },
  subjects: profileRoutings,
  check(routing) {
    const { profile, source } = routing;
    return profile.routes.flatMap((route) =>
      pathRegexes(route).flatMap((pathRegex) => {
        const compiled = compilePathRegex(pathRegex);
        if (compiled.valid || !bearsOn(route, pathRegex, routing)) return [];
        const held = heldCondition(route);
        const tuning = tuningOf(route);
        const outcome = held
          ? `matches ${describeCondition(held)} on any path${tuning ? `, and all of those get its ${tuning}` : ""}`
          : `is dropped${tuning ? `, and its ${tuning} with it` : ""}`;
        return [
          {
            culprit: withField(source, `spec.routes[${route.index}].condition`),
            effect: "rejected",
            exposesFailure: true,
            message: `The proxy cannot compile ${pathRegex}, so route "${route.name}" ${outcome}.`,
            evidence: [{ source: "regex", detail: compiled.reason }],
            help: "Rewrite it in the syntax of Rust's regex crate.",
          },
        ];
      }),
    );
  },
});
