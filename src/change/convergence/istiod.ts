import { attempt, NotChecked, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Memory, PushReading, Write } from "../../evidence/gate.js";
import { cachedRevisions, registeredRevisions } from "../../evidence/istio/istiod.js";
import { pushCounters } from "../../evidence/istio/pushes.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Metrics } from "../../evidence/metrics.js";
import { type Install, istiodRef, meshConfigOf, replicasOf } from "../../mesh/istio/control-plane.js";
import { askIstiod, isRunning } from "../../mesh/istio/sync.js";
import { isReady } from "../../mesh/kube/pods.js";
import { fullName, refOf } from "../../mesh/kube/refs.js";
import { formatDuration, parseGoDuration } from "../../support/duration.js";
import { type Lag, type Progress, progress, progressOfEach } from "./lag.js";

// During istiod's debounce every proxy is in step with it, on the old config. So no comparison counts until each replica
// has the write in its cache, and has finished a push that began after that. This follows pilot/pkg/xds/discovery.go.

/** From the cache to the debounce, and from there to the new push context, beside the time that making one takes. */
const SLACK_MS = 250;
/** A longer quiet is waited out over several rounds. */
const LONGEST_PAUSE_MS = 1000;
/** Between the readings of a replica that was not quiet. */
const POLL_MS = 80;

type Written = NonNullable<Memory["written"]>;

function debounceOf(replica: Pod | undefined): { quietMs: number; longestMs: number } {
  const settings = replica?.spec.containers.find(({ name }) => name === "discovery")?.settings ?? {};
  const quietMs = parseGoDuration(settings.PILOT_DEBOUNCE_AFTER ?? "") ?? 100;
  // The limit is looked at only when the timer for the quiet runs out.
  return {
    quietMs,
    longestMs: (parseGoDuration(settings.PILOT_DEBOUNCE_MAX ?? "") ?? 10_000) + quietMs + 4 * SLACK_MS,
  };
}

function unheardBy(replica: Pod, writes: readonly Write[], install: Install, evidence: Evidence): string[] {
  const isService = ({ kind }: Write): boolean => kind === "Service";
  const cached = together(
    () => (writes.every(isService) ? [] : askIstiod(cachedRevisions(replica), evidence)),
    () => (writes.some(isService) ? askIstiod(registeredRevisions(replica), evidence) : []),
  ).flat();
  const byName = new Map(cached.map((each) => [`${each.group} ${fullName(each)}`, each.revision]));
  const mayIgnore = meshConfigOf(install, evidence)?.hasDiscoverySelectors === true;
  return writes.flatMap((write) => {
    const [name, { revision }] = [fullName(write), write];
    const known = byName.get(`${write.group} ${name}`);
    if (!revision) return known ? [`still has ${name}`] : [];
    if (!known) return mayIgnore ? [] : [`lacks ${name}`];
    const isOld =
      known.created < revision.created || (known.created === revision.created && known.number < revision.number);
    return isOld ? [`has an earlier ${name}`] : [];
  });
}

/** The reading from which on the replica serves the writes, if these show one. The first is from when it had them. */
export function pushedBy(readings: readonly PushReading[], quietMs: number, slackMs: number): PushReading | undefined {
  const [first] = readings;
  return readings.find((reading, index) => {
    // The first push to finish may have begun before the write. The next, or one that finishes late enough, has not.
    const hasPushed =
      (first && reading.pushes >= first.pushes + 2) ||
      readings
        .slice(0, index)
        .some(({ from, pushes }) => first && from >= first.to + slackMs && reading.pushes > pushes);
    // With no event for the length of the debounce, and no push in that time either, none was waiting.
    const wasIdle = readings.some(
      ({ from, events, pushes }) =>
        from - reading.to >= quietMs + slackMs && events === reading.events && pushes === reading.pushes,
    );
    return hasPushed || wasIdle;
  });
}

/** It keeps what `pushedBy` can use: the first, the first that is late enough, and the start of the present quiet. */
function thinned(readings: readonly PushReading[], slackMs: number): PushReading[] {
  const [first, last] = [readings[0], readings.at(-1)];
  const late = readings.find(({ from }) => first && from >= first.to + slackMs);
  const quiet = readings.find(({ events, pushes }) => events === last?.events && pushes === last.pushes);
  return readings.filter((each) => [first, late, quiet, last].includes(each));
}

function waiting(replica: Pod | undefined, install: Install, detail: string): Lag {
  const who = replica ? `replica ${replica.metadata.name}` : "istiod";
  return { stage: "debounce", culprit: istiodRef(install), who, details: [detail] };
}

function byClock(replica: Pod | undefined, install: Install, { at }: Written, evidence: Evidence): Partial<Progress> {
  const { longestMs } = debounceOf(replica);
  const detail = `cannot be asked about its pushes, and may hold one back for ${formatDuration(longestMs)}`;
  return { lags: evidence.now - at < longestMs ? [waiting(replica, install, detail)] : [] };
}

export interface Pushes {
  progress: Progress;
  /** Waits for the last proof that nothing was pending. What is served may be read meanwhile. */
  confirm(): Progress;
}

function pushesOf(
  replica: Pod,
  install: Install,
  written: Written,
  earlier: PushReading[],
  evidence: Evidence,
  confirms: boolean,
): Partial<Progress> {
  const who = `replica ${replica.metadata.name}`;
  const [unheard, counters] = together(
    () => (earlier.length > 0 ? undefined : attempt(() => unheardBy(replica, written.writes, install, evidence))),
    () => attempt(() => askIstiod(pushCounters(replica), evidence)),
  );
  if (unheard?.ok && unheard.value.length > 0)
    return {
      lags: [
        { stage: "replica", culprit: istiodRef(install), alternatives: [refOf(replica)], who, details: unheard.value },
      ],
    };
  const obstacles = [unheard, counters].flatMap((each) => (each?.ok === false ? [each.obstacle] : []));
  if (!counters.ok || obstacles.length > 0) return { ...byClock(replica, install, written, evidence), obstacles };

  const readingOf = (metrics: Metrics, from: number, to: number): PushReading => ({
    from,
    to,
    events: metrics.total("pilot_inbound_updates"),
    pushes: metrics.total("pilot_debounce_time_count"),
  });
  const [seconds = 0, contexts = 0] = ["sum", "count"].map((part) =>
    counters.value.total(`pilot_pushcontext_init_seconds_${part}`),
  );
  const slackMs = Math.round(SLACK_MS + (4000 * seconds) / (contexts || 1));
  const { quietMs } = debounceOf(replica);
  const asked = [pushCounters(replica), cachedRevisions(replica), registeredRevisions(replica)];
  const first = readingOf(
    counters.value,
    evidence.now,
    evidence.now + Math.max(...asked.map((query) => evidence.elapsedMs(query))),
  );
  // A restarted replica counts from zero, and has read everything anew.
  const readings = [...earlier.filter(({ events }) => events <= first.events), first];
  for (let [turn, last] = [0, first]; !pushedBy(readings, quietMs, slackMs); turn++) {
    const pauseMs = turn === 0 ? quietMs + slackMs : POLL_MS;
    if (last.to + pauseMs - first.to > LONGEST_PAUSE_MS) break;
    const again = pushCounters(replica, { turn, afterMs: pauseMs });
    evidence.prefetch([again]);
    if (!confirms) return {};
    // The next round reads what a further turn could not.
    const metrics = turn === 0 ? askIstiod(again, evidence) : evidence.maybe(again);
    if (!metrics) break;
    last = readingOf(metrics, last.to + pauseMs, evidence.now + evidence.elapsedMs(again));
    readings.push(last);
  }
  const since = pushedBy(readings, quietMs, slackMs);
  const lag = { ...waiting(replica, install, "has the change, and has yet to push it"), isOver: since !== undefined };
  return {
    lags: since && since.from <= first.from ? [] : [lag],
    readings: { [who]: since ? readings : thinned(readings, slackMs) },
  };
}

export function istiodPushes(install: Install, written: Written, memory: Memory, evidence: Evidence): Pushes {
  const found = attempt(() => replicasOf(install, evidence).filter((pod) => isReady(pod) && isRunning(pod)));
  const look = (confirms: boolean): Progress => {
    if (!found.ok)
      return progress(
        { obstacles: [found.obstacle] },
        found.obstacle instanceof NotChecked ? byClock(undefined, install, written, evidence) : {},
      );
    if (found.value.length === 0)
      return progress({ lags: [{ ...waiting(undefined, install, "has no ready replica"), stage: "replica" }] });
    return progressOfEach(found.value, (replica) =>
      pushesOf(
        replica,
        install,
        written,
        memory.readings[`replica ${replica.metadata.name}`] ?? [],
        evidence,
        confirms,
      ),
    );
  };
  return { progress: look(false), confirm: () => look(true) };
}
