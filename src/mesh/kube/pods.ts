import { attempt, MissingEvidence, optional, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { list, PODS } from "../../evidence/kube-queries.js";
import type { PodPort } from "../../evidence/query.js";
import { groupBy, unique, uniqueBy } from "../../support/collections.js";
import { listOf } from "../../support/text.js";
import { named, namesOf, oldestFirst } from "./refs.js";

/** Neither finished nor being deleted. */
export function isLive({ metadata, status }: Pod): boolean {
  return !metadata.deletionTimestamp && status.phase !== "Succeeded" && status.phase !== "Failed";
}

export function isReady(pod: Pod): boolean {
  return isLive(pod) && pod.status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
}

export function livePods(namespace: string, evidence: Evidence): Pod[] {
  return evidence.need(list(PODS, namespace)).filter(isLive);
}

export function findPod(namespace: string, name: string, evidence: Evidence): Pod | undefined {
  return named(evidence.need(list(PODS, namespace)), name);
}

/** The pod as `evidence` shows it, unless it has gone or is going. */
export function stillLive({ metadata }: Pod, evidence: Evidence): Pod | undefined {
  return named(livePods(metadata.namespace, evidence), metadata.name);
}

/** Undefined where the step lacks evidence because the pod has gone since it was listed. */
export function unlessGone<T>(pod: Pod, evidence: Evidence, step: () => T): T | undefined {
  const result = attempt(step);
  const isGone = (): boolean => optional(() => !stillLive(pod, evidence.later())) === true;
  return !result.ok && result.obstacle instanceof MissingEvidence && isGone() ? undefined : unwrap(result);
}

export function tcpPorts({ spec }: Pod): { name?: string; containerPort: number }[] {
  return spec.containers.flatMap(({ ports }) => ports).filter(({ protocol = "TCP" }) => protocol === "TCP");
}

export function portNumbers(pod: Pod, port: number | string): number[] {
  if (typeof port === "number") return [port];
  return tcpPorts(pod).flatMap(({ name, containerPort }) => (name === port ? [containerPort] : []));
}

/** The paths on `port` that the kubelet probes. */
export function probePaths(pod: Pod, port: number): string[] {
  const probes = pod.spec.containers.flatMap(({ httpProbes }) => httpProbes);
  return unique(probes.filter((probe) => portNumbers(pod, probe.port).includes(port)).map(({ path }) => path));
}

export function whyUnready({ status }: Pod): string {
  const waiting = status.containers.filter(({ ready, reason }) => !ready && reason !== "Completed");
  // A container in PodInitializing only waits for another.
  const own = waiting.filter(({ reason }) => reason !== "PodInitializing");
  const stuck = own.find(({ reason }) => reason) ?? own[0] ?? waiting[0];
  if (stuck)
    return stuck.reason
      ? `container ${stuck.name} is in ${stuck.reason}`
      : `container ${stuck.name} fails its readiness probe`;
  const condition = status.conditions.find((each) => each.status !== "True");
  return condition
    ? `${condition.type} is ${condition.status}${condition.reason ? ` (${condition.reason})` : ""}`
    : `it is ${status.phase}`;
}

/**
 * Up to `most` pods, the likeliest to differ first: the unready, one with each set of containers, as where some lack
 * the proxy, and then the oldest and newest of each revision.
 */
export function samplePods(pods: readonly Pod[], most: number): Pod[] {
  const byAge = oldestFirst(pods);
  const revisions = groupBy(
    byAge.filter(isReady),
    ({ metadata: { labels } }) => labels["pod-template-hash"] ?? labels["controller-revision-hash"] ?? "",
  );
  const extremes = [...revisions.values()].flatMap((revision) => [revision[0], ...revision.slice(-1)]);
  const builds = uniqueBy(byAge.filter(isReady), ({ spec }) => spec.containers.map(({ name }) => name).join());
  // Places are kept for those, since only ready pods carry traffic.
  const unready = byAge.filter((pod) => !isReady(pod)).slice(0, Math.max(0, most - builds.length));
  return unique([...unready, ...builds, ...extremes, ...byAge]).slice(0, most);
}

/** "pod web-1", or "2 of 5 pods (web-1 and web-2)". */
export function somePods(some: readonly Pod[], outOf: number): string {
  const names = listOf(namesOf(some), 3);
  if (outOf <= 1) return `pod ${names}`;
  return some.length === outOf ? `all ${outOf} pods` : `${some.length} of ${outOf} pods (${names})`;
}

export function peerOf({ metadata }: Pod, port: number): PodPort {
  return { namespace: metadata.namespace, pod: metadata.name, port };
}

/** The TCP ports that the pod's own containers declare. */
export function applicationPorts(pod: Pod): { name?: string; containerPort: number }[] {
  return tcpPorts({
    ...pod,
    spec: { ...pod.spec, containers: pod.spec.containers.filter(({ name }) => !/^(linkerd|istio)-proxy$/.test(name)) },
  });
}

/** A containerPort is only documentation, so an undeclared one is a reason to look and no proof. */
export function isUndeclared({ pod, port }: { pod: Pod; port: number }): boolean {
  const ports = applicationPorts(pod);
  return ports.length > 0 && !ports.some(({ containerPort }) => containerPort === port);
}
