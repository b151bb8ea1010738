import type { Evidence } from "../../../evidence/evidence.js";
import { applicationOf, totalOf } from "../../../mesh/istio/counters.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { sidecarOf } from "../../../mesh/istio/sidecars.js";
import { isUndeclared } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { connectFailures, failureEvidence, SEEN_AS_UNREACHABLE, strayTargetPort } from "../connect-failures.js";
import { hops } from "../subjects.js";
import { answers, ownerOf } from "../wording.js";

/** A Sidecar's ingress listener forwards to a port of its own choice. */
function strayEndpoint({ pod, call, link }: Hop, port: number, evidence: Evidence): ReturnType<typeof strayTargetPort> {
  const sidecar = isUndeclared({ pod, port }) ? sidecarOf(pod, call, evidence) : undefined;
  const index = sidecar?.spec.ingress?.findIndex((listener) => listener.port?.number === link?.port) ?? -1;
  if (!sidecar || index < 0) return undefined;
  return {
    ref: refOf(sidecar, `spec.ingress[${index}].defaultEndpoint`),
    seen: fromKubernetes(`it forwards port ${link?.port} to ${port}, which the pods do not declare`),
  };
}

export const portNotListening = defineRule({
  id: "istio/port-not-listening",
  axis: "behavior",
  stage: "server",
  views: ["declared", "held"],
  page: {
    title: "The destination's proxy cannot connect to its own application",
    cause:
      "Nothing listens on the port that the Service forwards to, or the application listens on localhost only: the sidecar dials the pod's own address. Calls get 503 UF. It is a warning where no call is failing at the moment, and where none has been made yet to a port that the pod does not declare.",
    fix: "Correct the Service's targetPort or the Sidecar's defaultEndpoint, or make the application listen on that port, on all addresses.",
  },
  subjects: hops,
  check(hop, evidence) {
    const { call, link } = hop;
    const counted = applicationOf(hop);
    if (!counted || !link) return [];
    const failures = connectFailures(counted, call, evidence);
    const port = hop.trace.legs[0]?.endpoints?.[0]?.port ?? link.port;
    const stray = port === link.port ? strayTargetPort(link, evidence) : strayEndpoint(hop, port, evidence);
    if (!failures && (!stray || totalOf(counted, "cx_total", evidence) > 0)) return [];
    const outcome = answers(call, { status: hop.trace.isHttp ? 503 : undefined, flag: "UF" });
    return [
      {
        culprit: stray?.ref ?? ownerOf(hop, evidence),
        alternatives: [ownerOf(hop, evidence)],
        effect: failures?.isNow || (failures && stray) ? "fails" : "later",
        seenAs: SEEN_AS_UNREACHABLE,
        message: failures
          ? `The application refuses connections on port ${port}, so ${stray ? "the destination's proxy" : proxyName(hop)} ${outcome}.`
          : `No call has yet reached port ${port}, which the pod does not declare; if nothing listens there, ${stray ? "the destination's proxy" : proxyName(hop)} ${outcome}.`,
        evidence: present(failures && failureEvidence(counted, failures, "its application"), stray?.seen),
        help: stray
          ? "Set it to the port that the application listens on."
          : "Check that the application is up, and listens on all addresses and not on localhost alone.",
      },
    ];
  },
});
