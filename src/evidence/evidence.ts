import { onceFor } from "../support/collections.js";
import { messageOf } from "../support/errors.js";
import { type Attempt, isObstacle, MissingEvidence, Pending, SecondLook, unwrap } from "./attempt.js";
import { gap, type Observation, observed } from "./observation.js";
import { type Query, sampleKey } from "./query.js";
import type { Recording } from "./recording.js";

/** Told of each answer that a recording still being collected lacks. `startsLook`: it is the first sample of its look. */
export type Ask = (query: Query<unknown>, sample: number, startsLook: boolean) => void;

/** Answers a query from what `evidence` holds, or leaves it to the recording by giving undefined. */
export type Lens = (query: Query<unknown>, evidence: Evidence) => Observation<unknown> | undefined;

type View = Pick<Evidence, "observe" | "prefetch" | "later">;

/** The one way that models and rules read a recording, whether it is being collected or replayed. */
export class Evidence {
  readonly #decoded = new Map<string, Observation<unknown>>();
  #later: Evidence | undefined;
  #view: View | undefined;

  constructor(
    private readonly recording: Pick<Recording<unknown>, "capturedAt" | "entries">,
    private readonly ask?: Ask,
    /** Counted from this look's first. */
    readonly sample = 0,
    /** The samples that the looks before this one took. */
    private readonly earlierSamples = 0,
  ) {}

  /** The time of the recording, in Unix milliseconds. */
  get now(): number {
    return Date.parse(this.recording.capturedAt);
  }

  /** How many have arrived so far. */
  get answers(): number {
    return this.recording.entries.size;
  }

  get #index(): number {
    return this.earlierSamples + this.sample;
  }

  observe<T>(query: Query<T>): Observation<T> {
    const known = this.#decoded.get(query.key);
    if (known) return known as Observation<T>;
    const observation = this.#view ? this.#view.observe(query) : this.#decode(query, sampleKey(query, this.#index));
    this.#decoded.set(query.key, observation);
    return observation;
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
    if (!this.ask) return;
    if (this.#view) this.#view.prefetch(queries);
    else for (const query of queries) this.ask(query, this.#index, this.sample === 0);
  }

  /** The same cluster, asked again a window later. */
  later(): Evidence {
    this.#later ??= this.#view?.later() ?? new Evidence(this.recording, this.ask, this.sample + 1, this.earlierSamples);
    return this.#later;
  }

  /** The same recording, with the answers that `lens` gives in place of its own. */
  through(lens: Lens): Evidence {
    const isLeftToRecording = (query: Query<unknown>): boolean => {
      try {
        return lens(query, this) === undefined;
      } catch (thrown) {
        if (thrown instanceof Pending) return false;
        throw thrown;
      }
    };
    return this.#seenAs({
      observe: <T>(query: Query<T>) => (lens(query, this) as Observation<T> | undefined) ?? this.observe(query),
      prefetch: (queries) => this.prefetch(queries.filter(isLeftToRecording)),
      later: () => this.later().through(lens),
    });
  }

  /**
   * For a look at more than can be read in a moment. Its lists are old by the time that most of its other answers come,
   * and a second sample of them would be too, so reading one throws SecondLook.
   */
  atGlance(): Evidence {
    const refuse = (): never => {
      throw new SecondLook();
    };
    const none: View = { observe: refuse, prefetch() {}, later: () => this.#seenAs(none) };
    return this.#seenAs({
      observe: (query) => this.observe(query),
      prefetch: (queries) => this.prefetch(queries),
      later: none.later,
    });
  }

  /** For a cluster that is only imagined, and so is the same a window later. */
  frozen(): Evidence {
    const frozen: Evidence = this.#seenAs({
      observe: (query) => this.observe(query),
      prefetch: (queries) => this.prefetch(queries),
      later: () => frozen,
    });
    return frozen;
  }

  /** A look that follows a glance, and takes all its samples anew. */
  afresh(): Evidence {
    return new Evidence(this.recording, this.ask, 0, this.#index + 1);
  }

  #seenAs(view: View): Evidence {
    const evidence = new Evidence(this.recording, this.ask, this.sample, this.earlierSamples);
    evidence.#view = view;
    return evidence;
  }

  /** Milliseconds from the start of the recording to this sample's answer. */
  elapsedMs(query: Query<unknown>): number {
    return this.recording.entries.get(sampleKey(query, this.#index))?.elapsedMs ?? 0;
  }

  #decode<T>(query: Query<T>, key: string): Observation<T> {
    const entry = this.recording.entries.get(key);
    if (!entry) {
      if (!this.ask) return gap("not-collected", "the recording does not hold it");
      this.ask(query, this.#index, this.sample === 0);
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

/** A step's result or, until another answer comes, what it waits for. Hundreds of rules can share one waiting step. */
type Memo<T> = Attempt<T> | { pending: Pending; answers: number };

function memoised<K, T>(memos: Map<K, Memo<T>>, key: K, evidence: Evidence, step: () => T): T {
  const memo = memos.get(key);
  if (memo && "ok" in memo) return unwrap(memo);
  const { answers } = evidence;
  if (memo && memo.answers === answers) throw memo.pending;
  try {
    const value = step();
    memos.set(key, { ok: true, value });
    return value;
  } catch (thrown) {
    if (thrown instanceof Pending) memos.set(key, { pending: thrown, answers });
    else if (isObstacle(thrown)) memos.set(key, { ok: false, obstacle: thrown });
    throw thrown;
  }
}

/** Memoises a step of the model by its subject's identity. Answers never change once they arrive, so nor does its result. */
export function derived<S extends object, T>(step: (subject: S, evidence: Evidence) => T): typeof step {
  const memosOf = onceFor((_: Evidence) => new Map<S, Memo<T>>());
  return (subject, evidence) => memoised(memosOf(evidence), subject, evidence, () => step(subject, evidence));
}

/** As `derived`, for a step whose arguments are not one lasting object. `keyOf` must name all that its result depends on. */
export function keyed<A extends unknown[], T>(
  step: (...args: [...A, Evidence]) => T,
  keyOf: (...args: [...A, Evidence]) => string,
): typeof step {
  const memosOf = onceFor((_: Evidence) => new Map<string, Memo<T>>());
  return (...args) => {
    const evidence = args.at(-1) as Evidence;
    return memoised(memosOf(evidence), keyOf(...args), evidence, () => step(...args));
  };
}
