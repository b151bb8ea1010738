import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Pending } from "../evidence/attempt.js";
import { Evidence } from "../evidence/evidence.js";
import { type Gap, gap, type Observation, observed } from "../evidence/observation.js";
import { type ProbeRequest, type Query, sampleKey } from "../evidence/query.js";
import type { Entry, Recording } from "../evidence/recording.js";
import type { Redactor } from "../evidence/redactor.js";
import { formatDuration } from "../support/duration.js";
import { messageOf, UserFacingError } from "../support/errors.js";

export interface Collection {
  probe(request: ProbeRequest, sample: number): Promise<Observation<unknown>>;
  redactor: Redactor;
  /** The pause between two samples of one question. */
  windowMs: number;
  timeoutMs: number;
  /** Aborts when `timeoutMs` has passed. */
  deadline: AbortSignal;
  /** Who is holding a request up at the deadline, where that is not the pod that it names, and what to check. */
  awaited?(request: ProbeRequest): { party: string; check: string } | undefined;
}

/** Answers that arrive close together are judged together. */
const BATCH_MS = 8;
/** A judgement that takes long waits this many times as long for more answers, so that it does not starve their reading. */
const WAIT_PER_JUDGING = 4;
const USUAL_JUDGING_MS = 20;
const LONGEST_BATCH_MS = 300;

/**
 * Fills a recording by running `judge` on it. Whatever the judgement reads and the recording lacks is asked for, and
 * the judgement runs again as answers arrive, until it completes. So the rules alone decide what is collected, and a
 * replay finds exactly what they read.
 */
export async function collect<T>(
  recording: Pick<Recording<unknown>, "capturedAt" | "entries">,
  judge: (evidence: Evidence) => T,
  { probe, redactor, windowMs, timeoutMs, deadline, awaited }: Collection,
): Promise<T> {
  const startedAt = Date.parse(recording.capturedAt);
  const inFlight = new Map<string, Promise<void>>();
  const tooLate = (from?: { party: string; check: string }): Gap =>
    gap(
      "timeout",
      `no answer came ${from ? `from ${from.party} ` : ""}within the ${formatDuration(timeoutMs)} deadline`,
      {
        help: `${from ? `${from.check}, or try` : "Try"} again with a longer --timeout.`,
      },
    );
  const expired = deadline.aborted ? Promise.resolve() : once(deadline, "abort");

  /** A sample comes a window after the one before. A new look keeps that distance only from what was really asked. */
  function pauseBefore(query: Query<unknown>, sample: number, startsLook: boolean): number {
    for (let before = sample - 1; before >= 0; before--) {
      const key = sampleKey(query, before);
      const earlier: Entry | undefined = recording.entries.get(key);
      if (earlier) return startedAt + earlier.elapsedMs + windowMs - Date.now();
      if (!startsLook || inFlight.has(key)) return windowMs;
    }
    return 0;
  }

  async function fetchAnswer(query: Query<unknown>, sample: number, pauseMs: number): Promise<Observation<unknown>> {
    if (pauseMs > 0) await sleep(pauseMs, undefined, { signal: deadline });
    if (query.afterMs) await sleep(query.afterMs, undefined, { signal: deadline });
    const answer = await probe(query.request, sample);
    try {
      if (!answer.ok) return answer;
      const kept = query.keep(answer.value, redactor);
      // Through JSON, so that a live run reads exactly what a replay will.
      return observed<unknown>(query.keepsJson ? kept : JSON.parse(JSON.stringify(kept)));
    } catch (error) {
      return gap("undecodable", `the answer was not understood: ${messageOf(error)}`);
    }
  }

  async function record(query: Query<unknown>, sample: number, key: string, pauseMs: number): Promise<void> {
    const failed = (error: unknown): Gap =>
      gap("unreachable", messageOf(error), { help: error instanceof UserFacingError ? error.help : undefined });
    const isAsked = !deadline.aborted;
    const answer = await Promise.race([
      isAsked ? fetchAnswer(query, sample, pauseMs).catch(failed) : undefined,
      expired.then(() => undefined),
    ]);
    // Closing the connections at the deadline makes them fail in ways that say nothing of the peer.
    const observation = answer && !deadline.aborted ? answer : tooLate(isAsked ? awaited?.(query.request) : undefined);
    recording.entries.set(key, { elapsedMs: Date.now() - startedAt, read: () => observation });
    inFlight.delete(key);
  }

  const evidence = new Evidence(recording, (query, sample, startsLook) => {
    const key = sampleKey(query, sample);
    if (!inFlight.has(key) && !recording.entries.has(key))
      inFlight.set(key, record(query, sample, key, pauseBefore(query, sample, startsLook)));
  });
  for (let lastJudgingMs = 0; ; ) {
    const judgedFrom = Date.now();
    try {
      return judge(evidence);
    } catch (thrown) {
      if (!(thrown instanceof Pending)) throw thrown;
    }
    // One slow judgement has only loaded something.
    const judgingMs = Date.now() - judgedFrom;
    const usualMs = Math.min(judgingMs, lastJudgingMs);
    lastJudgingMs = judgingMs;
    const batchMs = Math.min(LONGEST_BATCH_MS, Math.max(BATCH_MS, (usualMs - USUAL_JUDGING_MS) * WAIT_PER_JUDGING));
    await Promise.race(inFlight.values());
    await Promise.race([Promise.all(inFlight.values()), sleep(batchMs)]);
  }
}
