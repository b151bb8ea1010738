import { policySource } from "../../../mesh/istio/destination-rules.js";
import { entryAt } from "../../../mesh/istio/gateway/entries.js";
import { siteOf } from "../../../mesh/istio/gateway/site.js";
import { isMutual } from "../../../mesh/istio/links.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { Unmodelled } from "../../../support/errors.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { describeServer, GATEWAY_SYMPTOMS, gatewayFinding, nameAt, SEEN_AS_CLOSED } from "../gateway-subjects.js";
import { hopsEnding } from "../subjects.js";
import { ownerOf } from "../wording.js";

export const gatewayClientRefused = defineRule({
  id: "istio/gateway-client-refused",
  axis: "identity",
  stage: "route",
  stream: "lds",
  views: ["declared", "held"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "The gateway's server wants a client certificate that the caller does not show",
    cause:
      "An ISTIO_MUTUAL server takes only a sidecar's certificate, which a caller sends when its DestinationRule says so. A MUTUAL server takes one from its own CA. meshdx cannot know which certificate an application sends, so there this is unknown unless `--status` says that the connection failed.",
    fix: "Give the caller a certificate that the server accepts, or change the server's TLS mode.",
  },
  subjects: only(
    hopsEnding("handshake"),
    ({ role, trace, call }) => role === "gateway" && call.origin === "named" && trace.arrival.tls.length > 0,
  ),
  check(hop, evidence) {
    const entry = entryAt(hop, evidence);
    const server = siteOf(entry, evidence).handshaker;
    const mode = server?.written?.tls?.mode;
    const branch = hop.link?.branch;
    const isMesh = mode === "ISTIO_MUTUAL";
    if (!(isMesh || isMutual(hop.link?.tls)) && !sawOneOf(hop.call, SEEN_AS_CLOSED))
      throw new Unmodelled(
        "client certificate",
        "the gateway asks for a client certificate, and meshdx cannot know which one the caller shows",
        "If the connection fails, pass --status reset.",
      );
    return gatewayFinding(entry, {
      culprit: server ? refOf(server.gateway, `${server.field}.tls`) : ownerOf(hop, evidence),
      alternatives: present(branch && policySource(branch, "tls", evidence), hop.call.caller.ref),
      cause: `${server ? nameAt(server.gateway, entry) : "The gateway"} wants a client certificate that the caller ${isMesh ? "does not" : "may not"} show`,
      evidence: server
        ? [fromKubernetes(`the server is ${describeServer(server)}${mode ? `, in mode ${mode}` : ""}`)]
        : [],
      help: isMesh
        ? "Call it from a sidecar, with a DestinationRule whose TLS mode is ISTIO_MUTUAL, or change the server's mode."
        : "Check the caller's certificate against the server's CA and names, or make the server SIMPLE.",
    });
  },
});
