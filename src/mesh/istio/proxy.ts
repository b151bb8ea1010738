import type { Container, ContainerStatus, Labels, Pod } from "../../evidence/kube-objects.js";
import type { PodPort } from "../../evidence/query.js";
import { cidrContains } from "../../support/ip.js";
import { peerOf } from "../kube/pods.js";

// What a pod's spec says of its Istio proxy.

export const PROXY_CONTAINER = "istio-proxy";
const ADMIN_PORT = 15000;
export const DEFAULT_REVISION = "default";

export function proxyContainer({ spec }: Pod): Container | undefined {
  return spec.containers.find(({ name }) => name === PROXY_CONTAINER);
}

export const hasProxy = (pod: Pod): boolean => proxyContainer(pod) !== undefined;
export const proxySettings = (pod: Pod): Labels => proxyContainer(pod)?.settings ?? {};
export const isGateway = (pod: Pod): boolean => proxySettings(pod).proxy === "router";
export const hasSidecar = (pod: Pod): boolean => hasProxy(pod) && !isGateway(pod);

/** Captured by its node's ztunnel, or a waypoint. */
export function isAmbient(pod: Pod): boolean {
  return (
    pod.metadata.annotations["ambient.istio.io/redirection"] === "enabled" || proxySettings(pod).proxy === "waypoint"
  );
}

export function proxyStatus({ status }: Pod): ContainerStatus | undefined {
  return status.containers.find(({ name }) => name === PROXY_CONTAINER);
}

/** Its container runs, so its admin port can be read, whether or not it has any config. */
export function isProxyRunning(pod: Pod): boolean {
  const status = proxyStatus(pod);
  return status !== undefined && status.reason === undefined;
}

export const adminOf = (pod: Pod): PodPort => peerOf(pod, ADMIN_PORT);

/** How istiod names it. */
export const proxyId = ({ metadata }: Pod): string => `${metadata.name}.${metadata.namespace}`;

/** A proxy's label may be a tag. The injector notes the revision behind it, and so does the address of its istiod. */
export function revisionOf(pod: Pod): string {
  const { annotations, labels } = pod.metadata;
  const addressed = /^istiod(?:-([^.]+))?\.[^.]+\.svc\b/.exec(proxySettings(pod).CA_ADDR ?? "");
  return annotations["istio.io/rev"] ?? (addressed ? addressed[1] : labels["istio.io/rev"]) ?? DEFAULT_REVISION;
}

export function principalOf(pod: Pod): string {
  return `spiffe://${proxySettings(pod).TRUST_DOMAIN ?? "cluster.local"}/ns/${pod.metadata.namespace}/sa/${pod.spec.serviceAccountName}`;
}

const CAPTURE_ANNOTATIONS = {
  "-i": "includeOutboundIPRanges",
  "-x": "excludeOutboundIPRanges",
  "-q": "includeOutboundPorts",
  "-o": "excludeOutboundPorts",
  "-b": "includeInboundPorts",
  "-d": "excludeInboundPorts",
};
type CaptureFlag = keyof typeof CAPTURE_ANNOTATIONS;

function captureList(pod: Pod, flag: CaptureFlag): string[] | undefined {
  const setUp = pod.spec.containers.find(({ name }) => name === "istio-init" || name === "istio-validation");
  const written = setUp?.settings[flag] ?? pod.metadata.annotations[captureAnnotation(flag)];
  return written
    ?.split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

const captureAnnotation = (flag: CaptureFlag): string => `traffic.sidecar.istio.io/${CAPTURE_ANNOTATIONS[flag]}`;

/** The annotation because of which iptables lets this outgoing connection pass the sidecar by. */
export function outboundBypass(pod: Pod, ip: string | undefined, port: number): string | undefined {
  const holds = (ranges: string[]): boolean =>
    ranges.some((range) => range === "*" || (ip !== undefined && cidrContains(range, ip)));
  if (captureList(pod, "-o")?.includes(String(port))) return captureAnnotation("-o");
  if (holds(captureList(pod, "-x") ?? [])) return captureAnnotation("-x");
  return holds(captureList(pod, "-i") ?? ["*"]) || captureList(pod, "-q")?.includes(String(port))
    ? undefined
    : captureAnnotation("-i");
}

export function inboundBypass(pod: Pod, port: number): string | undefined {
  const included = captureList(pod, "-b") ?? ["*"];
  if (!included.includes("*")) return included.includes(String(port)) ? undefined : captureAnnotation("-b");
  return captureList(pod, "-d")?.includes(String(port)) ? captureAnnotation("-d") : undefined;
}
