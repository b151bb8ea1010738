import type { Labels, Pod } from "../../evidence/kube-objects.js";
import { PORTS } from "../../evidence/linkerd/apis.js";
import type { PodPort } from "../../evidence/query.js";
import { cidrContains, splitHostPort } from "../../support/ip.js";

export const PROXY_CONTAINER = "linkerd-proxy";
export const CONTROL_PLANE_LABEL = "linkerd.io/control-plane-ns";
export const OPAQUE_PORTS = "config.linkerd.io/opaque-ports";
export const SKIP_OUTBOUND_PORTS = "config.linkerd.io/skip-outbound-ports";
export const SKIP_INBOUND_PORTS = "config.linkerd.io/skip-inbound-ports";

function settingsOf({ spec }: Pod, container: string): Labels {
  return spec.containers.find(({ name }) => name === container)?.settings ?? {};
}

export function proxySettings(pod: Pod): Labels {
  return settingsOf(pod, PROXY_CONTAINER);
}

export function isMeshed({ spec }: Pod): boolean {
  return spec.containers.some(({ name }) => name === PROXY_CONTAINER);
}

/** A proxy that has started, so that its admin port can be read. */
export function proxyRuns(pod: Pod): boolean {
  return (
    pod.status.ips.length > 0 && pod.status.containers.some(({ name, reason }) => name === PROXY_CONTAINER && !reason)
  );
}

export function isIngressMode(pod: Pod): boolean {
  return proxySettings(pod).LINKERD2_PROXY_INGRESS_MODE === "true";
}

export function adminPort(pod: Pod): PodPort {
  const { port } = splitHostPort(proxySettings(pod).LINKERD2_PROXY_ADMIN_LISTEN_ADDR ?? "");
  return { namespace: pod.metadata.namespace, pod: pod.metadata.name, port: port || PORTS.proxyAdmin };
}

export function proxyVersion({ metadata, spec }: Pod): string | undefined {
  const image = spec.containers.find(({ name }) => name === PROXY_CONTAINER)?.image ?? "";
  return metadata.annotations["linkerd.io/proxy-version"] ?? /:([^:/@]+)(@|$)/.exec(image)?.[1];
}

/** Whether the proxy writes INFO lines, among them each request that it fails itself. */
export function logsFailures(pod: Pod): boolean {
  return /(^|,)(linkerd=)?(info|debug|trace)(,|$)/.test(proxySettings(pod).LINKERD2_PROXY_LOG ?? "");
}

/** Reads a list such as "25,587,8000-8100". */
export function portListHas(ports: string | undefined, port: number): boolean {
  return (ports ?? "").split(",").some((range) => {
    const [low, high = low] = range.split("-").map(Number);
    return low !== undefined && high !== undefined && low <= port && port <= high;
  });
}

/** The policy controller takes no port names, and discards the whole annotation for one. */
export function numericPortList(ports: string | undefined): string | undefined {
  return ports !== undefined && /^[\d\s,-]*$/.test(ports) ? ports : undefined;
}

function skipped(pod: Pod, flag: string, annotation: string): string | undefined {
  // With the CNI plugin there is no init container, and the annotation is all there is.
  return settingsOf(pod, "linkerd-init")[flag] ?? pod.metadata.annotations[annotation];
}

/** Whether a connection that the pod opens passes through its proxy. */
export function proxiesOutbound(pod: Pod, port: number, ip: string | undefined): boolean {
  const subnets = skipped(pod, "--subnets-to-ignore", "config.linkerd.io/skip-subnets")?.split(",") ?? [];
  if (ip && subnets.some((subnet) => subnet.trim() !== "" && cidrContains(subnet.trim(), ip))) return false;
  return isMeshed(pod) && !portListHas(skipped(pod, "--outbound-ports-to-ignore", SKIP_OUTBOUND_PORTS), port);
}

export function proxiesInbound(pod: Pod, port: number): boolean {
  return isMeshed(pod) && !portListHas(pod.metadata.annotations[SKIP_INBOUND_PORTS], port);
}
