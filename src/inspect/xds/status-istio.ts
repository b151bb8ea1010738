import { attempt, flatMapTogether, mapTogether, type Obstacle, optional, together } from "../../evidence/attempt.js";
import type { XdsType } from "../../evidence/envoy/resources.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { TypeSync } from "../../evidence/istio/istiod.js";
import { istiodPods } from "../../evidence/istio/resources.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, PODS } from "../../evidence/kube-queries.js";
import { type Install, installOf, replicasOf } from "../../mesh/istio/control-plane.js";
import { complaintsIn } from "../../mesh/istio/nack/text.js";
import { hasProxy, isProxyRunning, proxyId, revisionOf } from "../../mesh/istio/proxy.js";
import { isStarting } from "../../mesh/istio/sync/connection.js";
import { siblingGroups } from "../../mesh/istio/sync/path-drift.js";
import { type ProxySync, syncStateOf } from "../../mesh/istio/sync.js";
import { isLive, livePods, samplePods, stillLive } from "../../mesh/kube/pods.js";
import { findWorkload, refuseUnknownNamespace, workloadLabel } from "../../mesh/kube/workloads.js";
import { compareText, groupBy, unique, uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { plural, shellCommand } from "../../support/text.js";
import { obstaclePart, type RejectionGroup, type StatusPart, type TypeStatus } from "./status.js";
import type { MeshScope } from "./status-question.js";
import { sidecarStatus } from "./status-sidecar.js";

// Istio's proxies, as istiod lists them. Their own Envoys are read where it cannot be asked, and for a named workload.

const STATES: Record<TypeSync["state"], TypeStatus["state"]> = {
  synced: "accepted",
  pending: "stale",
  rejected: "rejected",
  "not-sent": "waiting",
};

function listedPart({ proxy, replica, version, types }: ProxySync): StatusPart {
  const each = Object.entries(types) as [XdsType, TypeSync][];
  const states = Object.fromEntries(each.map(([type, { state }]) => [type, { state: STATES[state] }]));
  return {
    proxies: [
      { proxy, connected: true, replica: replica.metadata.name, revision: revisionOf(replica), version, types: states },
    ],
    rejections: each.flatMap(([type, { lastError: text }]) =>
      text
        ? [{ type, text, details: [], resources: complaintsIn(text).flatMap(({ names }) => names), proxies: [proxy] }]
        : [],
    ),
  };
}

function unconnectedPart(pod: Pod, evidence: Evidence): StatusPart {
  const proxy = proxyId(pod);
  if (isStarting(pod, evidence) || pod.status.ips.length === 0)
    return { notes: [`Pod ${proxy} has yet to start, and is left out.`] };
  return {
    proxies: [{ proxy, connected: false, revision: revisionOf(pod), types: {} }],
    notes: isProxyRunning(pod) ? [] : [`The proxy of pod ${proxy} does not run.`],
  };
}

function fromEnvoys(pods: readonly Pod[], install: Install, scope: MeshScope, evidence: Evidence): StatusPart[] {
  const groups = scope.workload ? [pods] : siblingGroups(pods);
  const sampled = groups.flatMap((group) => samplePods(group, scope.maxPods));
  const compared = scope.workload ? siblingGroups(sampled).map(([first]) => first) : [];
  const parts = flatMapTogether(sampled, (pod) =>
    isProxyRunning(pod) && !isStarting(pod, evidence)
      ? sidecarStatus(pod, install, compared.includes(pod), evidence)
      : [unconnectedPart(pod, evidence)],
  );
  const skipped = pods.length - sampled.length;
  return skipped > 0 ? [...parts, { notes: [`${plural(skipped, "more pod")} not read: raise --max-pods.`] }] : parts;
}

/** `pods` are those of this revision. */
function revisionStatus(install: Install, pods: readonly Pod[], scope: MeshScope, evidence: Evidence): StatusPart[] {
  const namespace = scope.namespace === ALL_NAMESPACES ? "" : scope.namespace;
  const state = attempt(() => syncStateOf(install, namespace, evidence));
  const { proxies, obstacles } = state.ok ? state.value : { proxies: [], obstacles: [state.obstacle] };
  const told = obstacles.map(obstaclePart);
  if (scope.workload) return [...fromEnvoys(pods, install, scope, evidence), ...told];
  const listed = new Set(proxies.map(({ proxy }) => proxy));
  const absent = pods.filter((pod) => !listed.has(proxyId(pod)));
  // With no replica here, istiod may be down or may run in another cluster. Only the proxies can say.
  if (obstacles.length > 0 || replicasOf(install, evidence).length === 0)
    return [...proxies.map(listedPart), ...fromEnvoys(absent, install, scope, evidence), ...told];
  const late = mapTogether(absent, (pod) => {
    const [{ proxies: again, obstacles: silent }, stays] = together(
      () => syncStateOf(install, namespace, evidence.later()),
      () => optional(() => stillLive(pod, evidence.later()) !== undefined) ?? true,
    );
    const sync = again.find(({ proxy }) => proxy === proxyId(pod));
    return sync ? listedPart(sync) : silent[0] ? obstaclePart(silent[0]) : stays ? unconnectedPart(pod, evidence) : {};
  });
  const notes = ["istiod forgets a rejection at the next ACK of its type. Name a workload to look for those too."];
  return [...proxies.map(listedPart), ...late, { notes: proxies.length > 0 ? notes : [] }];
}

/** Envoy's text names the resources of each proxy, so texts that differ only in those have one cause. */
function byReason(rejections: readonly RejectionGroup[]): RejectionGroup[] {
  const reasonsIn = (text: string): string[] => unique(complaintsIn(text).map(({ reason }) => reason)).sort();
  const groups = groupBy(rejections, ({ type, text }) => JSON.stringify([type, text && reasonsIn(text)]));
  return [...groups.values()].flatMap((group) => {
    const [, name, namespace] = /^(.*)\.([^.]*)$/.exec(group[0].proxies[0] ?? "") ?? [];
    const next = `For the object behind it, run: ${shellCommand("meshdx", "diagnose", `pod/${name}.${namespace}`)}`;
    return group.map((each) => ({ ...each, text: group[0].text, details: [...each.details, next] }));
  });
}

function meshStatus(scope: MeshScope, evidence: Evidence): StatusPart[] {
  const { namespace, workload, meshNamespace } = scope;
  if (namespace !== ALL_NAMESPACES) refuseUnknownNamespace(namespace, evidence);
  const pods = (workload ? findWorkload(workload, evidence).pods : livePods(namespace, evidence)).filter(hasProxy);
  const ofPod = (pod: Pod | undefined): Install => installOf(pod, meshNamespace);
  const homes = uniqueBy((pods.length > 0 ? pods : [undefined]).map(ofPod), (install) => install.namespace);
  // Machines outside Kubernetes connect too, perhaps to a revision that no pod uses.
  const running = flatMapTogether(workload ? [] : homes, (home) =>
    (evidence.maybe(istiodPods(home.namespace)) ?? [])
      .filter(isLive)
      .map((pod) => ({ ...home, revision: revisionOf(pod) })),
  );
  const nameOf = (install: Install): string => `${install.namespace} ${install.revision}`;
  const podsOf = groupBy(pods, (pod) => nameOf(ofPod(pod)));
  const parts = flatMapTogether(uniqueBy([...pods.map(ofPod), ...running], nameOf), (install) =>
    revisionStatus(install, podsOf.get(nameOf(install)) ?? [], scope, evidence),
  );
  const proxies = parts
    .flatMap((part) => part.proxies ?? [])
    .sort((a, b) => compareText(byNamespace(a), byNamespace(b)));
  if (proxies.length === 0 && !parts.some(({ unknowns }) => unknowns?.length)) throw noProxies(scope, pods);
  return [
    { proxies, rejections: byReason(parts.flatMap((part) => part.rejections ?? [])) },
    ...parts.map(({ unknowns, notes }) => ({ unknowns, notes })),
  ];
}

const byNamespace = ({ proxy }: { proxy: string }): string => `${proxy.split(".").at(-1)} ${proxy}`;

function noProxies({ namespace, workload }: MeshScope, pods: readonly Pod[]): Obstacle {
  const where = workload
    ? workloadLabel(workload)
    : namespace === ALL_NAMESPACES
      ? "the cluster"
      : `namespace ${namespace}`;
  return pods.length > 0
    ? new Unmodelled("proxies", `no proxy in ${where} has started yet`, "Try again in a moment.")
    : new Unmodelled(
        "proxies",
        `no pod in ${where} has an Istio proxy`,
        "Check -n and --context. For an Envoy outside a mesh, pass --admin HOST:PORT.",
      );
}

export function istioStatus(scope: MeshScope, evidence: Evidence): StatusPart[] {
  const { fallback } = scope;
  const everywhere = fallback === undefined ? undefined : evidence.observe(list(PODS, ALL_NAMESPACES));
  const isNarrowed = fallback !== undefined && everywhere?.ok === false && everywhere.gap === "denied";
  const parts = attempt(() => meshStatus(isNarrowed ? { ...scope, namespace: fallback } : scope, evidence));
  const notes = isNarrowed ? [`Only namespace ${fallback} is listed, since you may not read them all.`] : [];
  return [...(parts.ok ? parts.value : [obstaclePart(parts.obstacle)]), { notes }];
}
