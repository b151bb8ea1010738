import { derived, type Evidence } from "../../../evidence/evidence.js";
import { API_GATEWAYS, GATEWAY_GROUP, type Reference, type RouteObject } from "../../../evidence/gateway-api.js";
import type { Gateway, VirtualService } from "../../../evidence/istio/objects.js";
import { GATEWAYS, VIRTUAL_SERVICES } from "../../../evidence/istio/resources.js";
import { ALL_NAMESPACES, list, PODS, type Resource } from "../../../evidence/kube-queries.js";
import { indexedBy } from "../../../support/collections.js";
import { named } from "../../kube/refs.js";
import { namespaceOf, type Vantage, visible } from "../declared.js";
import { conditionsOf, referredNamespace } from "../gateway/api-routes.js";
import { type Binding, bindingsOf } from "../gateway/routes.js";
import { type AnyGateway, isApiGateway } from "../gateway/servers.js";
import { isGateway } from "../proxy.js";
import { isIstioNamespace, type Member, membersWith, nowOrLater } from "./members.js";

/** By "namespace/name". */
export function gatewayCalled<T extends AnyGateway>(
  reference: string,
  kind: Resource<T>,
  evidence: Evidence,
): T | undefined {
  const [namespace = "", name = ""] = reference.split("/");
  return named(evidence.need(list(kind, namespace)), name);
}

export function gatewayOf({ namespace, name, parent }: Binding, evidence: Evidence): AnyGateway | undefined {
  return gatewayCalled<AnyGateway>(`${namespace}/${name}`, parent ? API_GATEWAYS : GATEWAYS, evidence);
}

/** The gateway pods that an Istio Gateway configures, or will. They are looked for beside it first. */
export const gatewayMembers = derived((gateway: Gateway, evidence): Member[] => {
  const within = (namespace: string): Member[] =>
    nowOrLater(membersWith(gateway.spec.selector ?? {}, namespace, evidence)).filter(
      ({ pod }) => !pod || isGateway(pod),
    );
  const beside = within(namespaceOf(gateway));
  return beside.length > 0 ? beside : within(ALL_NAMESPACES);
});

const byGateway = indexedBy((service: VirtualService) =>
  bindingsOf(service).map(({ namespace, name }) => `${namespace}/${name}`),
);

export function routesBoundTo({ metadata }: Gateway, { namespaces }: Vantage, evidence: Evidence): VirtualService[] {
  return byGateway(visible(VIRTUAL_SERVICES, namespaces, evidence).objects, `${metadata.namespace}/${metadata.name}`);
}

/** Istio's own classes are istio, istio-remote, istio-waypoint and the like. */
export const isIstioGateway = (gateway: AnyGateway): boolean =>
  !isApiGateway(gateway) || /^istio(-|$)/.test(gateway.spec.gatewayClassName ?? "");

/** Whether this parent makes the route Istio's business, and not another mesh's or another gateway's. */
export function isIstioParent(route: RouteObject, parent: Reference, evidence: Evidence): boolean {
  const home = referredNamespace(route, parent);
  if (parent.kind === "Service" || parent.kind === "ServiceEntry")
    return (
      isIstioNamespace(namespaceOf(route), evidence) ||
      (parent.group === "" && evidence.need(list(PODS, namespaceOf(route))).length === 0)
    );
  if (conditionsOf(route, "Accepted", parent).length > 0) return true;
  if ((parent.kind ?? "Gateway") !== "Gateway" || (parent.group ?? GATEWAY_GROUP) !== GATEWAY_GROUP) return false;
  const gateway = gatewayCalled(`${home}/${parent.name}`, API_GATEWAYS, evidence);
  return gateway ? isIstioGateway(gateway) : isIstioNamespace(namespaceOf(route), evidence);
}
