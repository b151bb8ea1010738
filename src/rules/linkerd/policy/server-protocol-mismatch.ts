import { withField } from "../../../mesh/kube/refs.js";
import { annotationSource } from "../../../mesh/kube/workloads.js";
import { isConnectionOnly, isHintedOpaque } from "../../../mesh/linkerd/gates.js";
import { policyLabel } from "../../../mesh/linkerd/inbound.js";
import { fixedProtocol } from "../../../mesh/linkerd/outbound-declared.js";
import { OPAQUE_PORTS } from "../../../mesh/linkerd/proxy.js";
import { portView } from "../../../mesh/linkerd/routing.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { refusal } from "../refusal.js";
import { gates } from "../subjects.js";

export const serverProtocolMismatch = defineRule({
  id: "linkerd/server-protocol-mismatch",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  page: {
    title: "The Server's proxyProtocol does not fit the call",
    cause:
      "A Server fixed to `HTTP/1`, `HTTP/2` or `gRPC` closes every connection that arrives as opaque, whatever its authorizations say. A meshed caller sends one whenever the Service or the pod marks the port opaque. From a caller without a proxy it also takes only its own version of HTTP.",
    fix: "Make the Server's `proxyProtocol` and the opaque settings agree; `unknown` takes everything.",
  },
  subjects: only(gates, ({ decision }) => decision.outcome === "wrong-protocol"),
  check(gate, evidence) {
    const {
      call,
      policy,
      view,
      leg,
      hops: [hop],
    } = gate;
    if (!policy.server) return [];
    const { outcome, evidence: seen, seenAs } = refusal(gate, evidence);
    const byService =
      leg.routing.opaque && "service" in call.destination
        ? fixedProtocol(portView(call, call.destination.service))
        : undefined;
    const byPod = isHintedOpaque(view) ? annotationSource(view.pod, OPAQUE_PORTS, evidence) : undefined;
    const arrives = isConnectionOnly(leg, hop, policy)
      ? "an opaque connection"
      : `plain ${call.http2 ? "HTTP/2" : "HTTP/1"}`;
    return [
      {
        culprit: withField(policy.server, "spec.proxyProtocol"),
        alternatives: present(byService?.source, byPod),
        effect: "fails",
        seenAs,
        message: `${policyLabel(policy)} takes only ${policy.protocol === "http1" ? "HTTP/1" : "HTTP/2"} on port ${view.port} and this call arrives as ${arrives}, so ${outcome}.`,
        evidence: [
          ...present(
            byService && fromKubernetes(`the Service's port is opaque: ${byService.why}`),
            byPod && fromKubernetes("the pod's port is opaque"),
          ),
          ...seen,
        ],
        help: "Set its proxyProtocol to unknown, or stop marking the port opaque.",
      },
    ];
  },
});
