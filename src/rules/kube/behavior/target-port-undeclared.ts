import { flatMapTogether } from "../../../evidence/attempt.js";
import type { Service } from "../../../evidence/kube-objects.js";
import { SERVICES } from "../../../evidence/kube-queries.js";
import type { Change } from "../../../evidence/manifest.js";
import { worldsOf } from "../../../mesh/change/overlay.js";
import { proposalOf } from "../../../mesh/change/proposal.js";
import { applicationPorts, isUndeclared, tcpPorts } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { portField, selectedPods, tcpServicePorts } from "../../../mesh/kube/services.js";
import { listOf } from "../../../support/text.js";
import { type Draft, defineRule, type Subjects } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";

interface Proposed {
  scope: string;
  change: Change;
  services: Service[];
}

/** Offline there are no pods. */
const proposedServices: Subjects<Proposed, Change> = {
  find(change) {
    const services = change.offline ? [] : ((proposalOf(change).byResource.get(SERVICES) ?? []) as Service[]);
    return services.length > 0 ? [{ ok: true, value: { scope: "target ports/", change, services } }] : [];
  },
};

export const targetPortUndeclared = defineRule({
  id: "kube/target-port-undeclared",
  axis: "behavior",
  stage: "server",
  views: ["declared"],
  page: {
    title: "A Service in the files forwards to a port that its pods do not declare",
    cause:
      "Every pod that the Service selects declares other ports, and not this one. An application may listen on a port without declaring it, so `validate` and `gate` only warn. If nothing listens there, every call gets 502 on Linkerd and 503 on Istio.",
    fix: "Set `targetPort` to the port that the application listens on, or declare that port in the pod.",
  },
  subjects: proposedServices,
  check({ change, services }, evidence) {
    const { after } = worldsOf(change, evidence);
    return flatMapTogether(services, (service) => {
      const pods = selectedPods(service, after);
      const [first] = pods;
      return tcpServicePorts(service).flatMap(({ port, targetPort = port }): Draft[] => {
        // A Service for scraping may lead to the proxy's own port.
        const isStray =
          typeof targetPort === "number" &&
          pods.every(
            (pod) =>
              isUndeclared({ pod, port: targetPort }) &&
              !tcpPorts(pod).some(({ containerPort }) => containerPort === targetPort),
          );
        if (!first || !isStray) return [];
        const declared = applicationPorts(first).map(({ containerPort }) => String(containerPort));
        return [
          {
            culprit: refOf(service, portField(service, port, "targetPort")),
            effect: "later",
            message: `Service ${service.metadata.name} forwards port ${port} to ${targetPort}, which its pods do not declare; if nothing listens there, every call fails.`,
            evidence: [fromKubernetes(`pod ${first.metadata.name} declares ${listOf(declared)}`)],
            help: "Set it to the port that the application listens on.",
          },
        ];
      });
    });
  },
});
