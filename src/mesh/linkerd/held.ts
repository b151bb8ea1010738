import { attempt, MissingEvidence, mapTogether, optional, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { proxyMetrics } from "../../evidence/linkerd/apis.js";
import type { Metrics } from "../../evidence/metrics.js";
import { sum } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { isReady, stillLive } from "../kube/pods.js";
import { adminPort, proxyRuns } from "./proxy.js";

// The third view: what the real proxies hold and count.

export interface Reading {
  pod: Pod;
  metrics: Metrics;
}

export type Counter = (metrics: Metrics) => number;

export interface Tally {
  count: number;
  /** The pods that contributed. */
  pods: Pod[];
}

/** Undefined for a proxy that has not started or has just gone: both are normal during a rollout. */
export function readProxy(pod: Pod, evidence: Evidence): Metrics | undefined {
  if (!proxyRuns(pod)) return undefined;
  const query = proxyMetrics(adminPort(pod));
  const scrape = evidence.observe(query);
  if (scrape.ok) return scrape.value;
  if (scrape.peer === "refused" && !isReady(pod)) return undefined;
  if (scrape.gap === "unreachable" && optional(() => !stillLive(pod, evidence.later()))) return undefined;
  throw new MissingEvidence(query.what, scrape);
}

/**
 * The proxies that could be read, so that one dead pod does not hide what the others show. It throws when none could.
 * The rule proxy-unresponsive reads each pod alone, and so reports every one that is left out here.
 */
export function readProxies(pods: readonly Pod[], evidence: Evidence): Reading[] {
  const attempts = mapTogether(pods, (pod) => ({ pod, scrape: attempt(() => readProxy(pod, evidence)) }));
  const readings = attempts.flatMap(({ pod, scrape }) =>
    scrape.ok && scrape.value ? [{ pod, metrics: scrape.value }] : [],
  );
  if (readings.length === 0) for (const { scrape } of attempts) unwrap(scrape);
  return readings;
}

/** No other rule reports a second sample that is lost, and "none of them" cannot be said without every pod's. */
function needAll(pods: readonly Pod[], evidence: Evidence): void {
  for (const pod of pods) readProxy(pod, evidence);
}

function tallyOf(counts: { pod: Pod; count: number }[]): Tally {
  const counted = counts.filter(({ count }) => count > 0);
  return { count: sum(counted.map(({ count }) => count)), pods: counted.map(({ pod }) => pod) };
}

/** Since each proxy started. A total has no time, so alone it is never a finding. */
export function total(pods: readonly Pod[], counter: Counter, evidence: Evidence): Tally {
  return tallyOf(readProxies(pods, evidence).map(({ pod, metrics }) => ({ pod, count: counter(metrics) })));
}

export interface Growth extends Tally {
  /** "12 in 1s". */
  text: string;
}

/** What was added between two samples. Only pods with a total are sampled twice, so a clean diagnosis does not wait. */
export function growth(pods: readonly Pod[], counter: Counter, evidence: Evidence): Growth {
  const counting = total(pods, counter, evidence).pods;
  const later = evidence.later();
  const added = readProxies(counting, later).map(({ pod, metrics }) => ({
    pod,
    count: counter(metrics) - total([pod], counter, evidence).count,
  }));
  const tally = tallyOf(added);
  if (tally.count === 0) needAll(counting, later);
  const query = tally.pods[0] && proxyMetrics(adminPort(tally.pods[0]));
  const overMs = query ? Math.round((later.elapsedMs(query) - evidence.elapsedMs(query)) / 100) * 100 : 0;
  return { ...tally, text: `${tally.count} in ${formatDuration(overMs)}` };
}

/** The pods whose gauges pass `test` in two samples in a row. */
export function persistently(
  pods: readonly Pod[],
  test: (reading: Reading, evidence: Evidence) => boolean,
  evidence: Evidence,
): Reading[] {
  const passing = (some: readonly Pod[], sample: Evidence): Reading[] =>
    readProxies(some, sample).filter((reading) => test(reading, sample));
  const suspects = passing(pods, evidence).map(({ pod }) => pod);
  const lasting = passing(suspects, evidence.later());
  if (lasting.length === 0) needAll(suspects, evidence.later());
  return lasting;
}
