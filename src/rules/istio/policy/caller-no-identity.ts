import { mapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule } from "../../../evidence/istio/objects.js";
import { AUTHORIZATION_POLICIES } from "../../../evidence/istio/resources.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { INJECT, mayHaveSidecar } from "../../../mesh/istio/inventory/members.js";
import {
  accountsIn,
  type PolicyRule,
  parsePrincipal,
  policyRulesOf,
} from "../../../mesh/istio/inventory/policy-rules.js";
import { refuseOtherClusters } from "../../../mesh/istio/inventory/sight.js";
import { hasProxy, inboundBypass, isAmbient } from "../../../mesh/istio/proxy.js";
import { attachedTo } from "../../../mesh/istio/security/attachment.js";
import { actionOf, isDryRun } from "../../../mesh/istio/security/fit.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { topOwner, workloadLabel } from "../../../mesh/kube/workloads.js";
import { uniqueBy } from "../../../support/collections.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies, present } from "../../wording.js";
import { allOf, type Judged, judgedRules, judging } from "../object-subjects.js";
import { whyPlaintext, withoutSidecar } from "../plaintext.js";
import { type JudgedRule, judgedPolicyRules, memberLabel } from "../policy-object-subjects.js";
import { deniedCalls, refusalBy } from "../security-subjects.js";
import { demandOn, unlikeWaysOf } from "../unlike-ways.js";

/** The accounts that a rule admits by name. */
function accountsNamed({ rule, object }: JudgedRule): { namespace: string; account: string; field: string }[] {
  return rule.fields.flatMap(({ key, values, isNegated, field }) =>
    (isNegated ? [] : values).flatMap((value) => {
      const [account = "", namespace = namespaceOf(object)] = value.split("/").reverse();
      const found =
        key === "source.serviceAccount" ? { namespace, account } : key === "source.principal" && parsePrincipal(value);
      return found ? [{ ...found, field }] : [];
    }),
  );
}

function ofRule(subject: JudgedRule, evidence: Evidence): Draft[] {
  const { object, vantage } = subject;
  return accountsNamed(subject).flatMap(({ namespace, account, field }): Draft[] => {
    const members = (accountsIn(namespace, evidence).get(account) ?? []).map(({ member }) => member);
    const pods = members.flatMap(({ pod }) => pod ?? []);
    const [pod] = pods;
    if (!pod || pods.some((each) => hasProxy(each) || isAmbient(each))) return [];
    if (
      subject.shelf.isProposed &&
      members.some(({ workload, metadata }) => workload && metadata.labels[INJECT] === "true")
    )
      return [];
    refuseOtherClusters(vantage, evidence);
    const { culprit, cause, seen, help } = withoutSidecar(pod, workloadLabel(topOwner(pod, evidence)), evidence);
    return [
      {
        culprit,
        alternatives: [refOf(object, field)],
        effect: "inert",
        message: `${cause}, so its calls have no identity, and the rule of ${shortName(refOf(object))} for its account cannot admit them.`,
        evidence: present(seen).map(fromKubernetes),
        help,
      },
    ];
  });
}

const needsIdentity = ({ fields }: PolicyRule): boolean =>
  fields.some(({ key, isNegated }) => !isNegated && /^source\.(principal|namespace|serviceAccount)$/.test(key));

/** Under STRICT the connection is closed before any policy is asked, which is another rule's finding. */
function ofDestinationRule(subject: Judged<DestinationRule>, evidence: Evidence): Draft[] {
  const drafts = mapTogether(unlikeWaysOf(subject, evidence), (way): Draft[] => {
    const { member, target, vantage, about, why } = way;
    const isEnforced = mayHaveSidecar(member) && !(member.pod && inboundBypass(member.pod, target));
    if (way.mode !== "DISABLE" || !isEnforced || demandOn(member, target, vantage, evidence)) return [];
    const asker = { install: vantage.install, caller: { namespace: namespaceOf(member) } };
    const { applied, hidden } = attachedTo(AUTHORIZATION_POLICIES, member, asker, evidence);
    const rules = applied
      .filter((policy) => actionOf(policy) === "ALLOW" && !isDryRun(policy))
      .flatMap((policy) => policyRulesOf(policy).map((rule) => ({ policy, rule })))
      .filter(({ rule }) => rule.reaches(target));
    const [first] = rules;
    // Another rule may be what admits these calls, by design.
    if (!first || hidden.length > 0 || !rules.every(({ rule }) => needsIdentity(rule))) return [];
    const policy = refOf(first.policy, first.rule.field);
    return [
      {
        culprit: why.culprit,
        alternatives: [policy],
        effect: "fails",
        about,
        message: `${why.cause}, so those calls have no identity, and ${shortName(policy)} denies them.`,
        evidence: [
          fromKubernetes(`every ALLOW rule for port ${target} of ${memberLabel(member, evidence)} asks who calls`),
        ],
        help: why.help,
      },
    ];
  });
  return uniqueBy(drafts.flat(), ({ culprit }) => culprit.field ?? "");
}

export const callerNoIdentity = defineRule({
  id: "istio/caller-no-identity",
  axis: "policy",
  stage: "caller",
  stream: "lds",
  views: ["declared", "held"],
  explains: ["istio/caller-unmeshed"],
  page: {
    title: "The policy would admit the caller, but the call carries no identity",
    cause:
      "Principals, namespaces and service accounts are read from the caller's mTLS certificate. A plaintext call has none, so no ALLOW rule on them matches, and a DENY rule on their `not` forms does. The finding names whatever makes the call plaintext: a caller without a sidecar, an excluded port, a DestinationRule or a PeerAuthentication. From the objects alone, it is a warning, where an ALLOW rule names an account none of whose running pods has a sidecar; and an error, where a DestinationRule turns mTLS off towards a port whose every ALLOW rule asks who calls.",
    fix: "Let the call use mTLS. The policy is right as it is.",
  },
  subjects: deniedCalls,
  check(hop, evidence) {
    const { denial, link, pods } = hop;
    const why = denial.by === "no-identity" && link && whyPlaintext(link, hop.pod, evidence);
    if (!why) return [];
    const { outcome, common } = refusalBy(hop);
    const policy = denial.held ? shortName(denial.held.ref) : "the policy";
    return [
      {
        ...common,
        culprit: why.culprit,
        alternatives: present(denial.held?.ref),
        message: `${why.cause}, so the call has no identity and ${outcome}.`,
        evidence: present(
          why.seen === undefined ? undefined : fromKubernetes(why.seen),
          fromProxies(pods, `${policy} would not refuse it as ${denial.principal}`),
        ),
        help: why.help,
      },
    ];
  },
  alone: allOf(judging(judgedPolicyRules("ALLOW"), ofRule), judging(judgedRules, ofDestinationRule)),
});
