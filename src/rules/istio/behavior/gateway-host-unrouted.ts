import { faultIn } from "../../../mesh/istio/gateway/api-routes.js";
import { hostsField, hostsOfRoute, isApiRoute } from "../../../mesh/istio/gateway/routes.js";
import { readsHttp } from "../../../mesh/istio/gateway/servers.js";
import { bondOf } from "../../../mesh/istio/inventory/bonds.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { judgedBonds, unbonded } from "../gateway-object-subjects.js";
import {
  describeServer,
  fromStatus,
  GATEWAY_SYMPTOMS,
  gatewayFinding,
  nameAt,
  passagesEnding,
  SEEN_AS_CLOSED,
  SEEN_AS_NOT_FOUND,
  serverHostsRef,
} from "../gateway-subjects.js";
import { judging } from "../object-subjects.js";

export const gatewayHostUnrouted = defineRule({
  id: "istio/gateway-host-unrouted",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "The Gateway serves the host, and no route that is bound to it does",
    cause:
      "A route applies at a gateway only for the hosts that it shares with the server. A short name in a VirtualService's `hosts` is a Service's, not a public one. A TCP or TLS server without a route gets no listener at all. From the objects alone, this is the finding for a route and a Gateway that share no host, and the Gateway is its alternative.",
    fix: "Add the host to the route, or write a route for it.",
  },
  subjects: passagesEnding("other-hosts", "no-route"),
  check({ entry, server, site, route, binding }) {
    const serving = server ? [fromKubernetes(`${nameAt(server.gateway, entry)} has ${describeServer(server)}`)] : [];
    const own = server && serverHostsRef(server);
    const signs = server && !readsHttp(server) ? SEEN_AS_CLOSED : SEEN_AS_NOT_FOUND;
    if (route) {
      const hosts = listOf(hostsOfRoute(route, site.install), 3);
      const isUnmet = server !== undefined && !readsHttp(server);
      return gatewayFinding(entry, {
        culprit: refOf(route, hostsField(route)),
        alternatives: present(own),
        cause: `${nameAt(route, entry)} is for ${hosts}, and not for ${isUnmet ? "a host of its Gateway" : site.host}`,
        signs,
        evidence: [...serving, ...(isApiRoute(route) ? fromStatus(faultIn(route, "Accepted", binding?.parent)) : [])],
        help: `Give it ${isUnmet ? "a host that the server lists" : `the host ${site.host}, or call one that both it and the Gateway list`}.`,
      });
    }
    if (!server || !own) return [];
    return gatewayFinding(entry, {
      culprit: own,
      cause: `No route for ${site.host} is bound to ${nameAt(server.gateway, entry)}`,
      signs,
      evidence: serving,
      help: `Bind ${server.listener ? "a route" : "a VirtualService"} for that host to it, or check the call's host.`,
    });
  },
  alone: judging(judgedBonds, (subject, evidence) => {
    const { object: route, binding, vantage } = subject;
    const bond = bondOf(route, binding, vantage, evidence);
    const [server] = bond?.outcome === "other-hosts" ? bond.servers : [];
    if (!server) return [];
    const [name, gateway] = [route, server.gateway].map((each) => nameAt(each, { call: vantage }));
    const fault = {
      culprit: refOf(route, hostsField(route)),
      alternatives: [serverHostsRef(server)],
      cause: `${name} is for ${listOf(hostsOfRoute(route, vantage.install), 3)}, and not for a host of ${gateway}`,
      evidence: [fromKubernetes(`${gateway} has ${listOf(bond?.servers.map(describeServer) ?? [], 3)}`)],
      help: "Give it a host that the server lists, or add its host to the server.",
    };
    return [unbonded(subject, fault, evidence)];
  }),
});
