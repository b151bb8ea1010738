import { failsBehind, isBlackHoled, isPassedThrough, portsOf } from "../../../mesh/istio/hosts.js";
import { startOf } from "../../../mesh/istio/journey.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { servicePort, servicePortFor } from "../../../mesh/kube/services.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { HIDDEN_HOST_SYMPTOMS } from "../routing-subjects.js";
import { calls } from "../subjects.js";

export const portUndeclared = defineRule({
  id: "istio/port-undeclared",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["declared"],
  explains: HIDDEN_HOST_SYMPTOMS,
  page: {
    title: "The Service has no such port",
    cause:
      "A caller must dial the Service's own port, not the container's. The sidecar passes any other through, and nothing forwards it. Behind a headless Service it does arrive, but in plaintext, which a strict pod refuses.",
    fix: "Dial a port that the Service declares, or add this one to it.",
  },
  subjects: only(calls, ({ entersAtCaller, origin }) => !entersAtCaller && origin !== "observed"),
  check(call, evidence) {
    const { destination, target, caller } = call;
    if (!("service" in destination) || servicePort(destination.service, target.port)) return [];
    const { service } = destination;
    const { hops } = startOf(call, evidence);
    // A VirtualService or a ServiceEntry may route the port all the same.
    if (hops.length > 0 && !hops.some((hop) => isPassedThrough(hop) || isBlackHoled(hop))) return [];
    const arrives = destination.type === "headless" && !hops.some(isBlackHoled);
    if (arrives && !hops.some((hop) => failsBehind(hop, evidence))) return [];
    const byTarget = servicePortFor(service, target.port, evidence);
    return [
      {
        culprit: refOf(service, "spec.ports"),
        alternatives: present(caller.ref),
        ...(arrives
          ? { effect: "later", causesErrors: true }
          : { effect: "fails", seenAs: ["reset", "timeout", "503", "Unavailable", "UF"] }),
        message: `Service ${service.metadata.name} has no TCP port ${target.port}, so ${arrives ? "the call is passed through without mTLS" : "the connection is never forwarded"}.`,
        evidence: [fromKubernetes(`its TCP ports are ${listOf(portsOf(service).map(String)) || "none"}`)],
        help: `${byTarget && !arrives ? `${target.port} is the container's port: dial ${byTarget.port}` : "Dial a declared port"}, or add ${target.port} to the Service.`,
      },
    ];
  },
});
