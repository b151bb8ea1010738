import type { Evidence } from "../../../evidence/evidence.js";
import type { DestinationRule } from "../../../evidence/istio/objects.js";
import type { Service } from "../../../evidence/kube-objects.js";
import { meshConfigOf } from "../../../mesh/istio/control-plane.js";
import { isExportedTo, namespaceOf, SERVICE_EXPORT, selectsPod } from "../../../mesh/istio/declared.js";
import { type Onward, onwardsOf } from "../../../mesh/istio/gateway/beyond.js";
import { isApiRoute } from "../../../mesh/istio/gateway/routes.js";
import { entriesFor, portsOf } from "../../../mesh/istio/hosts.js";
import { whyEmpty } from "../../../mesh/kube/emptiness.js";
import { annotationField, namesOf, type ObjectRef, refOf } from "../../../mesh/kube/refs.js";
import { formatLabels } from "../../../mesh/kube/selectors.js";
import { selectedPods, servicePort, servicesIn } from "../../../mesh/kube/services.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { emptyService } from "../../kube/empty-service.js";
import { defineRule, expand } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { entries, type GatewayFault, gatewayFinding, nameAt, SEEN_AS_CLOSED } from "../gateway-subjects.js";

type Fault = Omit<GatewayFault, "signs">;

function dangling(
  { route, backend, service, port, rules, subset, entry }: Onward,
  evidence: Evidence,
): Fault | undefined {
  const at = (part: string): ObjectRef => refOf(route, `${backend.field}.${part}`);
  if (!service) {
    if (entriesFor(backend.host, entry.call, evidence).length > 0) return undefined;
    const [name = "", namespace = ""] = backend.host.split(".");
    return {
      culprit: at(isApiRoute(route) ? "name" : "host"),
      cause: `The route's host ${backend.host} does not exist`,
      evidence: [fromKubernetes(`${namespace} has no Service ${name}`)],
      help: `${suggestion(name, namesOf(servicesIn(namespace, evidence)))}Correct the name, or create the Service.`,
    };
  }
  if (!servicePort(service, port))
    return {
      culprit: at("port"),
      alternatives: [refOf(service, "spec.ports")],
      cause: `Service ${service.metadata.name} has no port ${port}`,
      evidence: [fromKubernetes(`its ports are ${listOf(portsOf(service).map(String)) || "none"}`)],
      help: "Name one of its own ports, and not the container's.",
    };
  if (!backend.subset || subset) return undefined;
  const defined = rules.flatMap(({ spec }) => spec.subsets ?? []).map(({ name }) => name);
  return {
    culprit: at("subset"),
    alternatives: rules.map((rule) => refOf(rule, "spec.subsets")),
    cause: `No DestinationRule in ${namespaceOf(service)} defines subset ${backend.subset} of ${service.metadata.name}`,
    evidence: [fromKubernetes(`the subsets that are defined there are: ${listOf(defined, 6) || "none"}`)],
    help: `${suggestion(backend.subset, defined)}Correct the name, or define the subset.`,
  };
}

function hidden({ service, subset, entry }: Onward, evidence: Evidence): Fault | undefined {
  const home = entry.unread?.front?.namespace ?? entry.call.install.namespace;
  const mesh = meshConfigOf(entry.call.install, evidence);
  const object = present<Service | DestinationRule>(service, subset?.rule).find(
    (each) => !isExportedTo(each, home, mesh),
  );
  return (
    object && {
      culprit: refOf(object, object === service ? annotationField(SERVICE_EXPORT) : "spec.exportTo"),
      cause: `${nameAt(object, entry)} is not exported to ${home}, where the gateway's pods are`,
      evidence: [],
      help: `Export it to ${home}.`,
    }
  );
}

function empty(
  { service, subset, addresses, label, port, route, rule, entry }: Onward,
  evidence: Evidence,
): Fault | undefined {
  if (!service || addresses.some(({ excluded }) => !excluded)) return undefined;
  const source = refOf(route, rule.field);
  const pods = selectedPods(service, evidence);
  if (subset && pods.length > 0 && !pods.some((pod) => selectsPod(subset.subset.labels, pod)))
    return {
      culprit: refOf(subset.rule, `${subset.field}.labels`),
      alternatives: [source],
      cause: `Subset ${subset.subset.name} wants ${formatLabels(subset.subset.labels ?? {})}, which no pod of Service ${service.metadata.name} has`,
      evidence: [],
      help: "Correct the subset's labels or the pods', or route elsewhere.",
    };
  const why = whyEmpty(service, addresses, undefined, evidence);
  return why && emptyService(why, { label, port, addresses, source, caller: entry.call.caller }, evidence);
}

export const gatewayBackendUnusable = defineRule({
  id: "istio/gateway-backend-unusable",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["declared"],
  page: {
    title: "The route on a gateway that you may not read leads nowhere",
    cause:
      "The rule that takes the call names a Service, port or subset that does not exist, one that is not exported to the gateway, or one without ready endpoints. With rights in the gateway's namespace, the rules for each of those read its proxy instead. Without them this is a suspicion, which `--status 503` makes a finding (500 on a Gateway API route).",
    fix: "The finding names the reason, and the object that it lies in.",
  },
  subjects: expand(entries, onwardsOf),
  check(onward, evidence) {
    const fault = dangling(onward, evidence) ?? hidden(onward, evidence) ?? empty(onward, evidence);
    const signs =
      onward.rule.field.includes("http") || isApiRoute(onward.route)
        ? ["503", "500", "Unavailable", "Unknown", "NC", "UH"]
        : SEEN_AS_CLOSED;
    return fault ? gatewayFinding(onward.entry, { ...fault, signs }) : [];
  },
});
