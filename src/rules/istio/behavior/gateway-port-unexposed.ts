import type { Evidence } from "../../../evidence/evidence.js";
import type { Gateway, VirtualService } from "../../../evidence/istio/objects.js";
import type { Pod, Service } from "../../../evidence/kube-objects.js";
import type { Call } from "../../../mesh/istio/call.js";
import type { Vantage } from "../../../mesh/istio/declared.js";
import { hostsOfRoute } from "../../../mesh/istio/gateway/routes.js";
import { gatewaysFor, type Server, serversOf } from "../../../mesh/istio/gateway/servers.js";
import { configures, frontsOfGateway } from "../../../mesh/istio/gateways.js";
import { portsOf } from "../../../mesh/istio/hosts.js";
import { hostsOn } from "../../../mesh/istio/inventory/bonds.js";
import { declaredPorts, doorsOf } from "../../../mesh/istio/inventory/doors.js";
import { gatewayMembers } from "../../../mesh/istio/inventory/gateway-members.js";
import { isGateway } from "../../../mesh/istio/proxy.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { selectedPods, servicePort, servicePortFor } from "../../../mesh/kube/services.js";
import { listOf } from "../../../support/text.js";
import type { Cause } from "../../kube/empty-service.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { deadServers, judgedGateways } from "../gateway-object-subjects.js";
import { GATEWAY_SYMPTOMS, nameAt, SEEN_AS_CLOSED } from "../gateway-subjects.js";
import { type Judged, judging } from "../object-subjects.js";
import { calls } from "../subjects.js";

/** The gateway pod that a call is aimed at, and the Services by which it can get there. */
function aimOf(call: Call, evidence: Evidence): { pod?: Pod; fronts: Service[] } {
  const { destination, caller, entersAtCaller, target } = call;
  const [pod] = caller.pods;
  if (entersAtCaller) return { pod, fronts: pod && !pod.spec.hostNetwork ? frontsOfGateway(pod, evidence) : [] };
  if (destination.type !== "service" || servicePort(destination.service, target.port)) return { fronts: [] };
  return { pod: selectedPods(destination.service, evidence).find(isGateway), fronts: [destination.service] };
}

function unexposed({ gateway, field, port }: Server, front: Service, call: Vantage): Cause {
  return {
    culprit: refOf(gateway, `${field}.port`),
    alternatives: [refOf(front, "spec.ports")],
    cause: `${nameAt(gateway, { call })} has its server on port ${port}, which Service ${front.metadata.name} lacks`,
    evidence: [fromKubernetes(`the Service's ports are ${listOf(portsOf(front).map(String), 6)}`)],
    help: `Use one of those, or add ${port} to the Service.`,
  };
}

function ofGateway(subject: Judged<Gateway>, evidence: Evidence): Draft[] {
  const members = gatewayMembers(subject.object, evidence);
  const doors = members.map((member) => doorsOf(member, evidence));
  const front = doors[0]?.[0]?.service;
  if (!front || doors.some((each) => each.length === 0) || members.some(({ pod }) => pod?.spec.hostNetwork)) return [];
  // A port that the pods declare may be reached without the Service, as a hostPort is.
  const open = new Set([
    ...doors.flat().flatMap(({ port, target }) => [port.port, target]),
    ...members.flatMap(declaredPorts),
  ]);
  const closed = serversOf(subject.object, evidence).filter(
    ({ port, written }) => port > 0 && !written?.bind && !open.has(port),
  );
  return open.has(undefined)
    ? []
    : closed.map((server) => {
        const { cause, ...parts } = unexposed(server, front, subject.vantage);
        const others = serversOf(subject.object, evidence).filter(
          (each) => !closed.includes(each) && !each.written?.tls?.httpsRedirect,
        );
        const isSpared = (route: VirtualService): boolean =>
          others.some((each) => hostsOn(each, hostsOfRoute(route, subject.vantage.install)).length > 0);
        return { ...parts, ...deadServers([server], subject, cause, evidence, isSpared), restsOnAbsence: true };
      });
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
      "An Istio Gateway opens a port on the pods and never on their Service, so no connection gets there. A load balancer that goes straight to the pods needs no Service port: name the pod's address then. From the objects alone, it is an error if a route has no other server for its host, and a port that the pods declare is left alone.",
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
    const { cause, ...parts } = unexposed(server, front, call);
    return [
      {
        ...parts,
        effect: "fails",
        seenAs: [...SEEN_AS_CLOSED, "timeout"],
        message: `${cause}, so no connection reaches it.`,
      },
    ];
  },
  alone: judging(judgedGateways, ofGateway),
});
