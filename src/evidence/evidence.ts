import { messageOf } from "../support/errors.js";
import { type Attempt, attempt, MissingEvidence, Pending, unwrap } from "./attempt.js";
import { gap, type Observation, observed } from "./observation.js";
import { type Query, sampleKey } from "./query.js";
import type { Recording } from "./recording.js";

/** Told of each answer that a recording still being collected lacks. */
export type Ask = (query: Query<unknown>, sample: number) => void;

/** The one way that models and rules read a recording, whether it is being collected or replayed. */
export class Evidence {
  readonly #decoded = new Map<string, Observation<unknown>>();
  #later: Evidence | undefined;

  constructor(
    private readonly recording: Pick<Recording<unknown>, "capturedAt" | "entries">,
    private readonly ask?: Ask,
    readonly sample = 0,
  ) {}

  /** The time of the recording, in Unix milliseconds. */
  get now(): number {
    return Date.parse(this.recording.capturedAt);
  }

  observe<T>(query: Query<T>): Observation<T> {
    const key = sampleKey(query, this.sample);
    const observation = this.#decoded.get(key) ?? this.#decode(query, key);
    this.#decoded.set(key, observation);
    return observation as Observation<T>;
  }

  need<T>(query: Query<T>): T {
    const observation = this.observe(query);
    if (observation.ok) return observation.value;
    throw new MissingEvidence(query.what, observation);
  }

  /** For corroboration only: a gap gives undefined. */
  maybe<T>(query: Query<T>): T | undefined {
    const observation = this.observe(query);
    return observation.ok ? observation.value : undefined;
  }

  /** Starts questions whose answers will be needed further on, without waiting for them. */
  prefetch(queries: readonly Query<unknown>[]): void {
    for (const query of queries) this.ask?.(query, this.sample);
  }

  /** The same cluster, asked again a window later. */
  later(): Evidence {
    this.#later ??= new Evidence(this.recording, this.ask, this.sample + 1);
    return this.#later;
  }

  /** Milliseconds from the start of the recording to this sample's answer. */
  elapsedMs(query: Query<unknown>): number {
    return this.recording.entries.get(sampleKey(query, this.sample))?.elapsedMs ?? 0;
  }

  #decode<T>(query: Query<T>, key: string): Observation<T> {
    const entry = this.recording.entries.get(key);
    if (!entry) {
      if (!this.ask) return gap("not-collected", "the recording does not hold it");
      this.ask(query, this.sample);
      throw new Pending();
    }
    try {
      const kept = entry.read();
      return kept.ok ? observed(query.decode(kept.value)) : kept;
    } catch (error) {
      return gap("undecodable", messageOf(error));
    }
  }
}

/** Memoises a step of the model by its subject's identity. Answers never change once they arrive, so nor does its result. */
export function derived<S extends object, T>(step: (subject: S, evidence: Evidence) => T): typeof step {
  const results = new WeakMap<Evidence, WeakMap<S, Attempt<T>>>();
  return (subject, evidence) => {
    const bySubject = results.get(evidence) ?? new WeakMap<S, Attempt<T>>();
    results.set(evidence, bySubject);
    const result = bySubject.get(subject) ?? attempt(() => step(subject, evidence));
    bySubject.set(subject, result);
    return unwrap(result);
  };
}
