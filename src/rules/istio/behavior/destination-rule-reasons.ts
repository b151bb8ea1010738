import type { Evidence } from "../../../evidence/evidence.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { namespaceOf, type Vantage } from "../../../mesh/istio/declared.js";
import { lookupPath, ruleHostOf } from "../../../mesh/istio/destination-rules.js";
import type { Unused } from "../../../mesh/istio/unused-rules.js";
import { fullName, refOf, shortName } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import type { Draft } from "../../rule.js";

/** Why a rule is not in force for `host` at `pod`, which `who` names. */
export function whyRuleUnused(
  unused: Unused,
  { host, pod, who, call }: { host: string; pod: KubeObject; who: string; call: Vantage },
  evidence: Evidence,
): Pick<Draft, "culprit" | "alternatives" | "help"> & { reason: string } {
  const { rule } = unused;
  const own = namespaceOf(pod);
  switch (unused.why) {
    case "host":
      return {
        culprit: refOf(rule, "spec.host"),
        reason: `its host stands for ${ruleHostOf(rule, call)}, which does not exist`,
        help: `Write ${host}. Only a name without a dot is completed, and with the rule's own namespace.`,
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
        reason: `its workloadSelector does not select ${who}`,
        help: "The selector picks callers, in the rule's own namespace, and not the host's pods. Correct it, or remove it.",
      };
    case "export":
      return {
        culprit: refOf(rule, "spec.exportTo"),
        reason: `it is not exported to ${own}`,
        help: `Add ${own} to exportTo.`,
      };
    case "namespace": {
      const path = listOf(lookupPath(host, pod, call, evidence));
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
