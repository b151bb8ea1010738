import type { Evidence } from "../../evidence/evidence.js";
import type { DestinationRule, Subset, TrafficPolicy } from "../../evidence/istio/objects.js";
import { DESTINATION_RULES, SERVICE_ENTRIES } from "../../evidence/istio/resources.js";
import type { KubeObject, Pod } from "../../evidence/kube-objects.js";
import { unique } from "../../support/collections.js";
import { type ObjectRef, refOf } from "../kube/refs.js";
import type { Branch } from "./branches.js";
import type { Call } from "./call.js";
import { meshConfigOf, rootNamespaceOf } from "./control-plane.js";
import {
  fullHost,
  hostCovers,
  isExportedTo,
  isOfRevision,
  mayCover,
  namespaceOf,
  selectsPod,
  serviceNameOf,
  type Visible,
  visible,
} from "./declared.js";

export function destinationRulesFor(call: Call, evidence: Evidence): Visible<DestinationRule> {
  const { objects, isWhole } = visible(DESTINATION_RULES, call.namespaces, evidence);
  return { objects: objects.filter((rule) => isOfRevision(rule, call.install)), isWhole };
}

export const ruleHostOf = (rule: DestinationRule, { install }: Call): string =>
  fullHost(rule.spec.host ?? "", rule, install);

/** Where istiod looks for a host's rule, in order: with the proxy, with the Service, and in the root namespace. */
export function lookupPath(host: string, pod: Pod, call: Call, evidence: Evidence): string[] {
  const root = rootNamespaceOf(call.install, evidence);
  const entry = (): KubeObject | undefined =>
    visible(SERVICE_ENTRIES, call.namespaces, evidence).objects.find(({ spec }) => spec.hosts?.includes(host));
  const home = serviceNameOf(host, call.install)?.namespace ?? entry()?.metadata.namespace;
  // For a gateway in the root namespace, the rules for the whole mesh must not hide those of each Service.
  return unique([...(namespaceOf(pod) === root ? [] : [namespaceOf(pod)]), ...(home ? [home] : []), root]);
}

export function reachesPod(rule: DestinationRule, pod: Pod, call: Call, evidence: Evidence): boolean {
  const { workloadSelector } = rule.spec;
  if (workloadSelector) return namespaceOf(rule) === namespaceOf(pod) && selectsPod(workloadSelector.matchLabels, pod);
  return isExportedTo(rule, namespaceOf(pod), meshConfigOf(call.install, evidence));
}

/** The rules that istiod merges for this host and proxy: the most specific of the first namespace that has any. */
export function rulesInForce(host: string, pod: Pod, call: Call, evidence: Evidence): DestinationRule[] {
  const covering = mayCover(visible(DESTINATION_RULES, call.namespaces, evidence).objects, host).filter(
    (rule) =>
      isOfRevision(rule, call.install) &&
      hostCovers(ruleHostOf(rule, call), host) &&
      reachesPod(rule, pod, call, evidence),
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

/** Where one setting of a branch's traffic policy is written: for its subset and port, its subset, its port, or all. */
export function policySetting<K extends Exclude<keyof TrafficPolicy, "portLevelSettings">>(
  branch: Branch,
  setting: K,
  evidence: Evidence,
): { ref: ObjectRef; value: TrafficPolicy[K] } | undefined {
  const { name, hop, call } = branch;
  if (!name || !hop) return undefined;
  const subset = subsetOf(branch, evidence);
  const levels = [
    ...(subset
      ? [{ rule: subset.rule, policy: subset.subset.trafficPolicy, field: `${subset.field}.trafficPolicy` }]
      : []),
    ...rulesInForce(name.host, hop.pod, call, evidence).map((rule) => ({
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
