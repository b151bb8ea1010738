import { ALL_NAMESPACES, list, SERVICES } from "../../../evidence/kube-queries.js";
import { namesOf, refOf } from "../../../mesh/kube/refs.js";
import { fqdnOf, servicesIn } from "../../../mesh/kube/services.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { calls } from "../subjects.js";

export const serviceMissing = defineRule({
  id: "linkerd/service-missing",
  axis: "behavior",
  stage: "route",
  stream: "get",
  views: ["declared"],
  page: {
    title: "The name that was dialled is no Service",
    cause:
      "DNS has no answer, so the call fails before it reaches a proxy. A short name is looked up in the caller's namespace only.",
    fix: "Correct the name in the caller, add the namespace to it, or create the Service.",
  },
  subjects: calls,
  check({ destination, caller, install, host }, evidence) {
    if (destination.type !== "missing") return [];
    const { namespace, name, via, wrongDomain } = destination;
    const namesakes = evidence.maybe(list(SERVICES, ALL_NAMESPACES, { fieldSelector: `metadata.name=${name}` })) ?? [];
    const elsewhere = namesakes.map(({ metadata }) => `${name}.${metadata.namespace}`);
    const help = wrongDomain
      ? `Dial ${fqdnOf(destination, install.clusterDomain)}.`
      : `${elsewhere.length > 0 ? `There is ${listOf(elsewhere)}. ` : suggestion(name, namesOf(servicesIn(namespace, evidence)))}Correct the name, or create the Service.`;
    return [
      {
        culprit: via ? refOf(via, "spec.externalName") : { kind: "Service", namespace, name },
        alternatives: [...(caller.ref ? [caller.ref] : []), ...namesakes.slice(0, 3).map((service) => refOf(service))],
        effect: "fails",
        message: wrongDomain
          ? `This cluster's domain is ${install.clusterDomain}, not ${wrongDomain}, so ${host} does not resolve.`
          : `Namespace ${namespace} has no Service ${name}, so ${host} does not resolve and the call never reaches a proxy.`,
        evidence: [
          {
            source: "Kubernetes",
            detail: `the Services in ${namespace} are ${listOf(namesOf(servicesIn(namespace, evidence)), 6) || "none"}`,
          },
        ],
        help,
        kubectl: via ? undefined : ["get", "services"],
      },
    ];
  },
});
