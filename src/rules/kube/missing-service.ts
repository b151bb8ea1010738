import type { Evidence } from "../../evidence/evidence.js";
import { ALL_NAMESPACES, list, SERVICES } from "../../evidence/kube-queries.js";
import type { Destination } from "../../mesh/kube/dns.js";
import { namesOf, type ObjectRef, refOf } from "../../mesh/kube/refs.js";
import { fqdnOf, servicesIn } from "../../mesh/kube/services.js";
import { suggestion } from "../../support/nearest.js";
import { listOf } from "../../support/text.js";
import type { Draft } from "../rule.js";
import { fromKubernetes, present } from "../wording.js";

export function missingService(
  destination: Extract<Destination, { type: "missing" }>,
  { host, caller, clusterDomain }: { host: string; caller?: ObjectRef; clusterDomain: string },
  evidence: Evidence,
): Draft {
  const { namespace, name, via, wrongDomain } = destination;
  const namesakes = evidence.maybe(list(SERVICES, ALL_NAMESPACES, { fieldSelector: `metadata.name=${name}` })) ?? [];
  const elsewhere = namesakes.map(({ metadata }) => `${name}.${metadata.namespace}`);
  const names = namesOf(servicesIn(namespace, evidence));
  return {
    culprit: via ? refOf(via, "spec.externalName") : { kind: "Service", namespace, name },
    alternatives: present(caller, ...namesakes.slice(0, 3).map((service) => refOf(service))),
    effect: "fails",
    message: wrongDomain
      ? `This cluster's domain is ${clusterDomain}, not ${wrongDomain}, so ${host} does not resolve.`
      : `Namespace ${namespace} has no Service ${name}, so ${host} does not resolve and the call never reaches a proxy.`,
    evidence: [fromKubernetes(`the Services in ${namespace} are ${listOf(names, 6) || "none"}`)],
    help: wrongDomain
      ? `Dial ${fqdnOf(destination, clusterDomain)}.`
      : `${elsewhere.length > 0 ? `There is ${listOf(elsewhere)}. ` : suggestion(name, names)}Correct the name, or create the Service.`,
    kubectl: via ? undefined : ["get", "services"],
  };
}
