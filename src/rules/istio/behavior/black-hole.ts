import type { Evidence } from "../../../evidence/evidence.js";
import { SERVICE_ENTRIES } from "../../../evidence/istio/resources.js";
import { BLACK_HOLE } from "../../../mesh/istio/branches.js";
import { type Call, hostHeaderOf, hostOf } from "../../../mesh/istio/call.js";
import { meshConfigRef } from "../../../mesh/istio/control-plane.js";
import { visible } from "../../../mesh/istio/declared.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { entriesFor, isBlackHoled, portsOf } from "../../../mesh/istio/hosts.js";
import { sidecarOf } from "../../../mesh/istio/sidecars.js";
import { type ObjectRef, refOf } from "../../../mesh/kube/refs.js";
import { isSlipFor } from "../../../support/nearest.js";
import { capitalize, listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { sidecarHops } from "../routing-subjects.js";
import { answers, seenFrom } from "../wording.js";

/** An entry for this host on another port, or for a slip of its name, was surely meant to admit the call. */
function nearMiss(call: Call, evidence: Evidence): { ref: ObjectRef; help: string } | undefined {
  const host = hostOf(call);
  const [entry] = entriesFor(host, call, evidence);
  if (entry)
    return portsOf(entry).includes(call.target.port)
      ? undefined
      : { ref: refOf(entry, "spec.ports"), help: `Add port ${call.target.port} to it.` };
  const { objects } = visible(SERVICE_ENTRIES, call.namespaces, evidence);
  const slip = objects.find(({ spec }) =>
    spec.hosts?.some((written) => isSlipFor(written, host, [host]) || written === `*.${host}`),
  );
  return (
    slip && { ref: refOf(slip, "spec.hosts"), help: `Its hosts are ${listOf(slip.spec.hosts ?? [])}. Add ${host}.` }
  );
}

export const blackHole = defineRule({
  id: "istio/black-hole",
  axis: "behavior",
  stage: "route",
  stream: "cds",
  views: ["held"],
  page: {
    title: "The host is not in the registry, and the proxy lets nothing else out",
    cause:
      "Under `outboundTrafficPolicy: REGISTRY_ONLY`, an HTTP call to a host that the proxy does not know gets 502, and any other connection is closed.",
    fix: "Add a ServiceEntry for the host and port, or let the caller's Sidecar use ALLOW_ANY.",
  },
  subjects: only(sidecarHops, isBlackHoled),
  check(hop, evidence) {
    const { call, trace, pod } = hop;
    const sidecar = sidecarOf(pod, call, evidence);
    const policy = sidecar?.spec.outboundTrafficPolicy
      ? refOf(sidecar, "spec.outboundTrafficPolicy")
      : meshConfigRef(call.install, "outboundTrafficPolicy");
    const near = call.destination.type === "outside" ? nearMiss(call, evidence) : undefined;
    const ending = { status: trace.ending?.status };
    return [
      {
        culprit: near?.ref ?? policy,
        alternatives: [policy],
        effect: "fails",
        seenAs: [...seenFrom(hop, ending), "UH"],
        message: `${capitalize(proxyName(hop))} does not know ${hostHeaderOf(call.target)}:${call.target.port} and is set to REGISTRY_ONLY, so it ${answers(call, ending)}.`,
        evidence: [fromProxies(hop.pods, `the call ends in ${trace.host ? "virtual host block_all" : BLACK_HOLE}`)],
        help: near?.help ?? "Create a ServiceEntry for that host and port, or use ALLOW_ANY.",
      },
    ];
  },
});
