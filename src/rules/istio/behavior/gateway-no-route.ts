import { isApiRoute, rulesOf, sectionFor } from "../../../mesh/istio/gateway/routes.js";
import { readsHttp } from "../../../mesh/istio/gateway/servers.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies, present } from "../../wording.js";
import {
  describeServer,
  GATEWAY_SYMPTOMS,
  gatewayFinding,
  nameAt,
  passagesEnding,
  SEEN_AS_CLOSED,
  SEEN_AS_NOT_FOUND,
} from "../gateway-subjects.js";
import { describeMatch, theCall } from "../wording.js";

export const gatewayNoRoute = defineRule({
  id: "istio/gateway-no-route",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "No rule of the host's route matches the call at the gateway",
    cause:
      "A gateway has no default route, so a request that no rule matches gets 404 NR. A VirtualService's `http` rules are for HTTP and HTTPS servers, `tls` for passthrough, and `tcp` for TCP and for TLS that ends at the gateway. A match's `port` is the server's.",
    fix: "Add a rule for the call, in the section that the server reads.",
  },
  subjects: passagesEnding("no-rule"),
  check({ entry, server, site, route, binding }) {
    if (!route || !binding) return [];
    const at = server ?? { reads: "http", port: entry.port };
    const section = isApiRoute(route) ? "rules" : sectionFor(at);
    const name = nameAt(route, entry);
    const routes = entry.hop?.trace.host?.value.routes ?? [];
    const fault = {
      culprit: refOf(route, `spec.${section}`),
      signs: readsHttp(at) ? SEEN_AS_NOT_FOUND : SEEN_AS_CLOSED,
      evidence: [
        ...(server ? [fromKubernetes(`${nameAt(server.gateway, entry)} has ${describeServer(server)}`)] : []),
        ...(entry.hop && routes.length > 0
          ? [fromProxies(entry.hop.pods, `the routes for ${site.host} match ${listOf(routes.map(describeMatch), 6)}`)]
          : []),
      ],
    };
    if (rulesOf(route, binding, at, site.install).length === 0)
      return gatewayFinding(entry, {
        ...fault,
        alternatives: present(server && refOf(server.gateway, server.field)),
        cause: `${name} has no ${section} rule for port ${at.port} of this Gateway`,
        help: `That server reads only spec.${section}. Write the rule there, with no other port or gateway in its match, or change the server's protocol or TLS mode.`,
      });
    return gatewayFinding(entry, {
      ...fault,
      cause: `No rule of ${name} matches ${section === "tls" ? `SNI ${site.host}` : theCall(entry.call)}`,
      help:
        section === "tls"
          ? "Add that name to its sniHosts."
          : "Add a rule that matches it, or a last one with no match.",
    });
  },
});
