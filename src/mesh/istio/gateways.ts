import type { Evidence } from "../../evidence/evidence.js";
import type { Gateway } from "../../evidence/istio/objects.js";
import { GATEWAYS } from "../../evidence/istio/resources.js";
import type { KubeObject, Pod } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, PODS } from "../../evidence/kube-queries.js";
import { isLive, portNumbers } from "../kube/pods.js";
import { formatLabels } from "../kube/selectors.js";
import { servicePort, serviceSelects, servicesIn } from "../kube/services.js";
import type { Call } from "./call.js";
import { namespaceOf, selectsPod, visible } from "./declared.js";
import { isGateway } from "./proxy.js";

export const MESH_GATEWAY = "mesh";

/** "namespace/name", for a gateway as `holder` names it. */
export function gatewayName(written: string, holder: KubeObject): string {
  if (written === MESH_GATEWAY) return written;
  const [first = "", second] = written.split(written.includes("/") ? "/" : ".");
  if (second === undefined) return `${namespaceOf(holder)}/${first}`;
  return written.includes("/") ? `${first === "." ? namespaceOf(holder) : first}/${second}` : `${second}/${first}`;
}

/** A Gateway's selector reaches gateway pods in every namespace. */
export function gatewayPods({ spec }: Gateway, evidence: Evidence): Pod[] {
  const labelSelector = formatLabels(spec.selector ?? {});
  return evidence.need(list(PODS, ALL_NAMESPACES, { labelSelector })).filter((pod) => isLive(pod) && isGateway(pod));
}

/** The Gateways that configure this pod. */
export function gatewaysOf(pod: Pod, call: Call, evidence: Evidence): Gateway[] {
  const { objects } = visible(GATEWAYS, [namespaceOf(pod), ...call.namespaces], evidence);
  return objects.filter(({ spec }) => selectsPod(spec.selector, pod));
}

/** A gateway listens on the port that its Service forwards to. */
export function listeningPort(pod: Pod, port: number, evidence: Evidence): number {
  const fronts = servicesIn(namespaceOf(pod), evidence).filter((service) =>
    serviceSelects(service, pod.metadata.labels),
  );
  const [target] = fronts
    .flatMap((service) => servicePort(service, port)?.targetPort ?? [])
    .flatMap((each) => portNumbers(pod, each));
  return target ?? port;
}
