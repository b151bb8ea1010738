import type { Webhook } from "../../mesh/admission/webhooks.js";

/** How a webhook gets a certificate and a caBundle that fit each other. */
export function renewalHelp({ validator, isInjected, service }: Webhook): string {
  if (isInjected)
    return "cert-manager issues its certificate and writes caBundle: check the Certificate and cainjector.";
  if (validator?.mesh === "linkerd")
    return `Upgrade Linkerd with Secret ${service?.name}-k8s-tls deleted, which makes a new certificate and caBundle, or set both yourself.`;
  if (validator)
    return "istiod writes caBundle where the configuration has its revision's istio.io/rev label. Check that label, then restart istiod.";
  return `Serve a valid certificate for ${service?.name}.${service?.namespace}.svc, and put its CA in caBundle.`;
}
