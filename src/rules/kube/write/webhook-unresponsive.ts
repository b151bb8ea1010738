import { defineBrokenWebhookRule } from "../broken-webhook.js";

export const webhookUnresponsive = defineBrokenWebhookRule({
  id: "kube/webhook-unresponsive",
  views: ["served"],
  page: {
    title: "A ready replica of a webhook does not answer",
    cause:
      "The pod is an endpoint of the webhook's Service, and twice in a row it stayed mute in a TLS handshake, or nothing listened on the port. A write that the API server sends there waits out the webhook's timeout or fails at once. It is then refused under failurePolicy Fail, and admitted unchecked under Ignore.",
    fix: "Replace a pod that hangs. Where nothing listens, correct the Service's targetPort.",
  },
  wordings: {
    mute: ({ webhook: { service } }, { pod = "" }) => ({
      cause: "hangs",
      field: "clientConfig.service",
      help: "Replace the pod, which is still Ready and so still gets calls.",
      kubectl: ["-n", service?.namespace ?? "", "delete", "pod", pod],
    }),
    refused: ({ webhook: { service } }) => ({
      cause: "is not listening",
      field: "clientConfig.service",
      help: `Check the targetPort of Service ${service?.name}, and the log of its pods.`,
      kubectl: ["-n", service?.namespace ?? "", "describe", "service", service?.name ?? ""],
    }),
  },
});
