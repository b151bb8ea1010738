import { defineBrokenWebhookRule } from "../broken-webhook.js";

export const webhookServiceMissing = defineBrokenWebhookRule({
  id: "kube/webhook-service-missing",
  views: ["declared"],
  page: {
    title: "A webhook points at a Service or a port that does not exist",
    cause:
      "The API server cannot call it. Under failurePolicy Fail, nothing that it covers can be written. Under Ignore, everything is admitted unchecked. It is usually left over from an uninstall, or from a revision of Istio that was removed.",
    fix: "Delete the configuration if it is left over. Otherwise point it at the right Service and port.",
  },
  wordings: {
    "no-service": ({ webhook: { service } }) => ({
      cause: `points at Service ${service?.namespace}/${service?.name}, which does not exist`,
      field: "clientConfig.service.name",
      help: "If what served it was removed, delete this configuration. Otherwise restore the Service, or name the right one.",
    }),
    "no-port": ({ webhook: { service } }) => ({
      cause: `points at port ${service?.port}, which Service ${service?.name} lacks`,
      field: "clientConfig.service.port",
      help: "Name a port that the Service has, or add this one to it.",
    }),
  },
});
