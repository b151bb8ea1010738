import type { DestinationRule } from "../../../evidence/istio/objects.js";
import { type ClusterName, namespaceOf } from "../../../mesh/istio/declared.js";
import { destinationRulesFor, lookupPath, rulesInForce, subsetOf } from "../../../mesh/istio/destination-rules.js";
import { holdsHost } from "../../../mesh/istio/hosts.js";
import { hiddenSubset } from "../../../mesh/istio/unused-rules.js";
import { fullName, type ObjectRef, refOf, withField } from "../../../mesh/kube/refs.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import type { Cause } from "../../kube/empty-service.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { deadWay, judgedWays, judging, subsetFates } from "../object-subjects.js";
import { danglingBranches, referrerOf } from "../routing-subjects.js";
import { deadBranch } from "../wording.js";

/** `path` is where istiod looked, and `rules` what it found. */
function undefinedIn(
  rules: readonly DestinationRule[],
  path: readonly string[],
  ref: ObjectRef,
  { host, subset = "" }: Omit<ClusterName, "port">,
): Omit<Cause, "cause"> {
  const defined = rules.flatMap(({ spec }) => spec.subsets ?? []).map(({ name }) => name);
  const seen = rules[0]
    ? `${fullName(refOf(rules[0]))} defines ${listOf(defined, 6) || "no subset"}`
    : `no DestinationRule in ${listOf(path)} is for ${host}`;
  return {
    culprit: withField(ref, `${ref.field}.subset`),
    alternatives: rules.map((rule) => refOf(rule, "spec.subsets")),
    evidence: [fromKubernetes(seen)],
    help: `${suggestion(subset, defined)}Correct the name, or define the subset.`,
  };
}

export const subsetUndefined = defineRule({
  id: "istio/subset-undefined",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: ["istio/cluster-missing"],
  page: {
    title: "A route names a subset that no DestinationRule defines",
    cause:
      "The validator sees one object at a time, so it admits the route, and Envoy accepts it. Calls on it get 503 NC. From the objects alone, it is judged for the callers that the route is evidently for: its own namespace, its gateways' pods, the namespaces that its `exportTo` names, and those with a DestinationRule for the host.",
    fix: "Correct the subset's name, or add the subset to the host's DestinationRule. Add a subset before routing to it, and remove it after.",
  },
  subjects: only(danglingBranches, ({ hop, name }) => name.subset !== undefined && holdsHost(hop, name)),
  check(branch, evidence) {
    const { hop, name, call } = branch;
    const referrer = referrerOf(branch, evidence);
    if (!referrer || subsetOf(branch, evidence) || hiddenSubset(name, hop, evidence)) return [];
    const rules = rulesInForce(name.host, hop.pod, call, evidence);
    const parts = undefinedIn(rules, lookupPath(name.host, hop.pod, call, evidence), referrer.ref, name);
    const unread = destinationRulesFor(call, evidence).isWhole
      ? ""
      : " If it is defined in a namespace that you cannot read, that rule does not reach this proxy.";
    return [
      {
        ...parts,
        ...deadBranch(
          branch,
          `No DestinationRule that reaches this proxy defines subset ${name.subset} of ${referrer.destination.host}`,
        ),
        help: `${parts.help}${unread}`,
      },
    ];
  },
  alone: judging(judgedWays, (subject, evidence) => {
    const { way, host, object, vantage } = subject;
    const fate = subsetFates(subject, evidence).find(({ found, hidden }) => !found && !hidden);
    if (!fate) return [];
    const path = lookupPath(host, fate.caller, vantage, evidence);
    return [
      {
        ...undefinedIn(fate.inForce, path, refOf(object, way.field), { host, subset: way.subset }),
        ...deadWay(
          subject,
          `No DestinationRule for callers in ${namespaceOf(fate.caller)} defines subset ${way.subset} of ${way.written}`,
        ),
        restsOnAbsence: true,
      },
    ];
  }),
});
