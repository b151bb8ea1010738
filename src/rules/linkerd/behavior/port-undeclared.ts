import { optional } from "../../../evidence/attempt.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { servicePortFor, tcpServicePorts } from "../../../mesh/kube/services.js";
import { UNDEFINED_PORT_ROUTE } from "../../../mesh/linkerd/outbound.js";
import { firstServed, servedOutbound } from "../../../mesh/linkerd/served.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { serviceRoutings } from "../subjects.js";

export const portUndeclared = defineRule({
  id: "linkerd/port-undeclared",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  page: {
    title: "The Service has no such port",
    cause:
      "A caller must dial the Service's own port, not the container's. For any other, the outbound API serves a route that forbids the connection, so it is reset with no status. Get does not show this: it answers for any port.",
    fix: "Dial a port that the Service declares, or add this one to it.",
  },
  subjects: only(serviceRoutings, ({ refusal }) => refusal === "undeclared-port"),
  check({ call, service }, evidence) {
    const ports = tcpServicePorts(service);
    const byTarget = servicePortFor(service, call.port, evidence);
    const served = call.caller.proxied
      ? optional(() => firstServed(call.install, (replica) => servedOutbound(call, replica, evidence), evidence))
      : undefined;
    const forbids = served?.connectionRoutes.some(({ name }) => name === UNDEFINED_PORT_ROUTE);
    return [
      {
        culprit: refOf(service, "spec.ports"),
        alternatives: present(call.caller.ref),
        effect: "fails",
        seenAs: ["reset", "timeout", "Unavailable"],
        message: `Service ${service.metadata.name} has no TCP port ${call.port}, so ${call.caller.proxied ? "the caller's proxy resets the connection" : "the connection is never forwarded"}.`,
        evidence: present(
          fromKubernetes(`its TCP ports are ${listOf(ports.map(({ port }) => String(port))) || "none"}`),
          forbids
            ? {
                source: "outbound policy",
                detail: `serves route ${UNDEFINED_PORT_ROUTE}, which forbids the connection`,
              }
            : undefined,
        ),
        help: `${byTarget ? `${call.port} is the container's port: dial ${byTarget.port}` : "Dial a declared port"}, or add ${call.port} to the Service.`,
      },
    ];
  },
});
