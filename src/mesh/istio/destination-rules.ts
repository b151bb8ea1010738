import type { Evidence } from "../../evidence/evidence.js";
import type { DestinationRule, Subset, TrafficPolicy } from "../../evidence/istio/objects.js";
import { DESTINATION_RULES } from "../../evidence/istio/resources.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { unique } from "../../support/collections.js";
import { type ObjectRef, refOf } from "../kube/refs.js";
import type { Branch } from "./branches.js";
import { meshConfigOf, rootNamespaceOf } from "./control-plane.js";
import {
  type ClusterName,
  coveringIn,
  entriesCovering,
  fullHost,
  isExportedTo,
  isOfRevision,
  namespaceOf,
  selectsPod,
  serviceNameOf,
  type Vantage,
  type Visible,
  visible,
} from "./declared.js";

export function destinationRulesFor(call: Vantage, evidence: Evidence): Visible<DestinationRule> {
  const { objects, isWhole } = visible(DESTINATION_RULES, call.namespaces, evidence);
  return { objects: objects.filter((rule) => isOfRevision(rule, call.install)), isWhole };
}

export const ruleHostOf = (rule: DestinationRule, { install }: Vantage): string =>
  fullHost(rule.spec.host ?? "", rule, install);

/** Of every revision, and wherever they stand. */
export function rulesCovering(host: string, { namespaces, install }: Vantage, evidence: Evidence): DestinationRule[] {
  return coveringIn(visible(DESTINATION_RULES, namespaces, evidence).objects, host, install);
}

/** Where istiod looks for a host's rule, in order: with the proxy, with the Service, and in the root namespace. */
export function lookupPath(host: string, pod: KubeObject, call: Vantage, evidence: Evidence): string[] {
  const root = rootNamespaceOf(call.install, evidence);
  const entry = (): KubeObject | undefined =>
    entriesCovering(host, call, evidence).find(({ spec }) => spec.hosts?.includes(host));
  const home = serviceNameOf(host, call.install)?.namespace ?? entry()?.metadata.namespace;
  // For a gateway in the root namespace, the rules for the whole mesh must not hide those of each Service.
  return unique([...(namespaceOf(pod) === root ? [] : [namespaceOf(pod)]), ...(home ? [home] : []), root]);
}

export function reachesPod(rule: DestinationRule, pod: KubeObject, call: Vantage, evidence: Evidence): boolean {
  const { workloadSelector } = rule.spec;
  if (workloadSelector) return namespaceOf(rule) === namespaceOf(pod) && selectsPod(workloadSelector.matchLabels, pod);
  return isExportedTo(rule, namespaceOf(pod), meshConfigOf(call.install, evidence));
}

/** The rules that istiod merges for this host and proxy: the most specific of the first namespace that has any. */
export function rulesInForce(host: string, pod: KubeObject, call: Vantage, evidence: Evidence): DestinationRule[] {
  const covering = rulesCovering(host, call, evidence).filter(
    (rule) => isOfRevision(rule, call.install) && reachesPod(rule, pod, call, evidence),
  );
  const isPrivate = (rule: DestinationRule): boolean =>
    namespaceOf(rule) === namespaceOf(pod) &&
    (rule.spec.workloadSelector !== undefined || rule.spec.exportTo?.join() === ".");
  const groups = [
    covering.filter((rule) => namespaceOf(pod) === rootNamespaceOf(call.install, evidence) && isPrivate(rule)),
  ];
  groups.push(
    ...lookupPath(host, pod, call, evidence).map((namespace) =>
      covering.filter((rule) => namespaceOf(rule) === namespace),
    ),
  );
  const first = groups.find((group) => group.length > 0) ?? [];
  const specificity = (rule: DestinationRule): number =>
    ruleHostOf(rule, call) === host ? Infinity : ruleHostOf(rule, call).length;
  const closest = first.filter((rule) => specificity(rule) === Math.max(...first.map(specificity)));
  const selecting = closest.filter(({ spec }) => spec.workloadSelector);
  return selecting.length > 0 ? selecting : closest;
}

export interface FoundSubset {
  rule: DestinationRule;
  subset: Subset;
  /** As in spec.subsets[1]. */
  field: string;
}

export function subsetIn(rules: readonly DestinationRule[], name: string | undefined): FoundSubset | undefined {
  return rules.flatMap((rule) =>
    (rule.spec.subsets ?? []).flatMap((subset, index) =>
      subset.name === name ? [{ rule, subset, field: `spec.subsets[${index}]` }] : [],
    ),
  )[0];
}

export function subsetOf({ name, hop, call }: Branch, evidence: Evidence): FoundSubset | undefined {
  return name?.subset && hop ? subsetIn(rulesInForce(name.host, hop.pod, call, evidence), name.subset) : undefined;
}

type Setting = Exclude<keyof TrafficPolicy, "portLevelSettings">;
type Written<K extends Setting> = { ref: ObjectRef; value: TrafficPolicy[K] };

export function policySetting<K extends Setting>(
  { name, hop, call }: Branch,
  setting: K,
  evidence: Evidence,
): Written<K> | undefined {
  return name && hop && settingIn(rulesInForce(name.host, hop.pod, call, evidence), name, setting);
}

/** Where one setting of a cluster's traffic policy is written: for its subset and port, its subset, its port, or all. */
export function settingIn<K extends Setting>(
  rules: readonly DestinationRule[],
  name: ClusterName,
  setting: K,
): Written<K> | undefined {
  const subset = name.subset ? subsetIn(rules, name.subset) : undefined;
  const levels = [
    ...(subset
      ? [{ rule: subset.rule, policy: subset.subset.trafficPolicy, field: `${subset.field}.trafficPolicy` }]
      : []),
    ...rules.map((rule) => ({
      rule,
      policy: rule.spec.trafficPolicy,
      field: "spec.trafficPolicy",
    })),
  ];
  const sources = levels.flatMap(({ rule, policy, field }) => {
    const index =
      policy?.portLevelSettings?.findIndex((each) => each.port?.number === name.port && setting in each) ?? -1;
    const level: TrafficPolicy | undefined = policy?.portLevelSettings?.[index] ?? policy;
    const at = index >= 0 ? `${field}.portLevelSettings[${index}]` : field;
    return level?.[setting] ? [{ ref: refOf(rule, `${at}.${setting}`), value: level[setting] }] : [];
  });
  return sources[0];
}

export const policySource = (...args: Parameters<typeof policySetting>): ObjectRef | undefined =>
  policySetting(...args)?.ref;
