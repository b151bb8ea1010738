import { type Attempt, attempt, optional, together } from "../../../evidence/attempt.js";
import { envoyStats, type Stats } from "../../../evidence/envoy/admin.js";
import type { Dump } from "../../../evidence/envoy/dump.js";
import type { Resource, XdsType } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { type ProxyLog, proxyLog } from "../../../evidence/istio/logs.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { type Drift, driftOf } from "../../envoy/drift.js";
import type { Install } from "../control-plane.js";
import { dumpOf } from "../hops.js";
import { type Patches, patchesFor } from "../patches/patch.js";
import { adminOf, isProxyRunning, proxyStatus } from "../proxy.js";
import { servedNow } from "../served.js";
import { type ProxySync, syncOf } from "../sync.js";

/** All that is read of every proxy to learn whether it has rejected anything. */
export interface Signs {
  pod: Pod;
  install: Install;
  /** Absent while its container does not run. */
  dump?: Attempt<Dump>;
  stats?: Stats;
  log: Attempt<ProxyLog>;
  sync?: ProxySync;
}

const COUNTED: Partial<Record<XdsType, string>> = { lds: "listener_manager.lds", cds: "cluster_manager.cds" };
/** The parts of one push arrive within this time of each other. */
export const PUSH_MS = 2000;
/** Within this long of a change istiod has pushed it, and a fault in it has been logged. */
export const DEBOUNCE_MS = 15_000;

/** Istio's stats filter hides the counters of the other types. */
export function countsOf(type: XdsType, { stats }: Pick<Signs, "stats">) {
  const count = (name: string): number => Number(stats?.get(`${COUNTED[type]}.update_${name}`) ?? 0);
  return { rejected: count("rejected"), accepted: count("success"), acceptedAt: count("time") };
}

/** A rejection that stands is logged again at each push, so a log that reaches back to the last one tells all. */
function lastPushOf(signs: Pick<Signs, "stats">): number {
  const both = [countsOf("lds", signs), countsOf("cds", signs)];
  // Some pushes have listeners alone. A type that is being rejected does not show when its last one came.
  return Math[both.some(({ rejected }) => rejected > 0) ? "max" : "min"](...both.map(({ acceptedAt }) => acceptedAt));
}

export const isLogEnough = (signs: Signs): boolean => signs.log.ok && signs.log.value.from <= lastPushOf(signs);

function logOf(pod: Pod, stats: Stats | undefined, evidence: Evidence): ProxyLog {
  const end = evidence.need(proxyLog(pod));
  const push = lastPushOf({ stats });
  if (!stats || end.from <= push) return end;
  const earlier = evidence.maybe(proxyLog(pod, Math.max(0, push - 5 * PUSH_MS)));
  return earlier
    ? { from: Math.min(earlier.from, end.from), rejections: { ...earlier.rejections, ...end.rejections } }
    : end;
}

export function signsOf(pod: Pod, install: Install, evidence: Evidence): Signs {
  // A pod's status lags behind a container that has just started.
  const hasJustStarted = (): boolean =>
    proxyStatus(pod)?.reason === "PodInitializing" &&
    Object.keys(evidence.maybe(proxyLog(pod))?.rejections ?? {}).length > 0;
  const runs = isProxyRunning(pod) || hasJustStarted();
  const statsNow = (): Stats | undefined => (runs ? evidence.maybe(envoyStats(adminOf(pod))) : undefined);
  evidence.prefetch([proxyLog(pod)]);
  const [dump, stats, log, sync] = together(
    () => (runs ? attempt(() => dumpOf(pod, evidence)) : undefined),
    statsNow,
    () => attempt(() => logOf(pod, statsNow(), evidence)),
    () => optional(() => syncOf(pod, install, evidence)),
  );
  return { pod, install, dump, stats, log, sync };
}

export const heldDump = ({ dump }: Signs): Dump | undefined => (dump?.ok ? dump.value : undefined);

/** What the proxy has accepted of one type, in effect or warming. */
export function heldOf(type: XdsType, dump: Dump | undefined): Resource[] {
  const all = [...(dump?.resources ?? []), ...(dump?.warming ?? [])].filter(
    (each) => each.type === type && !each.isStatic,
  );
  return [...new Map(all.map((each) => [each.name, each])).values()];
}

export const patchesOf = (signs: Signs, evidence: Evidence): Patches =>
  patchesFor(signs.pod, signs.install, heldDump(signs), evidence);

const NOTHING: Dump = {
  resources: [],
  complete: ["lds", "cds", "rds"],
  warming: [],
  rejections: [],
  draining: [],
  versions: {},
};

/** Where the proxy parts from what istiod serves it. Undefined where that cannot be asked. */
export function driftAt(type: XdsType, { pod, install, dump }: Signs, evidence: Evidence): Drift[] | undefined {
  if (type === "sds" || type === "ecds") return undefined;
  return optional(() => {
    const [served, held] = together(
      () => servedNow(pod, install, evidence),
      () => (dump ? dumpOf(pod, evidence) : NOTHING),
    );
    // A dump has no section for route tables until Envoy has accepted one.
    return driftOf(served, type === "rds" ? { ...held, complete: [type] } : held, [type]);
  });
}
