import type { Evidence } from "../../evidence/evidence.js";
import { injectorSettings } from "../../evidence/istio/resources.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { selectorKeys, selects } from "../kube/selectors.js";
import { USUAL_NAMESPACE } from "./control-plane.js";
import { DEFAULT_REVISION } from "./proxy.js";

const INJECT = "sidecar.istio.io/inject";
const REVISION = "istio.io/rev";
const SWITCH = "istio-injection";
const SKIPPED_NAMESPACES = ["kube-system", "kube-public", "kube-node-lease", "local-path-storage"];

/** The label by which one of the chart's four webhooks takes the pod. Any on the namespace overrules the pod's. */
function selectingLabel(pod: KubeObject, namespace: KubeObject | undefined): [KubeObject, string] | undefined {
  const [own, outer = {}] = [pod.metadata.labels, namespace?.metadata.labels];
  if (namespace && SWITCH in outer) return outer[SWITCH] === "enabled" ? [namespace, SWITCH] : undefined;
  if (namespace && REVISION in outer) return [namespace, REVISION];
  return REVISION in own ? [pod, REVISION] : own[INJECT] === "true" ? [pod, INJECT] : undefined;
}

/** The pod or the namespace that has the injector add a sidecar, and the label that does it. */
export function injectionSource(
  pod: KubeObject,
  namespace: KubeObject | undefined,
  meshNamespace: string | undefined,
  evidence: Evidence,
): [source: KubeObject, label: string] | undefined {
  const { labels, annotations } = pod.metadata;
  const wish = labels[INJECT] ?? annotations[INJECT];
  const found = selectingLabel(pod, namespace);
  if (!found || wish === "false" || SKIPPED_NAMESPACES.includes(pod.metadata.namespace)) return undefined;
  if (wish === "true") return found;
  const revision = found[0].metadata.labels[REVISION] ?? DEFAULT_REVISION;
  const name = `istio-sidecar-injector${revision === DEFAULT_REVISION ? "" : `-${revision}`}`;
  // A user who may not read these gets the stock ones.
  const settings = evidence.maybe(injectorSettings(meshNamespace ?? USUAL_NAMESPACE, name));
  const isSpared = settings?.never.some((selector) => selectorKeys(selector).length > 0 && selects(selector, labels));
  return isSpared || settings?.isOptIn ? undefined : found;
}
