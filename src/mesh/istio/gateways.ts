import type { Evidence } from "../../evidence/evidence.js";
import type { KubeObject, Pod, Service } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, PODS } from "../../evidence/kube-queries.js";
import { isLive, livePods, portNumbers } from "../kube/pods.js";
import { formatLabels } from "../kube/selectors.js";
import { servicePort, serviceSelects, servicesIn } from "../kube/services.js";
import { namespaceOf, selectsPod } from "./declared.js";
import { type AnyGateway, isApiGateway } from "./gateway/servers.js";
import { isGateway } from "./proxy.js";

export const MESH_GATEWAY = "mesh";

/** "namespace/name", for a gateway as `holder` names it. */
export function gatewayName(written: string, holder: KubeObject): string {
  if (written === MESH_GATEWAY) return written;
  const [first = "", second] = written.split(written.includes("/") ? "/" : ".");
  if (second === undefined) return `${namespaceOf(holder)}/${first}`;
  return written.includes("/") ? `${first === "." ? namespaceOf(holder) : first}/${second}` : `${second}/${first}`;
}

export const GENERATED_FOR = "gateway.networking.k8s.io/gateway-name";

export function frontsOfGateway(pod: Pod, evidence: Evidence): Service[] {
  return servicesIn(namespaceOf(pod), evidence).filter((service) => serviceSelects(service, pod.metadata.labels));
}

/** A Gateway API Gateway has pods that istiod made for it, or else names the Service of pods that exist. */
export function configures(gateway: AnyGateway, pod: Pod, evidence: Evidence): boolean {
  if (!isApiGateway(gateway)) return selectsPod(gateway.spec.selector, pod);
  if (namespaceOf(gateway) !== namespaceOf(pod)) return false;
  const addressed = (gateway.spec.addresses ?? []).map(({ value = "" }) => value.split(".")[0]);
  return (
    pod.metadata.labels[GENERATED_FOR] === gateway.metadata.name ||
    frontsOfGateway(pod, evidence).some(({ metadata }) => addressed.includes(metadata.name))
  );
}

/** An Istio Gateway's selector reaches gateway pods in every namespace. A user who cannot list them all may still find them beside it. */
export function gatewayPods(gateway: AnyGateway, evidence: Evidence): Pod[] {
  const among = (pods: Pod[]): Pod[] =>
    pods.filter((pod) => isLive(pod) && isGateway(pod) && configures(gateway, pod, evidence));
  const beside = among(livePods(namespaceOf(gateway), evidence));
  if (isApiGateway(gateway) || beside.length > 0) return beside;
  return among(evidence.need(list(PODS, ALL_NAMESPACES, { labelSelector: formatLabels(gateway.spec.selector ?? {}) })));
}

/** A gateway listens on the port that its Service forwards to. */
export function listeningPort(pod: Pod, port: number, evidence: Evidence): number {
  const [target] = frontsOfGateway(pod, evidence)
    .flatMap((service) => servicePort(service, port)?.targetPort ?? [])
    .flatMap((each) => portNumbers(pod, each));
  return target ?? port;
}
