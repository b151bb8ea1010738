import { hasToken } from "../../../mesh/istio/security/jwt-rules.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { deniedCalls, refusalBy } from "../security-subjects.js";
import { whyNoToken } from "./token-absent.js";
import { callAt, comparison } from "./wording.js";

export const requestDenied = defineRule({
  id: "istio/request-denied",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  page: {
    title: "A DENY rule matches the call",
    cause:
      "DENY policies are checked before ALLOW policies, and one matching rule is enough for a 403, a PermissionDenied or a closed connection. Those of the root namespace apply to the whole mesh. A dry run denies nothing. An RBAC filter that an EnvoyFilter added is reported as that patch. For `svc/`, a denial that works as written is no finding.",
    fix: "If the call should get in, narrow that rule. No ALLOW policy can override it.",
  },
  subjects: deniedCalls,
  check(hop, evidence) {
    const { denial, pods, ending } = hop;
    if (denial.by !== "patch" && (denial.by !== "deny" || denial.fit?.unreadable.length)) return [];
    const { outcome, common } = refusalBy(hop);
    if (denial.by === "patch")
      return [
        {
          ...common,
          culprit: denial.ref,
          message: `An RBAC filter from ${shortName(denial.ref)} denies ${callAt(hop, evidence)}, so ${outcome}.`,
          evidence: [fromProxies(pods, ending.detail)],
          help: "If this call should get in, change that filter's rules. No AuthorizationPolicy overrides it.",
        },
      ];
    const { held, fit } = denial;
    const matched = fit?.conditions.map(comparison) ?? [`you may not read namespace ${held.ref.namespace}`];
    const wantsToken = fit?.conditions.some(
      ({ key, actual }) => key.startsWith("request.auth.") && actual?.length === 0,
    );
    const absence = wantsToken && !hasToken(hop) ? whyNoToken(hop, evidence) : undefined;
    return [
      {
        ...common,
        culprit: absence?.culprit ?? held.ref,
        alternatives: [held.ref],
        message: `${shortName(held.ref)} denies ${callAt(hop, evidence)}, so ${outcome}.`,
        evidence: [
          ...(matched.length > 0 ? matched : ["it has no conditions, so it matches every call"]).map((detail) => ({
            source: held.ref.field,
            detail,
          })),
          fromProxies(pods, `DENY policy ${held.name} matches`),
          ...(absence ? [fromProxies(pods, absence.cause)] : []),
        ],
        help: absence?.help ?? "If this call should get in, narrow the rule: no ALLOW policy overrides a DENY.",
      },
    ];
  },
});
