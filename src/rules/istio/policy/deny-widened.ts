import { flatMapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { opaquePorts } from "../../../mesh/istio/inventory/doors.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { judging } from "../object-subjects.js";
import { governed, type JudgedRule, judgedPolicyRules, memberLabel, serviceBehind } from "../policy-object-subjects.js";
import { deniedHops, refusalBy } from "../security-subjects.js";
import { comparison, fieldName } from "./wording.js";

const NAME_PORTS =
  "Add ports to the rule's operation, with the container's HTTP ports. If this port does speak HTTP, declare that in its Service.";

function ofRule(subject: JudgedRule, evidence: Evidence): Draft[] {
  const { object, rule } = subject;
  if (rule.httpOnly.length === 0) return [];
  const hits = flatMapTogether(governed(subject, evidence), (member) =>
    opaquePorts(member, evidence)
      .filter(rule.reaches)
      .map((port) => ({ member, port })),
  );
  const [first] = hits;
  if (!first) return [];
  const dropped = listOf(unique(rule.httpOnly.map(fieldName)));
  const rest = rule.fields.length > rule.httpOnly.length ? "all that the rest of it matches" : "every connection";
  const places = unique(hits.map(({ member, port }) => `port ${port} of ${memberLabel(member, evidence)}`));
  return [
    {
      culprit: refOf(object, rule.field),
      effect: "inert",
      about: serviceBehind(first.member, first.port, evidence),
      message: `Port ${first.port} is not read as HTTP, so the DENY rule of ${shortName(refOf(object))} loses ${dropped} there, and denies ${rest}.`,
      evidence: [fromKubernetes(`Services declare as TCP ${listOf(places)}`)],
      help: NAME_PORTS,
    },
  ];
}

export const denyWidened = defineRule({
  id: "istio/deny-widened",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  page: {
    title: "A DENY rule for HTTP calls denies all connections to a TCP port",
    cause:
      "Where a port is not read as HTTP, istiod drops a DENY rule's methods, paths, hosts, headers and token fields, and keeps the rest. A rule that has only such fields then matches every connection. For `svc/` it is a warning. From the objects alone, it is a warning too, for ports that a Service declares as TCP or TLS.",
    fix: "Add `ports` to the rule, with the container's HTTP ports.",
  },
  subjects: deniedHops,
  check(hop) {
    const { denial, call, pods, trace } = hop;
    if (denial.by !== "deny" || !denial.fit?.unreadable.length) return [];
    const { held, fit } = denial;
    const { outcome, common } = refusalBy(hop);
    const dropped = listOf(unique(fit.unreadable.map(fieldName)));
    const rest = fit.conditions.length > 0 ? "what is left of it matches" : "it then matches every connection";
    return [
      {
        ...common,
        effect: call.origin === "named" ? "fails" : "inert",
        culprit: held.ref,
        message: `Port ${trace.stream.port} is not read as HTTP, so the DENY rule of ${shortName(held.ref)} loses ${dropped} there; ${rest}, and ${outcome}.`,
        evidence: [
          ...fit.conditions.map((each) => ({ source: fit.field, detail: comparison(each) })),
          fromProxies(pods, `DENY policy ${held.name} matches on the TCP filter chain`),
        ],
        help: NAME_PORTS,
      },
    ];
  },
  alone: judging(judgedPolicyRules("DENY"), ofRule),
});
