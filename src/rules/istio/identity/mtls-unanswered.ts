import { isMutual } from "../../../mesh/istio/links.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { HANDSHAKE_SYMPTOMS } from "../security-subjects.js";
import { links } from "../subjects.js";
import { handshakeFails, unansweredMtls } from "./disagreements.js";

export const mtlsUnanswered = defineRule({
  id: "istio/mtls-unanswered",
  axis: "identity",
  stage: "endpoints",
  stream: "cds",
  views: ["declared", "held"],
  explains: [...HANDSHAKE_SYMPTOMS, "istio/protocol-mismatch"],
  page: {
    title: "The caller's proxy starts Istio's mTLS, and no proxy answers it",
    cause:
      "A DestinationRule with the mode ISTIO_MUTUAL applies to every endpoint, also to a pod without a sidecar, a port whose PeerAuthentication is DISABLE, and a host outside the mesh. Automatic mTLS goes by the pod's tlsMode label, so it also reaches a port that is excluded from the sidecar. The handshake fails, and calls get 503 UF.",
    fix: "Remove the rule's TLS setting, or let a sidecar take that port.",
  },
  subjects: only(links, ({ tls }) => isMutual(tls)),
  check(link, evidence) {
    const { hop, label } = link.branch;
    const fault = unansweredMtls(link, evidence);
    if (!hop || !fault) return [];
    const { culprit, cause, help, deafness } = fault;
    return [
      {
        ...handshakeFails(link, `${cause}, and ${deafness.why}`),
        culprit,
        alternatives: present(deafness.source),
        evidence: [fromProxies(hop.pods, `starts mTLS towards ${listOf(link.hosts)} for ${label}`)],
        help,
      },
    ];
  },
});
