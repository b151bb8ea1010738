import { withField } from "../../../mesh/kube/refs.js";
import { tuningOf } from "../../../mesh/linkerd/intent.js";
import { holds, leavesOf, type ProfileRoute, passes, type RequestTest } from "../../../mesh/linkerd/profile.js";
import type { HttpRequest } from "../../../mesh/linkerd/request-match.js";
import type { Flaw } from "../../../mesh/linkerd/route-objects.js";
import { isSlipFor } from "../../../support/nearest.js";
import { capitalize } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { profileRoutings, routesOnPath } from "../subjects.js";
import { theCall } from "../wording.js";

const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "CONNECT", "TRACE"];

function mistypedMethod(route: ProfileRoute, request: HttpRequest | undefined): (Flaw & { help: string }) | undefined {
  const meantBy = (test: RequestTest): string | undefined =>
    "method" in test ? METHODS.find((method) => isSlipFor(test.method, method, METHODS)) : undefined;
  const slip = leavesOf(route.condition).find(meantBy);
  const mended = (test: RequestTest): RequestTest => (test === slip ? { method: meantBy(test) ?? "" } : test);
  if (
    !slip ||
    !("method" in slip) ||
    !tuningOf(route) ||
    (request && !holds(route.condition, (test) => passes(mended(test), request)))
  )
    return undefined;
  return {
    field: "condition",
    why: `no request has the method ${slip.method}`,
    help: `The closest is ${meantBy(slip)}.`,
  };
}

export const profileValueInvalid = defineRule({
  id: "linkerd/profile-value-invalid",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "A profile's route has a mistyped method, or a negative timeout",
    cause:
      "sp-validator admits both. A route whose method no client sends never matches, and the proxy discards a negative timeout.",
    fix: "Correct the value.",
  },
  subjects: profileRoutings,
  check(routing) {
    const { call, profile, source } = routing;
    const taken = routesOnPath(routing);
    return profile.routes.flatMap((route) => {
      const isNegative = taken.includes(route) && (route.timeoutMs ?? 0) < 0;
      const flaw = isNegative
        ? { field: "timeout", why: "the proxy discards a negative timeout", help: "Remove the sign." }
        : mistypedMethod(route, call.request);
      if (!flaw) return [];
      return [
        {
          culprit: withField(source, `spec.routes[${route.index}].${flaw.field}`),
          effect: "inert",
          exposesFailure: true,
          message: `${capitalize(theCall(call))} goes without the ${isNegative ? "timeout" : tuningOf(route)} of route "${route.name}".`,
          evidence: [{ source: "ServiceProfile", detail: flaw.why }],
          help: flaw.help,
        },
      ];
    });
  },
});
