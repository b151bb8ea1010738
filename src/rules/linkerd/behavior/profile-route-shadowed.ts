import { withField } from "../../../mesh/kube/refs.js";
import { tuningOf } from "../../../mesh/linkerd/intent.js";
import {
  describeCondition,
  heldCondition,
  type Profile,
  type ProfileRoute,
  pathRegexes,
  routeMatches,
} from "../../../mesh/linkerd/profile.js";
import { samplePaths } from "../../../mesh/linkerd/sample-paths.js";
import { defineRule } from "../../rule.js";
import { profileRoutings } from "../subjects.js";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

type Sample = { method: string; path: string };

/** One at a time, since the first usually shows that a route can be reached. */
function* samplesOf(route: ProfileRoute, methods: readonly string[], request?: Sample): Generator<Sample> {
  if (request) yield request;
  for (const method of methods)
    for (const regex of [...pathRegexes(route), ".*"])
      for (const path of samplePaths(regex)) if (routeMatches(route, { method, path })) yield { method, path };
}

/** A narrow route before a broad one is how profiles are meant to be written, so only the reverse counts. */
function shadowOf(route: ProfileRoute, { routes }: Profile, request: Sample | undefined): ProfileRoute | undefined {
  const takerOf = (sample: Sample): ProfileRoute | undefined =>
    routes.slice(0, route.index).find((earlier) => routeMatches(earlier, sample));
  const shadow = (methods: readonly string[]): ProfileRoute | undefined => {
    let first: ProfileRoute | undefined;
    for (const sample of samplesOf(route, methods, request)) {
      const taker = takerOf(sample);
      if (!taker) return undefined;
      first ??= taker;
    }
    return first;
  };
  const always = shadow(METHODS);
  if (always || !request) return always;
  // POST /a before /a is a deliberate exception; GET /.* before /a is not.
  const forMethod = shadow([request.method]);
  return forMethod && [...samplesOf(forMethod, [request.method])].some((sample) => !routeMatches(route, sample))
    ? forMethod
    : undefined;
}

export const profileRouteShadowed = defineRule({
  id: "linkerd/profile-route-shadowed",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  explains: ["linkerd/timeout-exceeded"],
  page: {
    title: "An earlier route takes every call of a later one",
    cause:
      "In a profile the first match wins, however broad it is. The later route has another timeout or retry setting, and the earlier ones took this call and every sample path made from its regex.",
    fix: "Move the narrow route above the broad one.",
  },
  subjects: profileRoutings,
  check({ call: { request }, profile, source }) {
    const candidates = profile.routes
      .filter((route) => (request ? routeMatches(route, request) : heldCondition(route)))
      .slice(1);
    return candidates.flatMap((route) => {
      if (profile.routes.slice(0, route.index).every((earlier) => tuningOf(earlier) === tuningOf(route))) return [];
      const shadow = shadowOf(route, profile, request);
      if (!shadow || tuningOf(shadow) === tuningOf(route)) return [];
      return [
        {
          culprit: withField(source, `spec.routes[${route.index}]`),
          effect: "inert",
          exposesFailure: true,
          message: `Route "${shadow.name}" comes first and takes the calls of route "${route.name}", so they get ${tuningOf(shadow) ?? "no timeout or retries"} in place of ${tuningOf(route) ?? "none"}.`,
          evidence: [shadow, route].map(({ index, name, condition }) => ({
            source: `spec.routes[${index}]`,
            detail: `"${name}" matches ${describeCondition(condition)}`,
          })),
          help: `Move "${route.name}" above "${shadow.name}".`,
        },
      ];
    });
  },
});
