import type { Evidence } from "../../../evidence/evidence.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { strayOf } from "../../../mesh/istio/security/attachment.js";
import type { Denial } from "../../../mesh/istio/security/denial.js";
import { actionOf, admits, DRY_RUN, fitsOf, isDryRun } from "../../../mesh/istio/security/fit.js";
import { hasToken } from "../../../mesh/istio/security/jwt-rules.js";
import { annotationField, fullName, type ObjectRef, refOf, shortName } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { defineRule, type EvidenceLine } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { deniedCalls, refusalBy } from "../security-subjects.js";
import { mistakeIn } from "./mistakes.js";
import { type Nearest, nearestAllow } from "./nearest-allow.js";
import { whyNoToken } from "./token-absent.js";
import { callAt, comparison, fieldName, ownRuleAdvice } from "./wording.js";

type NoAllow = Extract<Denial, { by: "no-allow" }>;

interface Reason {
  culprit: ObjectRef;
  /** Completes "No ALLOW rule admits the call: ". */
  why: string;
  seen?: EvidenceLine[];
  help: string;
}

function failedField({ fit, misses }: Nearest, hop: Hop, evidence: Evidence): Reason {
  const name = shortName(refOf(fit.policy));
  const source = `nearest, ${name} ${fit.field}`;
  const seen = misses.map((each) => ({ source, detail: comparison(each) }));
  const [[miss], [unreadable]] = [misses, fit.unreadable];
  if (unreadable && !miss)
    return {
      culprit: refOf(fit.policy, unreadable.field),
      why: `${name} uses ${fieldName(unreadable)}, which needs HTTP, and on a TCP port such a rule is dropped whole`,
      help: ownRuleAdvice(hop.trace.stream.port),
    };
  if (!miss)
    return {
      culprit: refOf(fit.policy, fit.field),
      why: `the nearest is in ${name}`,
      help: "Compare that rule with the call.",
    };
  const why = `the nearest, in ${name}, fails on ${fieldName(miss)}`;
  const culprit = refOf(fit.policy, miss.field);
  if (miss.key.startsWith("request.auth.") && !hasToken(hop)) {
    const absence = whyNoToken(hop, evidence);
    return {
      culprit: absence.culprit ?? culprit,
      why: `${name} asks for a token`,
      seen: [...seen, fromProxies(hop.pods, absence.cause)],
      help: absence.help,
    };
  }
  const advice = miss.isNegated
    ? "take it off that list"
    : `add its ${miss.attribute.noun} there, or write a rule for it`;
  return { culprit, why, seen, help: mistakeIn(miss, hop) ?? `If this call should get in, ${advice}.` };
}

/** The policies that would admit the call, if only they were in force on this pod. */
function wouldAdmit({ policies }: NoAllow, hop: Hop, evidence: Evidence): (Reason & { isNear: boolean })[] {
  const admitting = [...policies.applied, ...policies.others].filter(
    (policy) => actionOf(policy) === "ALLOW" && fitsOf(policy, hop.trace.stream).some(admits),
  );
  const reasons = admitting.flatMap((policy) => {
    const name = shortName(refOf(policy));
    if (policies.applied.includes(policy) && isDryRun(policy)) {
      const help = "Remove the annotation: a dry run admits nothing.";
      return [
        {
          culprit: refOf(policy, annotationField(DRY_RUN)),
          why: `${name} would, but is a dry run`,
          help,
          isNear: true,
        },
      ];
    }
    const stray = strayOf(policy, hop.pod, evidence);
    return stray ? [{ ...stray, culprit: refOf(policy, stray.field), why: `${name} would, but ${stray.why}` }] : [];
  });
  return reasons.sort((a, b) => Number(b.isNear) - Number(a.isNear));
}

function allowsNothing({ allows, hidden }: NoAllow): Reason | undefined {
  const policy = allows.find(({ spec }) => !spec.rules?.length);
  const culprit = policy ? refOf(policy, "spec.rules") : hidden.find(({ matchesNothing }) => matchesNothing)?.ref;
  const help =
    "Add an ALLOW policy for this caller beside it. If it was meant to admit everyone, give it one empty rule: rules: [{}].";
  return (
    culprit && {
      culprit,
      why: `${fullName(culprit)} has no rules, which turns away every call that no other policy admits`,
      help,
    }
  );
}

/** A policy without rules is the usual way to deny by default, so it is named only where no rule was meant for the call. */
function reasonsFor(denial: NoAllow, hop: Hop, evidence: Evidence): Reason[] {
  const nearest = nearestAllow(denial.allows, hop);
  const failed = nearest && failedField(nearest, hop, evidence);
  const astray = wouldAdmit(denial, hop, evidence);
  const unread = denial.hidden.flatMap(({ ref, matchesNothing }) =>
    matchesNothing
      ? []
      : [
          {
            culprit: ref,
            why: `${fullName(ref)} applies here, and you may not read it`,
            help: "Add an ALLOW policy for this caller in your own namespace.",
          },
        ],
  );
  return present(
    nearest?.isMistaken ? failed : undefined,
    ...astray.filter(({ isNear }) => isNear),
    nearest?.isFar ? undefined : failed,
    ...astray,
    allowsNothing(denial),
    failed,
    ...unread,
  );
}

export const requestNotAllowed = defineRule({
  id: "istio/request-not-allowed",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  page: {
    title: "ALLOW policies apply, and no rule of theirs admits the call",
    cause:
      "Once one ALLOW policy applies to a workload, its proxy answers 403 or PermissionDenied to every call that no rule admits, and on a TCP port it closes the connection. The finding names the rule that comes nearest and the field that failed; a rule that names the caller, or has a usual mistake, counts as nearer. A policy that would admit the call but misses the pod is named before that, and a policy without rules last. For `svc/`, a denial that works as written is no finding.",
    fix: "If the call should get in, correct that field or add a rule for it.",
  },
  subjects: deniedCalls,
  check(hop, evidence) {
    const { denial } = hop;
    if (denial.by !== "no-allow") return [];
    const { outcome, common } = refusalBy(hop);
    const reasons = reasonsFor(denial, hop, evidence);
    const inForce = [...denial.allows.map((policy) => refOf(policy)), ...denial.hidden.map(({ ref }) => ref)];
    return reasons.slice(0, 1).map(({ culprit, why, seen = [], help }) => ({
      ...common,
      culprit,
      alternatives: [...reasons.map((each) => each.culprit), ...inForce],
      message: `No ALLOW rule admits ${callAt(hop, evidence)}, so ${outcome}: ${why}.`,
      evidence: [...seen, fromProxies(hop.pods, `no rule matches in ${listOf(unique(inForce.map(fullName)))}`)],
      help,
    }));
  },
});
