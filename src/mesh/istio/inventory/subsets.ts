import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule } from "../../../evidence/istio/objects.js";
import { DESTINATION_RULES } from "../../../evidence/istio/resources.js";
import { ALL_NAMESPACES, list } from "../../../evidence/kube-queries.js";
import { indexedBy, unique } from "../../../support/collections.js";
import { fullHost, isDenied, namespaceOf, serviceNameOf, type Vantage, visible } from "../declared.js";
import {
  type FoundSubset,
  lookupPath,
  ruleHostOf,
  rulesCovering,
  rulesInForce,
  subsetIn,
} from "../destination-rules.js";
import { isMeantFor } from "../hosts.js";
import { hidingAmong, type Unused, whyNotInForce } from "../unused-rules.js";
import { anyPodIn, type Member } from "./members.js";
import { registrantsOf } from "./registry.js";
import { OTHER_NAMESPACES, toward } from "./sight.js";
import { callersOf, takersOf, type Way } from "./ways.js";

/** What becomes of a way's subset at the proxies of one namespace. */
export interface SubsetFate {
  caller: Member;
  inForce: DestinationRule[];
  found?: FoundSubset;
  /** A rule that defines it, and that those proxies are not given. */
  hidden?: Unused;
}

const byNamespace = indexedBy((rule: DestinationRule) => [namespaceOf(rule)]);
const byLabel = indexedBy(({ spec }: DestinationRule) => [spec.host?.split(".")[0] ?? ""]);

/** A rule that defines the subset for a host that does not exist, and that was meant for this one. */
function misnamed({ subset }: Way, host: string, vantage: Vantage, evidence: Evidence): Unused | undefined {
  const { objects } = visible(DESTINATION_RULES, vantage.namespaces, evidence);
  const home = serviceNameOf(host, vantage.install)?.namespace ?? "";
  const rule = [...byLabel(objects, host.split(".")[0] ?? ""), ...byNamespace(objects, home)].find(
    (each) =>
      vantage.namespaces.includes(namespaceOf(each)) &&
      subsetIn([each], subset) &&
      registrantsOf(ruleHostOf(each, vantage), vantage, evidence).length === 0 &&
      isMeantFor(each.spec.host ?? "", host),
  );
  return rule && { rule, why: "host" };
}

function fateAt(caller: Member, way: Way, host: string, vantage: Vantage, evidence: Evidence): SubsetFate[] {
  const inForce = rulesInForce(host, caller, vantage, evidence);
  const found = subsetIn(inForce, way.subset);
  if (found) return [{ caller, inForce, found }];
  const definers = rulesCovering(host, vantage, evidence).filter((rule) => subsetIn([rule], way.subset));
  // Which pods make the call is not known, so a rule for some of them may be the one.
  if (definers.some((rule) => rule.spec.workloadSelector && namespaceOf(rule) === namespaceOf(caller))) return [];
  const path = lookupPath(host, caller, vantage, evidence);
  const searched = inForce[0] ? path.slice(0, path.indexOf(namespaceOf(inForce[0])) + 1) : path;
  const isUnread = (namespace: string): boolean =>
    [ALL_NAMESPACES, namespace].every((each) => isDenied(list(DESTINATION_RULES, each), evidence));
  if (searched.some(isUnread)) throw OTHER_NAMESPACES;
  const unused = definers.flatMap((rule) => whyNotInForce(rule, host, caller, vantage, evidence) ?? []);
  return [{ caller, inForce, hidden: hidingAmong(unused, inForce, path) ?? misnamed(way, host, vantage, evidence) }];
}

/** Empty for a way without a subset, and for one whose host does not exist. */
export function fatesOf(way: Way, from: Vantage, evidence: Evidence): SubsetFate[] {
  const host = fullHost(way.written, way.service, from.install);
  if (!way.subset || registrantsOf(host, from, evidence).length === 0) return [];
  const vantage = toward(host, from);
  const takers = takersOf(way, vantage, evidence);
  const namespaces = unique(takers.flatMap((taker) => callersOf(taker, host, vantage, evidence)));
  const fatesIn = (namespace: string): SubsetFate[] =>
    fateAt(
      anyPodIn(namespace),
      way,
      host,
      { ...vantage, namespaces: unique([...vantage.namespaces, namespace]) },
      evidence,
    );
  if (namespaces.length > 0 || takers.length === 0) return namespaces.flatMap(fatesIn);
  // Where its gateway's pods are is not known, so a rule anywhere may be the one.
  return fatesIn(namespaceOf(way.service)).filter(({ hidden }) => !hidden);
}
