import type { Evidence } from "../../../evidence/evidence.js";
import { namespaceOf, type Vantage } from "../../../mesh/istio/declared.js";
import { admitsKind, isHiddenNamespace } from "../../../mesh/istio/gateway/attachment.js";
import type { Passage } from "../../../mesh/istio/gateway/passage.js";
import { type AnyRoute, type Binding, isApiRoute, isBoundTo } from "../../../mesh/istio/gateway/routes.js";
import { isApiGateway, type Server, serversOf } from "../../../mesh/istio/gateway/servers.js";
import { type Site, serverFit } from "../../../mesh/istio/gateway/site.js";
import { groupOf, namesOf, refOf } from "../../../mesh/kube/refs.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { fromKubernetes, present } from "../../wording.js";
import { describeServer, type GatewayFault, nameAt } from "../gateway-subjects.js";

/** What is said of a passage, or of a bond that no call led to. */
type Standing = Pick<Passage, "outcome" | "binding" | "server"> & {
  entry: { call: Vantage };
  site: Pick<Site, "gateways" | "servers" | "onPort" | "host" | "namespace" | "install">;
};

function dangling({ entry, site }: Standing, route: AnyRoute, binding: Binding, evidence: Evidence): GatewayFault {
  const { namespace, name, field, parent } = binding;
  const sameKind = site.gateways.filter((gateway) => isApiGateway(gateway) === (parent !== undefined));
  const namesakes = sameKind.filter(({ metadata }) => metadata.name === name);
  const elsewhere =
    namesakes.find((gateway) => site.servers.some((server) => server.gateway === gateway)) ?? namesakes[0];
  const ofOtherApi = site.gateways.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
  const siblings = namesOf(sameKind.filter((gateway) => namespaceOf(gateway) === namespace));
  const help = elsewhere
    ? parent
      ? `Set its namespace to ${namespaceOf(elsewhere)}.`
      : `A name alone means the VirtualService's own namespace. Write ${namespaceOf(elsewhere)}/${name}.`
    : ofOtherApi
      ? `The Gateway of that name belongs to ${groupOf(ofOtherApi)}, and a ${route.kind} cannot be bound to it.`
      : `${suggestion(name, siblings)}Correct the name, add the Gateway's namespace, or create the Gateway.`;
  const isUnread = isHiddenNamespace(namespace, evidence);
  return {
    culprit: refOf(route, field),
    cause: `${nameAt(route, entry)} names Gateway ${namespace}/${name}, which ${isUnread ? "Istio has not attached it to" : "does not exist"}`,
    isCertain: !isUnread,
    evidence: [
      fromKubernetes(
        isUnread
          ? "its status has no entry of Istio's for that parent"
          : `the Gateways in ${namespace} are: ${listOf(siblings) || "none"}`,
      ),
    ],
    help,
  };
}

function shutOut({ entry, site }: Standing, route: AnyRoute, server: Server): GatewayFault {
  const { gateway, field, listener } = server;
  const isOtherKind = isApiRoute(route) && !admitsKind(server, route);
  const { from = "Same" } = listener?.allowedRoutes?.namespaces ?? {};
  return {
    culprit: refOf(gateway, `${field}.${listener ? "allowedRoutes" : "hosts"}`),
    alternatives: [refOf(route)],
    cause: `${nameAt(gateway, entry)} takes no ${route.kind}${isOtherKind ? "" : ` from namespace ${namespaceOf(route)}`} for ${site.host}`,
    isCertain: true,
    evidence: [
      fromKubernetes(`the server is ${describeServer(server)}${listener ? `, with routes from: ${from}` : ""}`),
    ],
    help: isOtherKind
      ? "Allow that kind of route, on a listener whose protocol fits it."
      : listener
        ? "Widen its allowedRoutes, or move the route to a namespace that it allows."
        : `Write ${namespaceOf(route)}/${site.host} among its hosts, or move the VirtualService.`,
  };
}

export function whyUnbound(passage: Standing, route: AnyRoute, evidence: Evidence): GatewayFault | undefined {
  const { entry, site, outcome, binding, server } = passage;
  const name = nameAt(route, entry);
  if (!binding) {
    const [serving] = site.onPort.filter((each) => !isApiGateway(each.gateway) && serverFit(each, site.host) > 0);
    const reference = serving && `${namespaceOf(serving.gateway)}/${serving.gateway.metadata.name}`;
    return {
      culprit: refOf(route, "spec.gateways"),
      cause: `${name} is for sidecars only, as it names no Gateway`,
      evidence: serving ? [fromKubernetes(`${nameAt(serving.gateway, entry)} serves ${site.host}`)] : [],
      help: `Add ${reference ?? "a Gateway that serves this host"} to its gateways. Add mesh too, if sidecars use it.`,
    };
  }
  if (outcome === "dangling") return dangling(passage, route, binding, evidence);
  if (outcome === "shut-out") return server && shutOut(passage, route, server);
  if (outcome === "not-exported") {
    const home = site.namespace ?? site.install.namespace;
    return {
      culprit: refOf(route, "spec.exportTo"),
      cause: `${name} is not exported to ${home}, where the gateway's pods are`,
      isCertain: site.namespace !== undefined,
      evidence: [fromKubernetes("it is the namespace of the pods that counts, and not the Gateway's")],
      help: `Add ${home} to its exportTo.`,
    };
  }
  const gateway = site.gateways.find((each) => isBoundTo(binding, each));
  return {
    culprit: refOf(route, binding.field),
    alternatives: present(gateway && refOf(gateway, "spec.listeners")),
    cause: gateway
      ? `${name} asks for a listener that ${nameAt(gateway, entry)} does not have`
      : `Gateway ${binding.namespace}/${binding.name} has not accepted ${name}`,
    isCertain: true,
    evidence: gateway ? [fromKubernetes(`it has ${listOf(serversOf(gateway, evidence).map(describeServer))}`)] : [],
    help: gateway
      ? "Correct the parent's sectionName or port, or leave them out."
      : "Correct the parent or the hostnames, or ask the Gateway's owner to allow this route.",
  };
}
