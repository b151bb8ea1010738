import { downstreamTlsOf } from "../../../mesh/envoy/trace/tls.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { entryAt } from "../../../mesh/istio/gateway/entries.js";
import { siteOf } from "../../../mesh/istio/gateway/site.js";
import { certificatesOf } from "../../../mesh/istio/security/certificates.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { formatRelative } from "../../../support/duration.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { SEEN_AS_CLOSED } from "../gateway-subjects.js";
import { hops } from "../subjects.js";

export const gatewayCertificateExpired = defineRule({
  id: "istio/gateway-certificate-expired",
  axis: "identity",
  stage: "route",
  stream: "sds",
  views: ["held"],
  page: {
    title: "The certificate that the gateway shows has expired",
    cause:
      "The gateway goes on serving it, and every client that checks certificates breaks off the handshake. meshdx reads the public certificate from the proxy, never the Secret, and compares it with this machine's clock. It does not judge the certificate's names or its issuer.",
    fix: "Renew the certificate in its Secret. The gateway takes it up without a restart.",
  },
  subjects: only(hops, ({ role, trace }) => role === "gateway" && trace.stream.tls !== undefined),
  check(hop, evidence) {
    const context = downstreamTlsOf(hop.trace.chain?.value.transport_socket)?.common_tls_context;
    return (context?.tls_certificate_sds_secret_configs ?? []).flatMap(({ name: resource = "" }): Draft[] => {
      const [, namespace = namespaceOf(hop.pod), name] =
        /^kubernetes(?:-gateway)?:\/\/(?:([^/]+)\/)?(.+)$/.exec(resource) ?? [];
      const [own] = certificatesOf(hop.config.find("sds", resource)?.body.tls_certificate?.certificate_chain);
      const leftMs = own ? Date.parse(own.validTo) - evidence.now : Infinity;
      if (!name || leftMs > 0) return [];
      const server = siteOf(entryAt(hop, evidence), evidence).handshaker;
      return [
        {
          culprit: { kind: "Secret", namespace, name, field: 'data["tls.crt"]' },
          alternatives: present(server && refOf(server.gateway, `${server.field}.tls`)),
          effect: "fails",
          seenAs: SEEN_AS_CLOSED,
          message: `The certificate in Secret ${name} has expired, so clients that check it cannot connect to the gateway.`,
          evidence: [
            fromProxies(
              hop.pods,
              `serves ${own?.subject?.replaceAll("\n", ", ") ?? resource}, which ended ${formatRelative(leftMs)}`,
            ),
          ],
          help: "Renew it, or find out why whatever renews it has not.",
          kubectl: ["describe", "secret", name],
        },
      ];
    });
  },
});
