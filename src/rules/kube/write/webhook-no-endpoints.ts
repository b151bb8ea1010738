import { defineBrokenWebhookRule } from "../broken-webhook.js";

export const webhookNoEndpoints = defineBrokenWebhookRule({
  id: "kube/webhook-no-endpoints",
  views: ["declared"],
  page: {
    title: "A webhook's Service has no ready endpoint",
    cause:
      "Its pods are down or unready, or the Service does not select them. Under failurePolicy Fail, nothing that the webhook covers can be written. Under Ignore, everything is admitted unchecked.",
    fix: "Bring the pods back, or correct the Service's selector. istiod turns Ignore back into Fail, so changing the policy is no lasting way round it.",
  },
  wordings: {
    "no-endpoints": ({ webhook: { service } }) => ({
      cause: "has no ready endpoint",
      field: "clientConfig.service",
      help: `Bring back the pods behind Service ${service?.name}, or correct its selector and target port.`,
      kubectl: ["-n", service?.namespace ?? "", "describe", "service", service?.name ?? ""],
    }),
  },
});
