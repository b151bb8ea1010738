import { toUnknown } from "../diagnosis/obstacles.js";
import type { Unknown, Verdict } from "../diagnosis/report.js";
import { attempt, mapTogether, type Obstacle, together } from "../evidence/attempt.js";
import type { Pod } from "../evidence/kube-objects.js";
import type { TapCapture } from "../evidence/linkerd/tap-api.js";
import { namesOf } from "../mesh/kube/refs.js";
import { readProxy } from "../mesh/linkerd/held.js";
import { blindSpots, countedPods, rise, type TapSamples } from "../mesh/linkerd/tap-counters.js";
import { findEnd } from "../mesh/linkerd/tap-ends.js";
import { type TapScope, tappablePods } from "../mesh/linkerd/tap-scope.js";
import type { Axis } from "../rules/rule.js";
import { groupBy, sum, unique } from "../support/collections.js";
import { UsageError } from "../support/errors.js";
import { listOf, plural } from "../support/text.js";
import { type Blame, undetermined } from "./tap-blame.js";
import type { Failures, TapTally } from "./tap-session.js";
import { askServer } from "./tap-witness.js";

export type FailureGroup = Omit<Failures, "blame"> & Blame;

/** Requests that a tapped proxy answered itself while the tap was open. */
export interface Counted {
  axis: Axis;
  what: string;
  count: number;
  pods: readonly string[];
  /** False where they may be other requests than those that the filters select. */
  inScope: boolean;
}

export interface TapSummary extends Pick<TapTally, "requests" | "succeeded" | "failed" | "shown" | "probes"> {
  type: "summary";
  schemaVersion: 1;
  verdict: Verdict;
  durationMs: number;
  stoppedBy: string;
  failures: FailureGroup[];
  counted: Counted[];
  unknowns: Unknown[];
  notes: string[];
}

const DIAGNOSE = "Ask about one such call with: meshdx diagnose URL --from WORKLOAD --status STATUS";
const ORDER = ["proxy", "undetermined", "application"];

function groupsOf({ failures }: TapTally, { question }: TapScope, samples: TapSamples): FailureGroup[] {
  const largestFirst = [...failures.values()].sort((a, b) => b.count - a.count);
  const serverOf = ({ blame }: Failures): string[] => ("pod" in blame ? [`${blame.namespace}/${blame.pod}`] : []);
  const asked = unique(largestFirst.flatMap(serverOf)).slice(0, question.maxPods);
  const blamed = mapTogether(largestFirst, (failure): FailureGroup => {
    const { blame, ...group } = failure;
    if ("answeredBy" in blame) return { ...group, ...blame };
    if (asked.includes(serverOf(failure)[0] ?? "")) return { ...group, ...askServer(blame, group.count, samples) };
    return { ...group, ...undetermined("the server's proxy was not asked, because of --max-pods") };
  });
  const alike = groupBy(blamed, ({ status, direction, from, to, why }) => [status, direction, from, to, why].join(" "));
  return [...alike.values()]
    .map((same) => ({ ...same[0], count: sum(same.map(({ count }) => count)) }))
    .sort((a, b) => ORDER.indexOf(a.answeredBy) - ORDER.indexOf(b.answeredBy) || b.count - a.count);
}

function countedBy(scope: TapScope, { before, after }: TapSamples): { counted: Counted[]; unread: Obstacle[] } {
  const reads = mapTogether(countedPods(scope), (pod) =>
    attempt(() => ({ pod, earlier: readProxy(pod, before), later: readProxy(pod, after) })),
  );
  const readings = reads.flatMap((read) => (read.ok ? [read.value] : []));
  const counted = blindSpots(scope).flatMap(({ axis, what, counter, isExact }) => {
    const rises = readings
      .map(({ pod, earlier, later }) => ({ pod, count: earlier && later ? rise(counter, earlier, later) : 0 }))
      .filter(({ count }) => count > 0);
    const count = sum(rises.map((each) => each.count));
    return count > 0 ? [{ axis, what, count, pods: namesOf(rises.map(({ pod }) => pod)), inScope: isExact }] : [];
  });
  return { counted, unread: reads.flatMap((read) => (read.ok ? [] : [read.obstacle])) };
}

function podChanges({ question, pods }: TapScope, { after }: TapSamples): Unknown[] {
  const podsNow = (): Pod[] => {
    try {
      return tappablePods(findEnd(question.tapped, question.meshNamespace, after).pods);
    } catch (error) {
      // The target itself was deleted.
      if (error instanceof UsageError) return [];
      throw error;
    }
  };
  const now = attempt(podsNow);
  if (!now.ok) return [toUnknown(now.obstacle)];
  const [was, is] = [namesOf(pods), namesOf(now.value)];
  const changed = [...is.filter((name) => !was.includes(name)), ...was.filter((name) => !is.includes(name))];
  const why = `pods came or went while the tap was open (${listOf(changed)}), and a tap follows only those that it began with`;
  return changed.length > 0 ? [{ what: "tap-pods", why, help: "Run it again." }] : [];
}

function openQuestions(tally: TapTally, failures: readonly FailureGroup[], counted: readonly Counted[]): Unknown[] {
  const unsettled =
    tally.ungrouped + sum(failures.map((each) => (each.answeredBy === "undetermined" ? each.count : 0)));
  const unknowns: Unknown[] = [];
  if (unsettled > 0)
    unknowns.push({
      what: "answerer",
      why: `who failed ${plural(unsettled, "request")} is undetermined`,
      help: DIAGNOSE,
    });
  if (counted.some(({ inScope }) => !inScope)) {
    const why =
      "the proxies failed requests that tap cannot see, and their counters do not say whether the filters cover them";
    unknowns.push({ what: "untapped-failures", why, help: DIAGNOSE });
  }
  if (tally.succeeded + tally.failed === 0 && tally.breaks.length === 0) {
    unknowns.push({
      what: "traffic",
      why: `no ${tally.requests > 0 ? "answer" : "request"} was seen${tally.probes > 0 ? " but the kubelet's probes" : ""}, which shows nothing about health`,
      help: "Check the filters, and send a request while the tap is open. Tap sees only HTTP that a proxy passes on: no TCP, and none of the application's own TLS.",
    });
  }
  return unknowns;
}

function notesOf({ sampled }: TapTally, scope: TapScope): string[] {
  const [read, all] = [countedPods(scope).length, scope.pods.length];
  return [
    ...(sampled ? ["A proxy used up its share of --max-rps, so these requests are a sample."] : []),
    ...(read < all ? [`Counters were read on ${read} of ${all} pods; --max-pods raises that.`] : []),
  ];
}

/** The verdict is on the mesh: failures that the application is shown to have made leave it healthy. */
export function summarize(
  scope: TapScope,
  tally: TapTally,
  { durationMs, stoppedBy }: Omit<TapCapture, "steps">,
  samples: TapSamples,
): TapSummary {
  const [failures, { counted, unread }, changes] = together(
    () => groupsOf(tally, scope, samples),
    () => countedBy(scope, samples),
    () => podChanges(scope, samples),
  );
  const unknowns = [
    ...tally.breaks,
    ...openQuestions(tally, failures, counted),
    ...[...scope.leftOut, ...unread].map(toUnknown),
    ...changes,
  ];
  const isUnhealthy =
    failures.some(({ answeredBy }) => answeredBy === "proxy") || counted.some(({ inScope }) => inScope);
  const { requests, succeeded, failed, shown, probes } = tally;
  return {
    type: "summary",
    schemaVersion: 1,
    verdict: isUnhealthy ? "unhealthy" : unknowns.length > 0 ? "unknown" : "healthy",
    durationMs,
    stoppedBy,
    requests,
    succeeded,
    failed,
    shown,
    probes,
    failures,
    counted,
    unknowns,
    notes: notesOf(tally, scope),
  };
}
