import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod, Service } from "../../../evidence/kube-objects.js";
import type { Call } from "../../../mesh/istio/call.js";
import { gatewaysFor, serversOf } from "../../../mesh/istio/gateway/servers.js";
import { configures, frontsOfGateway } from "../../../mesh/istio/gateways.js";
import { portsOf } from "../../../mesh/istio/hosts.js";
import { isGateway } from "../../../mesh/istio/proxy.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { selectedPods, servicePort, servicePortFor } from "../../../mesh/kube/services.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { GATEWAY_SYMPTOMS, nameAt, SEEN_AS_CLOSED } from "../gateway-subjects.js";
import { calls } from "../subjects.js";

/** The gateway pod that a call is aimed at, and the Services by which it can get there. */
function aimOf(call: Call, evidence: Evidence): { pod?: Pod; fronts: Service[] } {
  const { destination, caller, entersAtCaller, target } = call;
  const [pod] = caller.pods;
  if (entersAtCaller) return { pod, fronts: pod && !pod.spec.hostNetwork ? frontsOfGateway(pod, evidence) : [] };
  if (destination.type !== "service" || servicePort(destination.service, target.port)) return { fronts: [] };
  return { pod: selectedPods(destination.service, evidence).find(isGateway), fronts: [destination.service] };
}

export const gatewayPortUnexposed = defineRule({
  id: "istio/gateway-port-unexposed",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["declared"],
  explains: ["istio/port-undeclared", ...GATEWAY_SYMPTOMS],
  page: {
    title: "A Gateway's server is on a port that the gateway's Service lacks",
    cause:
      "An Istio Gateway opens a port on the pods and never on their Service, so no connection gets there. A load balancer that goes straight to the pods needs no Service port: name the pod's address then.",
    fix: "Move the server to one of the Service's ports, or add this one to the Service.",
  },
  subjects: only(calls, ({ origin }) => origin === "named"),
  check(call, evidence) {
    const { port } = call.target;
    const { pod, fronts } = aimOf(call, evidence);
    const [front] = fronts;
    if (!pod || !front || call.destination.type === "pod" || fronts.some((service) => servicePort(service, port)))
      return [];
    const server = gatewaysFor(call, evidence)
      .filter((gateway) => configures(gateway, pod, evidence))
      .flatMap((gateway) => serversOf(gateway, evidence))
      .find((each) => each.port === port);
    // A server may name the pod's port, which another port of the Service leads to.
    if (!server || fronts.some((service) => servicePortFor(service, port, evidence))) return [];
    return [
      {
        culprit: refOf(server.gateway, `${server.field}.port`),
        alternatives: [refOf(front, "spec.ports")],
        effect: "fails",
        seenAs: [...SEEN_AS_CLOSED, "timeout"],
        message: `${nameAt(server.gateway, { call })} has its server on port ${port}, which Service ${front.metadata.name} lacks, so no connection reaches it.`,
        evidence: [fromKubernetes(`the Service's ports are ${listOf(portsOf(front).map(String), 6)}`)],
        help: `Use one of those, or add ${port} to the Service.`,
      },
    ];
  },
});
