import { subsetOf } from "../../../mesh/istio/destination-rules.js";
import { holdsHost } from "../../../mesh/istio/hosts.js";
import { markOf, routeOriginOf } from "../../../mesh/istio/origin.js";
import { hiddenSubset, inertRules } from "../../../mesh/istio/unused-rules.js";
import { fullName, refOf } from "../../../mesh/kube/refs.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { namedBranches } from "../routing-subjects.js";
import { deadBranch } from "../wording.js";
import { whyRuleUnused } from "./destination-rule-reasons.js";
import { unusedRulesAlone } from "./destination-rule-unused-alone.js";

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
      "istiod takes a host's rule from the caller's namespace, else from the Service's, else from the root namespace, and never from any other. The first that it finds replaces the rest. Its subsets and traffic policy are then absent. A rule that is private or overridden is reported only when a route needs its subset. From the objects alone, a traffic policy is also reported when its host does not exist, its selector selects nothing, an older rule beside it has one, or it stands in a third namespace that has no workload.",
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
    const place = { host: name.host, pod: hop.pod, who: hop.call.caller.label, call: hop.call };
    return (needed ? [needed] : inertRules(name.host, hop, evidence)).map((unused): Draft => {
      const { reason, alternatives = [], ...parts } = whyRuleUnused(unused, place, evidence);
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
  alone: unusedRulesAlone,
});
