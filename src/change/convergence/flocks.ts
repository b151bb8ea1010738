import { flatMapTogether, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { type Install, installOf, rootNamespaceOf } from "../../mesh/istio/control-plane.js";
import { LEAST_DUMPS, MOST_CLUSTERS } from "../../mesh/istio/panel.js";
import { hasProxy, isAmbient, isProxyRunning, proxyId } from "../../mesh/istio/proxy.js";
import { isStarting } from "../../mesh/istio/sync/connection.js";
import { siblingGroups } from "../../mesh/istio/sync/path-drift.js";
import { type ProxySync, syncStateOf } from "../../mesh/istio/sync.js";
import { findPod, samplePods } from "../../mesh/kube/pods.js";
import { selects } from "../../mesh/kube/selectors.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { compareRanks, groupBy, sum, uniqueBy } from "../../support/collections.js";
import type { Aim } from "./aim.js";

// Which Envoys a change can reach, and which of those have their config read.

const [MOST_DUMPS, MOST_ELSEWHERE] = [40, 3];
/** These reach only the proxies of their own namespace, unless that is the mesh's root. */
const LOCAL_KINDS = /Authentication$|^(AuthorizationPolicy|EnvoyFilter|Sidecar|Telemetry|WasmPlugin)$/;

export const hasRejected = ({ types }: ProxySync): boolean =>
  Object.values(types).some(({ state }) => state === "rejected");
export const namespaceIn = ({ proxy }: ProxySync): string => proxy.slice(proxy.lastIndexOf(".") + 1);
export const podNameIn = ({ proxy }: ProxySync): string => proxy.slice(0, proxy.lastIndexOf("."));

/** One revision of istiod, and its proxies that the change should reach. */
export interface Flock {
  install: Install;
  pods: Pod[];
  /** Those whose config is read. */
  chosen: Pod[];
}

export function flocksOf(holdings: readonly Holding[], { watch, canary }: Aim, evidence: Evidence): Flock[] {
  const { maxPods = 1, maxDumps, meshNamespace } = watch.sweeps[0] ?? {};
  const isMeant = (pod: Pod): boolean =>
    hasProxy(pod) &&
    !isAmbient(pod) &&
    isProxyRunning(pod) &&
    !isStarting(pod, evidence) &&
    (!canary || selects(canary, pod.metadata.labels));
  const workloads = holdings.flatMap((holding) => holding.workloads.map(({ pods }) => pods.filter(isMeant)));
  const services = sum(holdings.map((holding) => holding.services.length));
  const room = maxDumps ?? Math.max(LEAST_DUMPS, Math.min(MOST_DUMPS, Math.floor(MOST_CLUSTERS / services)));
  // Every workload has one place before any has a second.
  const turns = workloads.flatMap((pods) => samplePods(pods, maxPods).map((pod, turn) => ({ pod, turn })));
  const chosen = new Set(
    turns
      .sort((a, b) => a.turn - b.turn)
      .slice(0, room)
      .map(({ pod }) => pod),
  );
  const byInstall = groupBy(workloads.flat(), (pod) => JSON.stringify(installOf(pod, meshNamespace)));
  const flocks = [...byInstall.values()].map((pods) => ({
    install: installOf(pods[0], meshNamespace),
    pods,
    chosen: pods.filter((pod) => chosen.has(pod)),
  }));
  return flocks.length > 0 ? flocks : [{ install: installOf(undefined, meshNamespace), pods: [], chosen: [] }];
}

function reachesBeyond({ objects, canary, watch }: Aim, install: Install, evidence: Evidence): boolean {
  if (!objects || canary || watch.sweeps[0]?.selector) return false;
  return objects.some(
    ({ kind, metadata }) => !LOCAL_KINDS.test(kind) || metadata.namespace === rootNamespaceOf(install, evidence),
  );
}

export interface Roster {
  /** istiod's sync state of them all. Absent where a replica did not give it. */
  rows?: ProxySync[];
  /** Those outside the scope. */
  strangers: ProxySync[];
  /** Each with the pod that istiod is asked as. */
  read: { pod: Pod; lead: Pod }[];
  unread: number;
}

export function rosterOf({ install, pods, chosen }: Flock, aim: Aim, evidence: Evidence): Roster {
  const own = new Set(pods.map(proxyId));
  const [namespace = "", another] = new Set(pods.map(({ metadata }) => metadata.namespace));
  const isWide = reachesBeyond(aim, install, evidence);
  const state = optional(() => syncStateOf(install, isWide || another ? "" : namespace, evidence));
  const rows =
    state?.obstacles.length === 0
      ? state.proxies.filter((row) => row.role !== "ztunnel" && (isWide || own.has(row.proxy)))
      : undefined;
  const rank = (row: ProxySync): number[] => [Number(!hasRejected(row)), Number(row.role !== "router")];
  const strangers = (rows ?? []).filter(({ proxy }) => !own.has(proxy)).sort((a, b) => compareRanks(rank(a), rank(b)));
  const elsewhere = flatMapTogether(uniqueBy(strangers, namespaceIn).slice(0, MOST_ELSEWHERE), (row) => {
    const pod = optional(() => findPod(namespaceIn(row), podNameIn(row), evidence));
    return pod && isProxyRunning(pod) && !isAmbient(pod) && !isStarting(pod, evidence) ? [pod] : [];
  });

  const read = siblingGroups([...chosen, ...elsewhere]).flatMap((group) =>
    group.map((pod) => ({ pod, lead: group[0] })),
  );
  return { rows, strangers, read, unread: pods.length + strangers.length - read.length };
}
