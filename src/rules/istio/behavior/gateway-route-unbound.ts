import type { Evidence } from "../../../evidence/evidence.js";
import type { Gateway, VirtualService } from "../../../evidence/istio/objects.js";
import { GATEWAYS, VIRTUAL_SERVICES } from "../../../evidence/istio/resources.js";
import { list } from "../../../evidence/kube-queries.js";
import { hostsMeet, namespaceOf } from "../../../mesh/istio/declared.js";
import { faultIn } from "../../../mesh/istio/gateway/api-routes.js";
import { DETACHED } from "../../../mesh/istio/gateway/attachment.js";
import { hostsOfRoute, isApiRoute } from "../../../mesh/istio/gateway/routes.js";
import { gatewaysFor, serversOf } from "../../../mesh/istio/gateway/servers.js";
import { bondOf, hostsOn } from "../../../mesh/istio/inventory/bonds.js";
import { gatewayOf, routesBoundTo } from "../../../mesh/istio/inventory/gateway-members.js";
import { registrantsOf } from "../../../mesh/istio/inventory/registry.js";
import { refusePartial } from "../../../mesh/istio/inventory/sight.js";
import { findService } from "../../../mesh/kube/services.js";
import { indexedBy } from "../../../support/collections.js";
import { anyOf, type Draft, defineRule } from "../../rule.js";
import { present } from "../../wording.js";
import { type JudgedBond, judgedBonds, routeLost, unbonded } from "../gateway-object-subjects.js";
import { fromStatus, GATEWAY_SYMPTOMS, gatewayFinding, passagesEnding, strayPassages } from "../gateway-subjects.js";
import { allOf, type Judged, judgedRoutes, judging } from "../object-subjects.js";
import { whyUnbound } from "./gateway-route-faults.js";

function ofBond(subject: JudgedBond, evidence: Evidence): Draft[] {
  const { object: route, binding, vantage } = subject;
  const bond = bondOf(route, binding, vantage, evidence);
  if (!bond || bond.outcome === "attached" || bond.outcome === "other-hosts") return [];
  const {
    outcome,
    namespace,
    servers: [server],
  } = bond;
  // There the parent is a Service that lacks its kind, which istio/route-unused says.
  if (outcome === "dangling" && binding.parent && findService(binding, evidence)) return [];
  const hosts = hostsOfRoute(route, vantage.install);
  const [host = "*"] = server ? hostsOn(server, hosts) : hosts;
  const gateways =
    outcome === "dangling"
      ? gatewaysFor({ ...vantage, namespaces: [...vantage.namespaces, binding.namespace] }, evidence)
      : present(gatewayOf(binding, evidence));
  const site = { gateways, servers: [], onPort: [], host, namespace, install: vantage.install };
  const fault = whyUnbound({ outcome, binding, server, site, entry: { call: vantage } }, route, evidence);
  const readsLabels = server?.listener?.allowedRoutes?.namespaces?.from === "Selector";
  return fault
    ? [{ ...unbonded(subject, fault, evidence), restsOnAbsence: outcome === "dangling" || readsLabels }]
    : [];
}

const servingByName = indexedBy((gateway: Gateway) =>
  (gateway.spec.servers ?? []).flatMap(({ hosts = [] }) => hosts.map((host) => host.replace(/.*\//, ""))),
);

/** A route for sidecars only, whose public host a Gateway beside it names and has no route for. */
function ofUnbound({ object: route, vantage }: Judged<VirtualService>, evidence: Evidence): Draft[] {
  if (route.spec.gateways) return [];
  const beside = evidence.need(list(GATEWAYS, namespaceOf(route)));
  return hostsOfRoute(route, vantage.install)
    .flatMap((host): Draft[] => {
      const gateways = host.startsWith("*") ? [] : servingByName(beside, host);
      const isRouted = (gateway: Gateway): boolean =>
        routesBoundTo(gateway, vantage, evidence).some((other) =>
          hostsOfRoute(other, vantage.install).some((each) => hostsMeet(each, host)),
        );
      if (gateways.length === 0 || gateways.some(isRouted) || registrantsOf(host, vantage, evidence).length > 0)
        return [];
      refusePartial(VIRTUAL_SERVICES, evidence);
      const onPort = gateways.flatMap((gateway) => serversOf(gateway, evidence));
      const site = { gateways, servers: onPort, onPort, host, install: vantage.install };
      const fault = whyUnbound({ outcome: "unbound", site, entry: { call: vantage } }, route, evidence);
      return fault ? [{ ...routeLost(fault, false), restsOnAbsence: true }] : [];
    })
    .slice(0, 1);
}

export const gatewayRouteUnbound = defineRule({
  id: "istio/gateway-route-unbound",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "The route for the host is not bound to the gateway",
    cause:
      "A VirtualService names no Gateway, one that does not exist, or one in another namespace without that namespace; or it is not exported to the gateway's pods; or the server's `namespace/host` shuts it out. A Gateway API route names a missing parent or listener, or the listener's `allowedRoutes` do not admit it. The gateway then has no route for the host, and answers 404, or gives the call to a wider route. From the objects alone, it is a warning where another Gateway takes the route.",
    fix: "Name the Gateway with its namespace, and let it take routes from the route's.",
  },
  subjects: anyOf(passagesEnding("unbound", ...DETACHED), strayPassages),
  check(passage, evidence) {
    const { route, binding, entry } = passage;
    const fault = route && whyUnbound(passage, route, evidence);
    if (!fault) return [];
    const status = isApiRoute(route) ? fromStatus(faultIn(route, "Accepted", binding?.parent)) : [];
    return gatewayFinding(entry, { ...fault, evidence: [...fault.evidence, ...status] });
  },
  alone: allOf(judging(judgedBonds, ofBond), judging(judgedRoutes, ofUnbound)),
});
