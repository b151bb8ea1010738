import { topOwner } from "../../../mesh/kube/workloads.js";
import { issuerLifetimes, issuerRef } from "../../../mesh/linkerd/certificates.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { DAY_MS, formatRelative, HOUR_MS } from "../../../support/duration.js";
import { defineRule } from "../../rule.js";
import { meshes } from "../subjects.js";
import { CERTIFICATE_SYMPTOMS } from "./symptoms.js";

/** cert-manager commonly renews a 48-hour issuer with a day to spare, so only a shorter time is worth a warning there. */
const WARN_MS = { rotated: 12 * HOUR_MS, manual: 30 * DAY_MS };

export const issuerExpiry = defineRule({
  id: "linkerd/issuer-expiry",
  axis: "identity",
  stage: "control-plane",
  views: ["served"],
  explains: [...CERTIFICATE_SYMPTOMS, "linkerd/identity-down", "linkerd/control-plane-down"],
  page: {
    title: "The issuer certificate has expired, or soon will",
    cause:
      "No proxy certificate outlives its issuer, and none can be renewed after it. The pods stay Ready while their calls fail. The time comes from the identity service's `issuer_cert_ttl_seconds`; the Secret is never read. It warns 30 days ahead, or 12 hours for an issuer that cert-manager rotates.",
    fix: "Put a new issuer, signed by the same trust anchor, in Secret linkerd-identity-issuer. Then restart the pods whose certificates had expired.",
  },
  subjects: meshes,
  check({ install }, evidence) {
    const [soonest] = issuerLifetimes(install, evidence).sort((a, b) => a.leftMs - b.leftMs);
    if (!soonest || soonest.leftMs > (install.issuerScheme === "kubernetes.io/tls" ? WARN_MS.rotated : WARN_MS.manual))
      return [];
    const { replica, leftMs } = soonest;
    return [
      {
        culprit: issuerRef(install),
        alternatives: [topOwner(replica, evidence)],
        effect: leftMs <= 0 ? "fails" : "later",
        seenAs: SEEN_AS.hangs,
        message:
          leftMs <= 0
            ? "The issuer certificate has expired, and with it every proxy certificate that it signed, so mTLS calls fail while the pods stay Ready."
            : `The issuer certificate expires ${formatRelative(leftMs)}, and every mTLS call will then fail.`,
        evidence: [
          { source: `metrics of ${replica.metadata.name}`, detail: `the issuer's end is ${formatRelative(leftMs)}` },
        ],
        help: "Replace it with one signed by the same trust anchor, then restart the pods whose certificates expired.",
      },
    ];
  },
});
