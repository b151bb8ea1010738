import { policySource } from "../../../mesh/istio/destination-rules.js";
import type { Entry } from "../../../mesh/istio/gateway/entries.js";
import { usesTls } from "../../../mesh/istio/gateway/servers.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { Unmodelled } from "../../../support/errors.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import {
  describeServer,
  GATEWAY_SYMPTOMS,
  gatewayFinding,
  nameAt,
  passagesEnding,
  SEEN_AS_CLOSED,
} from "../gateway-subjects.js";

function spoken({ sent: { tls, request } }: Entry): string {
  if (tls.length > 1) return "TLS inside a proxy's own TLS";
  return tls.length > 0 ? (request ? "HTTPS" : "TLS") : request ? "plain HTTP" : "not HTTP";
}

export const gatewayProtocolMismatch = defineRule({
  id: "istio/gateway-protocol-mismatch",
  axis: "behavior",
  stage: "route",
  stream: "lds",
  views: ["declared"],
  explains: GATEWAY_SYMPTOMS,
  page: {
    title: "The Gateway's server expects another protocol than the call's",
    cause:
      "An HTTP server cannot read TLS, and an HTTPS or TLS server cannot read plaintext. On the way to an egress gateway, the caller's DestinationRule decides which of them is sent.",
    fix: "Correct the server's protocol and TLS mode, or call it as it expects.",
  },
  subjects: passagesEnding("protocol"),
  check({ entry, server }, evidence) {
    if (!server) return [];
    if (entry.call.target.scheme === "tcp" && entry.sent.tls.length === 0 && usesTls(server))
      throw new Unmodelled(
        "gateway protocol",
        `port ${entry.port} of the gateway expects TLS, and a tcp:// target does not say whether the caller starts it`,
        "If it does, write the target as https://, with the name that it sends as SNI.",
      );
    const branch = entry.hop?.link?.branch ?? entry.unread?.branch;
    const { gateway, field, port, protocol } = server;
    return gatewayFinding(entry, {
      culprit: refOf(gateway, `${field}${server.listener ? "" : ".port"}.protocol`),
      alternatives: present(branch && policySource(branch, "tls", evidence)),
      cause: `Port ${port} of ${nameAt(gateway, entry)} is ${protocol} and the call is ${spoken(entry)}`,
      signs: [...SEEN_AS_CLOSED, "400"],
      evidence: [fromKubernetes(`the server is ${describeServer(server)}`)],
      help: usesTls(server)
        ? "Call it with TLS, or make the server HTTP."
        : "Make the server HTTPS, TLS or TCP, or call it in plain HTTP.",
    });
  },
});
