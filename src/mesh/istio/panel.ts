import { flatMapTogether, mapTogether, optional } from "../../evidence/attempt.js";
import { envoyStats } from "../../evidence/envoy/admin.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Seats } from "../../evidence/question.js";
import { compareRanks, groupBy, onceFor, sum } from "../../support/collections.js";
import { isReady, samplePods } from "../kube/pods.js";
import { fullName, oldestFirst } from "../kube/refs.js";
import { type CallingWorkload, siblingsOf, topOwner } from "../kube/workloads.js";
import { installOf } from "./control-plane.js";
import { countsOf, type Signs } from "./nack/signs.js";
import { adminOf, hasProxy, hasSidecar, isAmbient, isGateway, isProxyRunning, proxyId } from "./proxy.js";
import { isStarting, streamOf } from "./sync/connection.js";
import { siblingGroups } from "./sync/path-drift.js";
import { type ProxySync, syncOf, syncStateOf } from "./sync.js";

// An Envoy's config grows with the whole mesh, so a sweep cannot read them all. istiod's sync state and each Envoy's
// few stats come first, and they choose the panel whose configs are read.

/** Reading configs with this many clusters in all takes some tens of seconds, and some hundreds of megabytes. */
export const MOST_CLUSTERS = 12_000;
export const LEAST_DUMPS = 4;

/** Something that only its config and its log can explain. A counted rejection may have been mended since. */
type Sign = "unready" | "disconnected" | "rejected" | "behind" | "warming" | "counted";

export interface Representative {
  pod: Pod;
  sign?: Sign;
}

const isGrave = ({ sign }: Representative): boolean => sign !== undefined && sign !== "counted" && sign !== "behind";

const hasCountedRejection = (stats: Signs["stats"]): boolean =>
  countsOf("lds", { stats }).rejected + countsOf("cds", { stats }).rejected > 0;

function signInStats(pod: Pod, evidence: Evidence): Sign | undefined {
  const stats = evidence.maybe(envoyStats(adminOf(pod)));
  if (!stats) return undefined;
  if ((optional(() => streamOf(pod, evidence)) ?? "open") !== "open") return "disconnected";
  if (stats.get("cluster_manager.warming_clusters") || stats.get("listener_manager.total_listeners_warming"))
    return "warming";
  return hasCountedRejection(stats) ? "counted" : undefined;
}

function signInSync(sync: ProxySync | undefined): Sign | undefined {
  if (!sync) return "disconnected";
  const states = Object.values(sync.types).map(({ state }) => state);
  return states.includes("rejected") ? "rejected" : states.includes("pending") ? "behind" : undefined;
}

/** Of pods that are configured alike, the oldest for each thing that can be seen from outside. */
function standingFor(
  pods: readonly [Pod, ...Pod[]],
  { maxPods, meshNamespace }: Seats,
  evidence: Evidence,
): Representative[] {
  const [first] = pods;
  const install = installOf(first, meshNamespace);
  const state = optional(() => syncStateOf(install, first.metadata.namespace, evidence));
  const known = state?.obstacles.length === 0 && state.proxies.length > 0;
  const signed = mapTogether(oldestFirst(known ? pods : samplePods(pods, maxPods)), (pod): Representative => {
    if (!isReady(pod)) return { pod, sign: "unready" };
    return { pod, sign: known ? signInSync(syncOf(pod, install, evidence)) : signInStats(pod, evidence) };
  });
  const kinds = [...groupBy(signed, ({ sign }) => sign ?? "").values()];
  return mapTogether(kinds, ([oldest]) => {
    if (isGrave(oldest)) return oldest;
    // A proxy that is cut off is only behind to istiod, until that notices.
    const byStats = { pod: oldest.pod, sign: signInStats(oldest.pod, evidence) };
    return oldest.sign && !isGrave(byStats) ? oldest : byStats;
  });
}

/** A new pod that refuses its first config will never be ready, so its youth does not excuse it. */
function refusingAtStart(starting: readonly Pod[], { maxPods }: Seats, evidence: Evidence): Pod[] {
  return flatMapTogether(samplePods(starting.filter(isProxyRunning), maxPods), (pod) => {
    const stats = evidence.maybe(envoyStats(adminOf(pod)));
    return stats && hasCountedRejection(stats) ? [pod] : [];
  });
}

const chosenFor = onceFor((seats: Seats) =>
  derived((siblings: readonly Pod[], evidence): Representative[] => {
    const proxied = siblings.filter((pod) => hasProxy(pod) && !isAmbient(pod));
    const starting = proxied.filter((pod) => isStarting(pod, evidence));
    const refusing = refusingAtStart(starting, seats, evidence);
    const settled = proxied.filter((pod) => !starting.includes(pod) || refusing.includes(pod));
    const all = flatMapTogether(siblingGroups(settled), (group) => standingFor(group, seats, evidence));
    return all.sort((a, b) => Number(isGrave(b)) - Number(isGrave(a))).slice(0, seats.maxPods);
  }),
);

/** The pods that stand for this one's workload. */
export function representativesOf(pod: Pod, seats: Seats, evidence: Evidence): Representative[] {
  return chosenFor(seats)(siblingsOf(pod, evidence), evidence);
}

/** Which proxies a sweep reads. */
export interface Panel {
  reads(pod: Pod): boolean;
  /** Asking istiod as a proxy costs it a full push, so only some are set against what it serves. */
  compares(pod: Pod): boolean;
}

export function panelOf(seats: Seats, evidence: Evidence): Panel {
  const ownerOf = (pod: Pod): string => fullName(topOwner(pod, evidence));
  // A gateway is rarely in the namespace of the routes that it serves.
  const seatOf = (pod: Pod): Representative | undefined =>
    isGateway(pod) || seats.workloads.has(ownerOf(pod))
      ? representativesOf(pod, seats, evidence).find((each) => proxyId(each.pod) === proxyId(pod))
      : undefined;
  return {
    reads: (pod) => seatOf(pod) !== undefined,
    compares: (pod) => seatOf(pod)?.sign !== undefined || ownerOf(pod) === seats.compared,
  };
}

export interface Seating {
  seats: Seats;
  dumps: number;
  /** The workloads that were left out, with those that show a sign of trouble apart. */
  unread: string[];
  unreadSuspects: string[];
}

/** Those with a sign of trouble first, then one sidecar in each namespace, then the rest while there is room. */
export function seatPanel(
  workloads: readonly CallingWorkload[],
  { maxDumps, ...limits }: Pick<Seats, "maxPods" | "meshNamespace"> & { maxDumps?: number },
  evidence: Evidence,
): Seating {
  const seats = { ...limits, workloads: new Set<string>(), compared: undefined as string | undefined };
  const clustersOf = (pod: Pod): number =>
    isProxyRunning(pod)
      ? Number(evidence.maybe(envoyStats(adminOf(pod)))?.get("cluster_manager.active_clusters") ?? 0)
      : 0;
  const candidates = mapTogether(workloads, ({ ref, pods }) => {
    const chosen = pods[0] ? representativesOf(pods[0], seats, evidence) : [];
    const canSurvey = chosen.some(({ pod }) => hasSidecar(pod) && isReady(pod));
    return { ref, chosen, canSurvey, clusters: sum(mapTogether(chosen, ({ pod }) => clustersOf(pod))) };
  });
  const surveyors = [
    ...groupBy(
      candidates.filter(({ canSurvey }) => canSurvey),
      ({ ref }) => ref.namespace ?? "",
    ).values(),
  ].map(
    // The one that sees most of the mesh.
    (group) =>
      group.reduce((best, each) =>
        each.clusters / each.chosen.length > best.clusters / best.chosen.length ? each : best,
      ),
  );
  const rankOf = (candidate: (typeof candidates)[number]): number[] => [
    Number(!candidate.chosen.some(isGrave)),
    Number(!surveyors.includes(candidate)),
    Number(!candidate.chosen.some(({ sign }) => sign)),
  ];
  const seating: Seating = { seats, dumps: 0, unread: [], unreadSuspects: [] };
  let clusters = 0;
  for (const candidate of candidates.toSorted((a, b) => compareRanks(rankOf(a), rankOf(b)))) {
    const { ref, chosen } = candidate;
    const hasRoom =
      maxDumps === undefined
        ? seating.dumps < LEAST_DUMPS || clusters + candidate.clusters <= MOST_CLUSTERS
        : seating.dumps < maxDumps;
    if (hasRoom || chosen.every(({ pod }) => isGateway(pod))) {
      seats.workloads.add(fullName(ref));
      seating.dumps += chosen.length;
      clusters += candidate.clusters;
      if (surveyors.includes(candidate)) seats.compared ??= fullName(ref);
    } else (chosen.some(isGrave) ? seating.unreadSuspects : seating.unread).push(fullName(ref));
  }
  return seating;
}
