import type { Evidence } from "../../../evidence/evidence.js";
import type { VirtualService } from "../../../evidence/istio/objects.js";
import { serviceNameOf } from "../../../mesh/istio/declared.js";
import { bindingsOf, hostsField, hostsOfRoute } from "../../../mesh/istio/gateway/routes.js";
import { usesTls } from "../../../mesh/istio/gateway/servers.js";
import { serverFit } from "../../../mesh/istio/gateway/site.js";
import { bondOf, hostsOn } from "../../../mesh/istio/inventory/bonds.js";
import { markOf } from "../../../mesh/istio/origin.js";
import { isForSidecars } from "../../../mesh/istio/virtual-services.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import {
  describeServer,
  GATEWAY_SYMPTOMS,
  gatewayFinding,
  nameAt,
  passagesEnding,
  serverHostsRef,
} from "../gateway-subjects.js";
import { type Judged, judgedRoutes, judging } from "../object-subjects.js";

/** A host of a route for gateways alone that none of them serves, while they do serve its others. */
function ofRoute({ object: route, vantage }: Judged<VirtualService>, evidence: Evidence): Draft[] {
  const hosts = hostsOfRoute(route, vantage.install);
  if (hosts.length < 2 || isForSidecars(route)) return [];
  const bonds = bindingsOf(route).map((binding) => bondOf(route, binding, vantage, evidence));
  const servers = bonds.flatMap((bond) => bond?.servers ?? []);
  const [server] = servers;
  if (!server || bonds.some((bond) => bond?.outcome !== "attached")) return [];
  const served = servers.flatMap((each) => hostsOn(each, hosts));
  // Flagger, for one, always adds the Service's own name.
  const unserved = hosts.filter((host) => !served.includes(host) && !serviceNameOf(host, vantage.install));
  if (unserved.length === 0) return [];
  const [name, gateway] = [route, server.gateway].map((each) => nameAt(each, { call: vantage }));
  return [
    {
      culprit: serverHostsRef(server),
      alternatives: [refOf(route, hostsField(route))],
      effect: "inert",
      message: `${gateway} does not serve ${listOf(unserved, 3)}, so ${name} has no effect on calls for that host.`,
      evidence: [fromKubernetes(`the server is ${describeServer(server)}`)],
      help: "Add the host to the server, or take it out of the route.",
    },
  ];
}

export const gatewayHostUnserved = defineRule({
  id: "istio/gateway-host-unserved",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "No server of the Gateway lists the call's host",
    cause:
      "A gateway serves only the hosts that both a server and a route list. Another Host header gets 404, and another SNI a closed connection. A client takes its SNI from the URL, never from a Host header, and sends none to an IP address. From the objects alone, it is a warning, for a VirtualService of which the Gateways serve some public hosts and not others.",
    fix: "Add the host to the server, or call one that it lists.",
  },
  subjects: passagesEnding("host"),
  check({ entry, server, site, route }) {
    if (!server) return [];
    const { gateway, hosts } = server;
    const sni = entry.sent.tls[0]?.sni;
    const missesSni = usesTls(server) && serverFit(server, sni?.toLowerCase() ?? "") === 0;
    const name = missesSni ? sni : site.host;
    const branch = entry.hop?.link?.branch;
    const advice =
      missesSni && sni !== site.host && serverFit(server, site.host) > 0
        ? `A Host header does not set the SNI: put ${site.host} in the URL, with curl's --resolve if need be. Or add the name to the server.`
        : `${suggestion(
            name ?? "",
            hosts.map(({ host }) => host),
          )}Add the host to the server, or call one that it lists.`;
    return gatewayFinding(entry, {
      culprit: serverHostsRef(server),
      alternatives: present(
        route && refOf(route, hostsField(route)),
        branch?.hop && branch.leg?.cluster && markOf(branch.leg.cluster.value),
      ),
      cause: name
        ? `${nameAt(gateway, entry)} does not serve ${missesSni ? "SNI" : "host"} ${name} on port ${server.port}`
        : `${nameAt(gateway, entry)} picks its server by SNI, and the call has none`,
      isCertain: route !== undefined && !missesSni,
      evidence: [
        fromKubernetes(`the server is ${describeServer(server)}`),
        ...(route
          ? [fromKubernetes(`${nameAt(route, entry)} is for ${listOf(hostsOfRoute(route, site.install))}`)]
          : []),
      ],
      help: advice,
    });
  },
  alone: judging(judgedRoutes, ofRoute),
});
