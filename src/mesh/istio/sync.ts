import { attempt, MissingEvidence, mapTogether, NotChecked, type Obstacle, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { keyed } from "../../evidence/evidence.js";
import { type Connection, connections, type SyncRow, syncRows } from "../../evidence/istio/istiod.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Query } from "../../evidence/query.js";
import { compareRanks, groupBy, indexedBy, uniqueBy } from "../../support/collections.js";
import { isReady } from "../kube/pods.js";
import { type Install, replicasOf } from "./control-plane.js";
import { proxyId } from "./proxy.js";

/** What istiod knows of a real proxy. */
export interface ProxySync extends SyncRow {
  replica: Pod;
  connection: Connection;
}

/** As `need`. A port that was turned off, or that the user may not forward to, is "not checked". */
export function askIstiod<T>(query: Query<T>, evidence: Evidence): T {
  const answer = evidence.observe(query);
  if (answer.ok) return answer.value;
  if (answer.gap === "denied")
    throw new NotChecked(
      "control-plane",
      "you may not port-forward to istiod, so this answer rests on the declared objects and your own proxies",
    );
  if (answer.peer === "refused" || /HTTP 40[134]$/.test(answer.detail))
    throw new NotChecked(
      "istiod-sync",
      "istiod's debug port is off, so it cannot say which proxies are connected to it, or what they rejected",
    );
  throw new MissingEvidence(query.what, answer);
}

/** A port-forward arrives from loopback, and so does every client that poses as a proxy through one. */
const isForwarded = ({ ip }: Connection): boolean => ip === "127.0.0.1" || ip === "::1";

/**
 * Rows do not name their connection. A client that poses as a proxy never rejects anything, and was first sent its
 * config a moment ago, so the real proxy's row is the one with a rejection, or else the one with the oldest push.
 */
function realRow(rows: readonly SyncRow[]): SyncRow | undefined {
  const rank = ({ types }: SyncRow): number[] => [
    Number(!Object.values(types).some(({ lastError }) => lastError)),
    Math.min(Number.MAX_SAFE_INTEGER, ...Object.values(types).flatMap(({ sentAt }) => sentAt ?? [])),
  ];
  return rows.toSorted((a, b) => compareRanks(rank(a), rank(b)))[0];
}

/** The real proxies on one replica, of one namespace or, for "", of all. */
export function proxiesOn(replica: Pod, namespace: string, evidence: Evidence): ProxySync[] {
  const [rows, open] = together(
    () => askIstiod(syncRows(replica, namespace), evidence),
    () => askIstiod(connections(replica), evidence),
  );
  const real = groupBy(
    open.filter((each) => !isForwarded(each)),
    ({ id }) => id.replace(/-\d+$/, ""),
  );
  return [...groupBy(rows, ({ proxy }) => proxy)].flatMap(([proxy, group]) => {
    const [row, connection] = [realRow(group), real.get(proxy)?.toSorted((a, b) => b.since - a.since)[0]];
    return row && connection ? [{ ...row, replica, connection }] : [];
  });
}

export const isRunning = ({ status }: Pod): boolean => status.containers.some(({ reason }) => !reason);

export interface SyncState {
  proxies: ProxySync[];
  /** Why some ready replicas did not say. A proxy that is not listed may be on one of them. */
  obstacles: Obstacle[];
}

/** A proxy that has moved stays listed on its old replica until that notices, so its newest connection counts. */
function readSyncState(install: Install, namespace: string, evidence: Evidence): SyncState {
  // A replica that has turned unready keeps the connections that it has.
  const replicas = replicasOf(install, evidence).filter(isRunning);
  const answers = mapTogether(replicas, (replica) => ({
    replica,
    answer: attempt(() => proxiesOn(replica, namespace, evidence)),
  }));
  const newestFirst = answers
    .flatMap(({ answer }) => (answer.ok ? answer.value : []))
    .sort((a, b) => b.connection.since - a.connection.since);
  return {
    proxies: uniqueBy(newestFirst, ({ proxy }) => proxy),
    obstacles: answers.flatMap(({ replica, answer }) => (!answer.ok && isReady(replica) ? [answer.obstacle] : [])),
  };
}

export const syncStateOf = keyed(
  readSyncState,
  (install, namespace) => `${install.namespace} ${install.revision} ${namespace}`,
);

const rowsFor = indexedBy(({ proxy }: ProxySync) => [proxy]);

/** Undefined when no replica of its revision has this proxy connected. */
export function syncOf(pod: Pod, install: Install, evidence: Evidence): ProxySync | undefined {
  const { proxies, obstacles } = syncStateOf(install, pod.metadata.namespace, evidence);
  const [found] = rowsFor(proxies, proxyId(pod));
  if (!found && obstacles[0]) throw obstacles[0];
  return found;
}

/** Every proxy on the replicas of a revision. */
export function allSyncOf(install: Install, evidence: Evidence): ProxySync[] {
  const { proxies, obstacles } = syncStateOf(install, "", evidence);
  if (obstacles[0]) throw obstacles[0];
  return proxies;
}
