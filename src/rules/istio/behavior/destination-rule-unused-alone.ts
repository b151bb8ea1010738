import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule } from "../../../evidence/istio/objects.js";
import { DESTINATION_RULES } from "../../../evidence/istio/resources.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { isOfRevision, namespaceOf, serviceNameOf } from "../../../mesh/istio/declared.js";
import { lookupPath, ruleHostOf, rulesCovering } from "../../../mesh/istio/destination-rules.js";
import { anyPodIn, membersIn } from "../../../mesh/istio/inventory/members.js";
import { certain, voidOf } from "../../../mesh/istio/inventory/registry.js";
import { isSameObject, refuseOtherClusters, refusePartial, toward } from "../../../mesh/istio/inventory/sight.js";
import type { Unused } from "../../../mesh/istio/unused-rules.js";
import { fullName, refOf } from "../../../mesh/kube/refs.js";
import type { Draft } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import {
  allOf,
  deadWay,
  hostAdviceFor,
  type Judged,
  type JudgedWay,
  judgedRules,
  judgedWays,
  judging,
  subsetFates,
} from "../object-subjects.js";
import { straySelector } from "../stray-selector.js";
import { whyRuleUnused } from "./destination-rule-reasons.js";

function hidesSubset(subject: JudgedWay, evidence: Evidence): Draft[] {
  const { way, host, object, vantage } = subject;
  return subsetFates(subject, evidence).flatMap(({ hidden, caller }) => {
    if (!hidden) return [];
    const who = `the callers in ${namespaceOf(caller)}`;
    const {
      reason,
      alternatives = [],
      ...parts
    } = whyRuleUnused(hidden, { host, pod: caller, who, call: vantage }, evidence);
    const cause = `Subset ${way.subset} is defined in ${fullName(refOf(hidden.rule))}, but ${reason}`;
    return [
      {
        ...parts,
        alternatives: [...alternatives, refOf(object, way.field)],
        ...deadWay(subject, cause),
        restsOnAbsence: true,
        evidence: [fromKubernetes(`no rule that reaches ${who} defines it`)],
      },
    ];
  });
}

/** What keeps a rule from every proxy. One that is private or overridden is so by design. */
function idleness(
  { object, vantage: own }: Judged<DestinationRule>,
  evidence: Evidence,
): (Pick<Draft, "culprit" | "help"> & Partial<Draft> & { reason: string }) | undefined {
  const { host: written = "", workloadSelector, exportTo } = object.spec;
  const [host, namespace] = [ruleHostOf(object, own), namespaceOf(object)];
  const vantage = toward(host, own);
  const worded = (unused: Unused, pod: KubeObject): ReturnType<typeof whyRuleUnused> =>
    whyRuleUnused(unused, { host, pod, who: "any workload", call: vantage }, evidence);
  const caller = anyPodIn(namespace);
  const lack = voidOf(written, object, vantage, evidence);
  if (lack)
    return {
      ...worded({ rule: object, why: "host" }, caller),
      help: hostAdviceFor(certain(lack)),
      restsOnAbsence: true,
    };
  if (workloadSelector) {
    const stray = straySelector(workloadSelector.matchLabels ?? {}, namespace, vantage, evidence);
    return (
      stray && { ...worded({ rule: object, why: "selector" }, caller), evidence: stray.evidence, restsOnAbsence: true }
    );
  }
  const home = serviceNameOf(host, vantage.install)?.namespace;
  if (
    home &&
    !lookupPath(host, anyPodIn(home), vantage, evidence).includes(namespace) &&
    membersIn(namespace, evidence).length === 0
  ) {
    refusePartial(DESTINATION_RULES, evidence);
    refuseOtherClusters(vantage, evidence);
    return { ...worded({ rule: object, why: "namespace" }, anyPodIn(home)), restsOnAbsence: true };
  }
  const winner = rulesCovering(host, vantage, evidence).find(
    (other) =>
      namespaceOf(other) === namespace &&
      ruleHostOf(other, vantage) === host &&
      isOfRevision(other, vantage.install) &&
      other.spec.trafficPolicy &&
      !other.spec.workloadSelector &&
      String(other.spec.exportTo) === String(exportTo),
  );
  return winner && !isSameObject(winner, object) ? worded({ rule: object, why: "second", winner }, caller) : undefined;
}

function ofRule(subject: Judged<DestinationRule>, evidence: Evidence): Draft[] {
  const { object } = subject;
  const found = object.spec.trafficPolicy && idleness(subject, evidence);
  if (!found) return [];
  const { reason, ...parts } = found;
  const message = `The trafficPolicy of ${fullName(refOf(object))} has no effect: ${reason}.`;
  return [
    { evidence: [fromKubernetes(`its host is written as ${object.spec.host}`)], ...parts, effect: "inert", message },
  ];
}

export const unusedRulesAlone = allOf(judging(judgedWays, hidesSubset), judging(judgedRules, ofRule));
