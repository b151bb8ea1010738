import type { Evidence } from "../../evidence/evidence.js";
import type { AuthorizationPolicy } from "../../evidence/istio/objects.js";
import { AUTHORIZATION_POLICIES } from "../../evidence/istio/resources.js";
import { namespaceOf } from "../../mesh/istio/declared.js";
import { doorsOf } from "../../mesh/istio/inventory/doors.js";
import type { Member } from "../../mesh/istio/inventory/members.js";
import { governedBy, type PolicyRule, policyRulesOf } from "../../mesh/istio/inventory/policy-rules.js";
import { attachedTo, type Policy } from "../../mesh/istio/security/attachment.js";
import { actionOf, isDryRun } from "../../mesh/istio/security/fit.js";
import { refOf } from "../../mesh/kube/refs.js";
import type { ServiceName } from "../../mesh/kube/services.js";
import { topOwner, workloadLabel } from "../../mesh/kube/workloads.js";
import { expand, only, type Shelf, type Subjects } from "../rule.js";
import { type Judged, judged } from "./object-subjects.js";
import { rangeOf } from "./stray-selector.js";

// Subjects and parts of findings for security policies, with no call.

export const judgedPolicies = only(judged(AUTHORIZATION_POLICIES), ({ object }) => !isDryRun(object));

export type JudgedRule = Judged<AuthorizationPolicy> & { rule: PolicyRule };

/** The rules of the policies with one of these actions. */
export function judgedPolicyRules(...actions: string[]): Subjects<JudgedRule, Shelf> {
  return expand(judgedPolicies, (subject) =>
    actions.includes(actionOf(subject.object))
      ? policyRulesOf(subject.object).map((rule) => ({ ...subject, rule }))
      : [],
  );
}

export const governed = (subject: Judged<Policy>, evidence: Evidence): Member[] =>
  governedBy(subject.object, rangeOf(subject, evidence), evidence);

export const memberLabel = (member: Member, evidence: Evidence): string =>
  workloadLabel(member.pod ? topOwner(member.pod, evidence) : refOf(member));

export function serviceBehind(member: Member, port: number | undefined, evidence: Evidence): ServiceName | undefined {
  const { namespace, name } = doorsOf(member, evidence).find(({ target }) => target === port)?.service.metadata ?? {};
  return namespace && name ? { namespace, name } : undefined;
}

/** An ALLOW rule that admits nothing fails every call where no other rule stands beside it. */
export function isOnlyAllow({ object, vantage }: JudgedRule, member: Member, evidence: Evidence): boolean {
  if (actionOf(object) !== "ALLOW" || object.spec.rules?.length !== 1) return false;
  const asker = { install: vantage.install, caller: { namespace: namespaceOf(object) } };
  const { applied, hidden } = attachedTo(AUTHORIZATION_POLICIES, member, asker, evidence);
  const admitting = applied.filter(
    (policy) => actionOf(policy) === "ALLOW" && policy.spec.rules?.length && !isDryRun(policy),
  );
  return hidden.length === 0 && admitting.length === 1;
}
