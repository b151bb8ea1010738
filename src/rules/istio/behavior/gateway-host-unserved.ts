import { hostsField, hostsOfRoute } from "../../../mesh/istio/gateway/routes.js";
import { usesTls } from "../../../mesh/istio/gateway/servers.js";
import { serverFit } from "../../../mesh/istio/gateway/site.js";
import { markOf } from "../../../mesh/istio/origin.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { describeServer, GATEWAY_SYMPTOMS, gatewayFinding, nameAt, passagesEnding } from "../gateway-subjects.js";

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
      "A gateway serves only the hosts that both a server and a route list. Another Host header gets 404, and another SNI a closed connection. A client takes its SNI from the URL, never from a Host header, and sends none to an IP address.",
    fix: "Add the host to the server, or call one that it lists.",
  },
  subjects: passagesEnding("host"),
  check({ entry, server, site, route }) {
    if (!server) return [];
    const { gateway, field, listener, hosts } = server;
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
      culprit: refOf(gateway, `${field}.${listener ? "hostname" : "hosts"}`),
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
});
