import type { Evidence } from "../../../evidence/evidence.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { lookupPath, ruleHostOf, subsetOf } from "../../../mesh/istio/destination-rules.js";
import { holdsHost } from "../../../mesh/istio/hosts.js";
import { markOf, routeOriginOf } from "../../../mesh/istio/origin.js";
import { hiddenSubset, inertRules, type Unused } from "../../../mesh/istio/unused-rules.js";
import { fullName, refOf, shortName } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { type NamedBranch, namedBranches } from "../routing-subjects.js";
import { deadBranch } from "../wording.js";

function explanation(
  unused: Unused,
  { hop, name, call }: NamedBranch,
  evidence: Evidence,
): Pick<Draft, "culprit" | "alternatives" | "help"> & { reason: string } {
  const { rule } = unused;
  const own = namespaceOf(hop.pod);
  switch (unused.why) {
    case "host":
      return {
        culprit: refOf(rule, "spec.host"),
        reason: `its host stands for ${ruleHostOf(rule, call)}, which does not exist`,
        help: `Write ${name.host}. Only a name without a dot is completed, and with the rule's own namespace.`,
      };
    case "revision":
      return {
        culprit: refOf(rule, 'metadata.labels["istio.io/rev"]'),
        reason: `it is for another revision than ${call.install.revision}`,
        help: "Remove the label.",
      };
    case "selector":
      return {
        culprit: refOf(rule, "spec.workloadSelector"),
        reason: `its workloadSelector does not select ${call.caller.label}`,
        help: "The selector picks callers, in the rule's own namespace, and not the host's pods. Correct it, or remove it.",
      };
    case "export":
      return {
        culprit: refOf(rule, "spec.exportTo"),
        reason: `it is not exported to ${own}`,
        help: `Add ${own} to exportTo.`,
      };
    case "namespace": {
      const path = listOf(lookupPath(name.host, hop.pod, call, evidence));
      return {
        culprit: refOf(rule, "metadata.namespace"),
        reason: `istiod looks only in ${path}, whatever exportTo says`,
        help: "Move it to the Service's namespace.",
      };
    }
    case "shadowed":
      return {
        culprit: refOf(unused.winner),
        alternatives: [refOf(rule)],
        reason: `${fullName(refOf(unused.winner))} is found first, and replaces it whole`,
        help: "Copy the subsets into it, or remove it.",
      };
    case "second":
      return {
        culprit: refOf(rule, "spec.trafficPolicy"),
        alternatives: [refOf(unused.winner)],
        reason: `the older ${shortName(refOf(unused.winner))} has a trafficPolicy for the same host`,
        help: "Merge the two into one rule.",
      };
  }
}

export const destinationRuleUnused = defineRule({
  id: "istio/destination-rule-unused",
  axis: "behavior",
  stage: "route",
  stream: "cds",
  views: ["declared"],
  explains: ["istio/cluster-missing"],
  page: {
    title: "A DestinationRule that was meant for the call does not reach its proxy",
    cause:
      "istiod takes a host's rule from the caller's namespace, else from the Service's, else from the root namespace, and never from any other. The first that it finds replaces the rest. Its subsets and traffic policy are then absent. A rule that is private or overridden is reported only when a route needs its subset.",
    fix: "Keep one rule for the host, in the Service's namespace, with the host's full name.",
  },
  subjects: namedBranches,
  check(branch, evidence) {
    const { hop, name, leg } = branch;
    const needed =
      leg.ending?.why === "no-cluster" && name.subset && holdsHost(hop, name) && !subsetOf(branch, evidence)
        ? hiddenSubset(name, hop, evidence)
        : undefined;
    const inForce = markOf(hop.config.find("cds", `outbound|${name.port}||${name.host}`)?.body);
    return (needed ? [needed] : inertRules(name.host, hop, evidence)).map((unused): Draft => {
      const { reason, alternatives = [], ...parts } = explanation(unused, branch, evidence);
      const subject = fullName(refOf(unused.rule));
      return {
        ...parts,
        alternatives: present(...alternatives, needed && routeOriginOf(hop, evidence)?.ref),
        ...(needed
          ? deadBranch(branch, `Subset ${name.subset} is defined in ${subject}, but ${reason}`)
          : {
              message: `The trafficPolicy of ${subject} has no effect on this call: ${reason}.`,
              effect: "inert",
              scopes: [`unused ${subject}`],
            }),
        evidence: [
          fromProxies(
            hop.pods,
            `the cluster for ${name.host} comes from ${inForce ? fullName(inForce) : "no DestinationRule"}`,
          ),
        ],
      };
    });
  },
});
