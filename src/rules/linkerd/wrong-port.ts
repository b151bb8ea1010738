import type { Evidence } from "../../evidence/evidence.js";
import { applicationPorts, isUndeclared } from "../../mesh/kube/pods.js";
import { refOf } from "../../mesh/kube/refs.js";
import { findService, portField, servicePort } from "../../mesh/kube/services.js";
import { topOwner } from "../../mesh/kube/workloads.js";
import type { Hop, Leg } from "../../mesh/linkerd/legs.js";
import { listOf } from "../../support/text.js";
import type { Draft, EvidenceLine } from "../rule.js";
import { fromKubernetes } from "../wording.js";

/** What to edit when the pod's port refuses connections. */
export function wrongPort(
  leg: Leg,
  hop: Hop,
  evidence: Evidence,
): Pick<Draft, "culprit" | "alternatives" | "help"> & { declared: EvidenceLine } {
  const owner = topOwner(hop.pod, evidence);
  const declared = fromKubernetes(
    `the pod declares ${listOf(applicationPorts(hop.pod).map(({ containerPort }) => String(containerPort))) || "no port"}`,
  );
  const { address, backend, call } = leg;
  const service = address && findService(address, evidence);
  if (!address || !service || !isUndeclared(hop))
    return {
      culprit: owner,
      declared,
      help: "Make the application listen on that port, on 0.0.0.0 and not only 127.0.0.1.",
    };
  const headless =
    call.destination.type === "headless" ? " A headless Service maps no ports: dial the container's own." : "";
  return {
    culprit:
      (servicePort(service, address.port) ? undefined : backend.source) ??
      refOf(service, portField(service, address.port, "targetPort")),
    alternatives: [owner],
    declared,
    help: `Use a port that the application listens on.${headless}`,
  };
}
