import { nearEnd } from "../../../mesh/admission/certificate.js";
import { formatRelative } from "../../../support/duration.js";
import { defineRule } from "../../rule.js";
import { consequenceOf, titleOf, webhookField } from "../broken-webhook.js";
import { renewalHelp } from "../certificate-help.js";
import { webhooks } from "../write-subjects.js";

export const webhookCertificateExpiring = defineRule({
  id: "kube/webhook-certificate-expiring",
  axis: "write",
  stage: "server",
  views: ["served"],
  page: {
    title: "A webhook's certificate expires soon",
    cause:
      "Linkerd's installer makes its validators' certificates for a year, and nothing renews them, so those get 30 days' warning. Any other gets it in the last thirtieth of its life, by when its renewal is overdue.",
    fix: "Issue a new certificate, and put its CA in caBundle.",
  },
  subjects: webhooks,
  check(subject, evidence) {
    const { webhook, health } = subject;
    const [soonest] = health.sound.toSorted((a, b) => Date.parse(a.leaf.validTo) - Date.parse(b.leaf.validTo));
    const leftMs = soonest && nearEnd(webhook, soonest.leaf, evidence.now);
    if (!soonest || leftMs === undefined) return [];
    const end = new Date(soonest.leaf.validTo).toISOString();
    return [
      {
        culprit: webhookField(webhook, "clientConfig.caBundle"),
        effect: "later",
        message: `${titleOf(webhook)} serves a certificate that expires ${formatRelative(leftMs)}, and from then on ${consequenceOf(subject)}.`,
        evidence: [{ source: `TLS handshake with ${soonest.peer.pod}`, detail: `the certificate ends at ${end}` }],
        help: renewalHelp(webhook),
      },
    ];
  },
});
