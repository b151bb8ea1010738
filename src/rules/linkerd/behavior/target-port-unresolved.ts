import { refOf } from "../../../mesh/kube/refs.js";
import { portField, servicePort } from "../../../mesh/kube/services.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { applicationPorts } from "../../../mesh/linkerd/proxy.js";
import { suggestion } from "../../../support/nearest.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes } from "../wording.js";

export const targetPortUnresolved = defineRule({
  id: "linkerd/target-port-unresolved",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The Service's targetPort names no container port",
    cause: "The pods are in the EndpointSlices and the port is not, so Get has no address to send and stays silent.",
    fix: "Use a port name that the pods declare, or the number.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    if (empty.why !== "target-port") return [];
    const {
      service,
      pods: [pod],
    } = empty;
    const port = leg.address?.port ?? leg.call.port;
    const wanted = String(servicePort(service, port)?.targetPort ?? port);
    const names = applicationPorts(pod).flatMap(({ name }) => name ?? []);
    return [
      {
        culprit: refOf(service, portField(service, port, "targetPort")),
        alternatives: [topOwner(pod, evidence)],
        ...deadLeg(leg, `No pod behind ${leg.label} has a port named "${wanted}"`, evidence),
        evidence: [fromKubernetes(`pod ${pod.metadata.name} names ${listOf(names) || "no port"}`)],
        help: `${suggestion(wanted, names)}Correct the targetPort.`,
      },
    ];
  },
});
