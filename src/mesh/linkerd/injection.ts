import type { KubeObject } from "../../evidence/kube-objects.js";

export const INJECT = "linkerd.io/inject";
/** What the chart's webhook selectors leave out. */
const SKIPPED_NAMESPACES = ["kube-system", "cert-manager"];
const SKIPPED_LABELS = ["linkerd.io/control-plane-component", "linkerd.io/cni-resource"];

/** The pod or the namespace whose annotation has the injector add a proxy. */
export function injectionSource(pod: KubeObject, namespace: KubeObject | undefined): KubeObject | undefined {
  const isSkipped =
    SKIPPED_NAMESPACES.includes(pod.metadata.namespace) ||
    namespace?.metadata.labels["config.linkerd.io/admission-webhooks"] === "disabled" ||
    SKIPPED_LABELS.some((label) => label in pod.metadata.labels);
  const source = pod.metadata.annotations[INJECT] ? pod : namespace;
  return !isSkipped && ["enabled", "ingress"].includes(source?.metadata.annotations[INJECT] ?? "") ? source : undefined;
}
