import type { Evidence } from "../../evidence/evidence.js";
import type { DestinationRule } from "../../evidence/istio/objects.js";
import { DESTINATION_RULES } from "../../evidence/istio/resources.js";
import { livePods } from "../kube/pods.js";
import { missesBySlip } from "../kube/selectors.js";
import { type ClusterName, hostCovers, isOfRevision, namespaceOf, visible } from "./declared.js";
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

function whyUnused(rule: DestinationRule, host: string, hop: Hop, evidence: Evidence): Unused | undefined {
  const { call, pod } = hop;
  const written = rule.spec.host ?? "";
  if (!hostCovers(ruleHostOf(rule, call), host))
    return isMeantFor(written, host) && !knowsHost(hop, ruleHostOf(rule, call)) ? { rule, why: "host" } : undefined;
  if (!isOfRevision(rule, call.install)) return { rule, why: "revision" };
  if (!lookupPath(host, pod, call, evidence).includes(namespaceOf(rule))) return { rule, why: "namespace" };
  if (!reachesPod(rule, pod, call, evidence)) return { rule, why: rule.spec.workloadSelector ? "selector" : "export" };
  const inForce = rulesInForce(host, pod, call, evidence);
  const winner = inForce.includes(rule) ? inForce.find(({ spec }) => spec.trafficPolicy) : inForce[0];
  if (!winner || winner === rule) return undefined;
  if (!inForce.includes(rule)) return { rule, why: "shadowed", winner };
  return rule.spec.trafficPolicy && { rule, why: "second", winner };
}

function unusedRules(host: string, hop: Hop, evidence: Evidence): Unused[] {
  const { objects } = visible(DESTINATION_RULES, hop.call.namespaces, evidence);
  return meantNear(objects, host, hop).flatMap((rule) => whyUnused(rule, host, hop, evidence) ?? []);
}

/** A rule that defines the subset that a route asks for, and that the proxy is not given. */
export function hiddenSubset({ host, subset }: ClusterName, hop: Hop, evidence: Evidence): Unused | undefined {
  const definers = unusedRules(host, hop, evidence).filter(
    ({ rule, why }) => why !== "second" && subsetIn([rule], subset),
  );
  // A rule in another namespace may well be for the callers there, unless nothing nearer defines any subset.
  const hasOwn = rulesInForce(host, hop.pod, hop.call, evidence).some(({ spec }) => spec.subsets?.length);
  const isNear = ({ rule }: Unused): boolean =>
    lookupPath(host, hop.pod, hop.call, evidence).includes(namespaceOf(rule));
  return definers.find(isNear) ?? definers.find(({ why }) => why === "namespace" && !hasOwn);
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
