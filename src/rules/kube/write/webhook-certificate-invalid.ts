import { defineBrokenWebhookRule } from "../broken-webhook.js";
import { renewalHelp } from "../certificate-help.js";
import type { WebhookSubject } from "../write-subjects.js";

const worded =
  (cause: string, field = "clientConfig.caBundle") =>
  ({ webhook }: WebhookSubject) => ({ cause, field, help: renewalHelp(webhook) });

export const webhookCertificateInvalid = defineBrokenWebhookRule({
  id: "kube/webhook-certificate-invalid",
  views: ["served"],
  page: {
    title: "The API server does not trust a webhook's certificate",
    cause:
      "The certificate that a replica serves has expired, lacks the Service's name, or does not chain to the caBundle, which may be empty. Under failurePolicy Fail, nothing that the webhook covers can be written. Under Ignore, Linkerd's default, it fails open and nothing shows it. The certificate comes from a handshake; no Secret is read.",
    fix: "Issue a new certificate for SERVICE.NAMESPACE.svc, and put its CA in caBundle. Then validate what was applied meanwhile.",
  },
  wordings: {
    lapsed: worded("serves a certificate that has expired or is not yet valid"),
    untrusted: worded("serves a certificate that does not chain to its caBundle"),
    misnamed: worded("serves a certificate for another name", "clientConfig.service"),
    "bundle-empty": worded("has an empty caBundle"),
  },
});
