import type { Evidence } from "../../evidence/evidence.js";
import type { DestinationRule } from "../../evidence/istio/objects.js";
import { DESTINATION_RULES } from "../../evidence/istio/resources.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { livePods } from "../kube/pods.js";
import { missesBySlip } from "../kube/selectors.js";
import { type ClusterName, hostCovers, isOfRevision, namespaceOf, type Vantage, visible } from "./declared.js";
import { lookupPath, reachesPod, ruleHostOf, rulesInForce, subsetIn } from "./destination-rules.js";
import type { Hop } from "./hops.js";
import { isMeantFor, knowsHost, meantNear } from "./hosts.js";
import { hasProxy } from "./proxy.js";

/** Why a DestinationRule is not in force for a host at one proxy. */
export type Unused = { rule: DestinationRule } & (
  | { why: "host" | "revision" | "selector" | "export" | "namespace" }
  /** `winner` is found first, or is older and keeps its own trafficPolicy. */
  | { why: "shadowed" | "second"; winner: DestinationRule }
);

/** For a rule whose host covers `host`. */
export function whyNotInForce(
  rule: DestinationRule,
  host: string,
  pod: KubeObject,
  call: Vantage,
  evidence: Evidence,
): Unused | undefined {
  if (!isOfRevision(rule, call.install)) return { rule, why: "revision" };
  if (!lookupPath(host, pod, call, evidence).includes(namespaceOf(rule))) return { rule, why: "namespace" };
  if (!reachesPod(rule, pod, call, evidence)) return { rule, why: rule.spec.workloadSelector ? "selector" : "export" };
  const inForce = rulesInForce(host, pod, call, evidence);
  const winner = inForce.includes(rule) ? inForce.find(({ spec }) => spec.trafficPolicy) : inForce[0];
  if (!winner || winner === rule) return undefined;
  if (!inForce.includes(rule)) return { rule, why: "shadowed", winner };
  return rule.spec.trafficPolicy && { rule, why: "second", winner };
}

function whyUnused(rule: DestinationRule, host: string, hop: Hop, evidence: Evidence): Unused | undefined {
  const { call, pod } = hop;
  const own = ruleHostOf(rule, call);
  if (hostCovers(own, host)) return whyNotInForce(rule, host, pod, call, evidence);
  return isMeantFor(rule.spec.host ?? "", host) && !knowsHost(hop, own) ? { rule, why: "host" } : undefined;
}

function unusedRules(host: string, hop: Hop, evidence: Evidence): Unused[] {
  const { objects } = visible(DESTINATION_RULES, hop.call.namespaces, evidence);
  return meantNear(objects, host, hop).flatMap((rule) => whyUnused(rule, host, hop, evidence) ?? []);
}

/** Of the unused rules that define a subset, the one that was meant for the proxy. `path` is where istiod looks for it. */
export function hidingAmong(
  definers: readonly Unused[],
  inForce: readonly DestinationRule[],
  path: readonly string[],
): Unused | undefined {
  // A rule in another namespace may well be for the callers there, unless nothing nearer defines any subset.
  const hasOwn = inForce.some(({ spec }) => spec.subsets?.length);
  return (
    definers.find(({ rule }) => path.includes(namespaceOf(rule))) ??
    definers.find(({ why }) => why === "namespace" && !hasOwn)
  );
}

/** A rule that defines the subset that a route asks for, and that the proxy is not given. */
export function hiddenSubset({ host, subset }: ClusterName, hop: Hop, evidence: Evidence): Unused | undefined {
  const { pod, call } = hop;
  const definers = unusedRules(host, hop, evidence).filter(
    ({ rule, why }) => why !== "second" && subsetIn([rule], subset),
  );
  return hidingAmong(definers, rulesInForce(host, pod, call, evidence), lookupPath(host, pod, call, evidence));
}

/** Rules whose trafficPolicy can only have been meant for this call. One that is private or overridden is by design. */
export function inertRules(host: string, hop: Hop, evidence: Evidence): Unused[] {
  const { pod, call } = hop;
  return unusedRules(host, hop, evidence).filter(({ rule, why }) => {
    const namespace = namespaceOf(rule);
    if (!rule.spec.trafficPolicy) return false;
    if (why === "host") return lookupPath(host, pod, call, evidence).includes(namespace);
    if (why === "selector")
      return (
        namespace === namespaceOf(pod) &&
        missesBySlip(rule.spec.workloadSelector?.matchLabels ?? {}, pod.metadata.labels) &&
        !livePods(namespace, evidence).some((each) => reachesPod(rule, each, call, evidence))
      );
    if (why !== "namespace" || ruleHostOf(rule, call) !== host || !reachesPod(rule, pod, call, evidence))
      return why === "second";
    return rule.spec.exportTo?.includes(namespaceOf(pod)) || !livePods(namespace, evidence).some(hasProxy);
  });
}
