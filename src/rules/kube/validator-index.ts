export { webhookCertificateExpiring } from "./write/webhook-certificate-expiring.js";
export { webhookCertificateInvalid } from "./write/webhook-certificate-invalid.js";
export { webhookNoEndpoints } from "./write/webhook-no-endpoints.js";
export { webhookServiceMissing } from "./write/webhook-service-missing.js";
export { webhookUnresponsive } from "./write/webhook-unresponsive.js";
