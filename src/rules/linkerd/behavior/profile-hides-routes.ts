import { policyIntents } from "../../../mesh/linkerd/intent.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { profileRoutings } from "../subjects.js";
import { intentList, theCall } from "../wording.js";

export const profileHidesRoutes = defineRule({
  id: "linkerd/profile-hides-routes",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  page: {
    title: "A ServiceProfile hides routes or annotations",
    cause:
      "A profile with any usable route or override wins outright, even for calls that match none of its routes. The proxy then ignores HTTPRoutes, GRPCRoutes, and retry, timeout and circuit breaker annotations, though the outbound API still serves them.",
    fix: "Delete the profile and restart busy callers, or move the hidden config into the profile.",
  },
  subjects: only(profileRoutings, ({ mode }) => mode === "profile"),
  check({ call, service, source, profile }, evidence) {
    const hidden = policyIntents(call, service, evidence);
    if (hidden.length === 0) return [];
    return [
      {
        culprit: source,
        alternatives: hidden.map(({ ref }) => ref),
        effect: "inert",
        exposesFailure: true,
        message: `This profile wins over every route and annotation, so ${theCall(call)} goes without ${intentList(hidden)}.`,
        evidence: [
          {
            source: "ServiceProfile",
            detail: `it has ${plural(profile.routes.length, "route")} and ${plural(profile.overrides.length, "override")}; one of either is enough`,
          },
        ],
        help: "Delete the profile, then restart callers under steady traffic; or move that config into it.",
      },
    ];
  },
});
