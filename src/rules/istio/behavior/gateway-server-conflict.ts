import type { Evidence } from "../../../evidence/evidence.js";
import type { Gateway, VirtualService } from "../../../evidence/istio/objects.js";
import type { Vantage } from "../../../mesh/istio/declared.js";
import { bindingsOf, hostsOfRoute, isBoundTo } from "../../../mesh/istio/gateway/routes.js";
import type { Conflict, Server } from "../../../mesh/istio/gateway/servers.js";
import { serverFit } from "../../../mesh/istio/gateway/site.js";
import { droppedServers, hostsOn } from "../../../mesh/istio/inventory/bonds.js";
import { type ObjectRef, refOf } from "../../../mesh/kube/refs.js";
import { type Draft, defineRule, type EvidenceLine } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { deadServers, judgedGateways } from "../gateway-object-subjects.js";
import { describeServer, GATEWAY_SYMPTOMS, gatewayFinding, nameAt, passagesEnding } from "../gateway-subjects.js";
import { type Judged, judging } from "../object-subjects.js";

const CLASHES: Record<Conflict["over"], { field: string; has: string; help: string }> = {
  host: {
    field: "hosts",
    has: "the same host",
    help: "Keep one TLS server for a host and port, and bind every route for it to that Gateway.",
  },
  protocol: { field: "port", has: "another protocol", help: "Give one of them another port." },
  name: {
    field: "port.name",
    has: "the same port name",
    help: "Give each HTTPS server of a Gateway a port name of its own.",
  },
};

const placeOf = ({ gateway, field, listener }: Server, over: Conflict["over"]): ObjectRef =>
  refOf(gateway, listener ? field : `${field}.${CLASHES[over].field}`);

function rivalry(
  server: Server,
  winner: Server,
  entry: { call: Vantage },
): { loser: string; other: string; rival: string; evidence: EvidenceLine[] } {
  const [loser, other] = [nameAt(server.gateway, entry), nameAt(winner.gateway, entry)];
  const rival = winner.gateway === server.gateway ? `its ${winner.field.replace("spec.", "")}` : other;
  return {
    loser,
    other,
    rival,
    evidence: [fromKubernetes(`${winner.field} of ${other} is ${describeServer(winner)}`)],
  };
}

const droppedFor = (loser: string, rival: string, { over, winner }: Conflict): string =>
  `istiod drops the server of ${loser}, since ${rival} has ${CLASHES[over].has} on port ${winner.port}`;

function ofGateway(subject: Judged<Gateway>, evidence: Evidence): Draft[] {
  const { object, vantage } = subject;
  return droppedServers(object, vantage, evidence).map(([server, conflict]) => {
    const { winner, over } = conflict;
    const { loser, rival, evidence: seen } = rivalry(server, winner, { call: vantage });
    const isSpared = (route: VirtualService): boolean =>
      over === "host" &&
      (server.written?.tls?.httpsRedirect === true ||
        (bindingsOf(route).some((binding) => isBoundTo(binding, winner.gateway)) &&
          hostsOn(server, hostsOfRoute(route, vantage.install)).every((host) => serverFit(winner, host) > 0)));
    return {
      culprit: placeOf(server, over),
      alternatives: [refOf(winner.gateway, winner.field)],
      ...deadServers([server], subject, droppedFor(loser, rival, conflict), evidence, isSpared),
      evidence: seen,
      help: CLASHES[over].help,
    };
  });
}

export const gatewayServerConflict = defineRule({
  id: "istio/gateway-server-conflict",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "Another server on the port takes the place of the one that the route is bound to",
    cause:
      "istiod merges all Gateways of a pod, oldest first, and silently drops a TLS server that repeats a host, an HTTPS server that repeats a port name, and a server whose protocol cannot share the port. Of the TLS servers that remain, the one whose host fits the SNI most closely takes the call, with only its own routes.",
    fix: "Keep one server for a host and port, and bind the routes to it.",
  },
  subjects: passagesEnding("dropped", "outmatched"),
  check({ entry, server, site, route, binding }) {
    const conflict = server && site.dropped.get(server);
    const winner = conflict?.winner ?? site.handshaker;
    if (!server || !winner) return [];
    const own = placeOf(server, conflict?.over ?? "host");
    const rebinding = present(route && binding && refOf(route, binding.field));
    const [culprit = own, ...alternatives] = conflict ? [own, ...rebinding] : [...rebinding, own];
    const { loser, other, rival, evidence } = rivalry(server, winner, entry);
    return gatewayFinding(entry, {
      culprit,
      alternatives: [refOf(winner.gateway, winner.field), ...alternatives],
      cause: conflict
        ? droppedFor(loser, rival, conflict)
        : `The route is bound to a server of ${loser}, and the handshake goes to ${rival}, which fits its SNI more closely`,
      evidence,
      help: conflict ? CLASHES[conflict.over].help : `Bind the route to ${other}, or remove that server.`,
    });
  },
  alone: judging(judgedGateways, ofGateway),
});
