import type { Conflict } from "../../../mesh/istio/gateway/servers.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { describeServer, GATEWAY_SYMPTOMS, gatewayFinding, nameAt, passagesEnding } from "../gateway-subjects.js";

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
    const own = refOf(
      server.gateway,
      server.listener ? server.field : `${server.field}.${CLASHES[conflict?.over ?? "host"].field}`,
    );
    const rebinding = present(route && binding && refOf(route, binding.field));
    const [culprit = own, ...alternatives] = conflict ? [own, ...rebinding] : [...rebinding, own];
    const [loser, other] = [nameAt(server.gateway, entry), nameAt(winner.gateway, entry)];
    const rival = winner.gateway === server.gateway ? `its ${winner.field.replace("spec.", "")}` : other;
    return gatewayFinding(entry, {
      culprit,
      alternatives: [refOf(winner.gateway, winner.field), ...alternatives],
      cause: conflict
        ? `istiod drops the server of ${loser}, since ${rival} has ${CLASHES[conflict.over].has} on port ${winner.port}`
        : `The route is bound to a server of ${loser}, and the handshake goes to ${rival}, which fits its SNI more closely`,
      evidence: [fromKubernetes(`${winner.field} of ${other} is ${describeServer(winner)}`)],
      help: conflict ? CLASHES[conflict.over].help : `Bind the route to ${other}, or remove that server.`,
    });
  },
});
