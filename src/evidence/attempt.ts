import { Unmodelled } from "../support/errors.js";
import type { Gap } from "./observation.js";

/** Thrown while collecting, when an answer has been asked for and has not arrived. The judgement runs again later. */
export class Pending {}

/** Thrown at a glance, by a step that wants a second sample. The whole step is then taken again, afresh. */
export class SecondLook extends Pending {}

/** Thrown by `need`, so that no rule can mistake a gap for an empty answer. */
export class MissingEvidence {
  constructor(
    readonly what: string,
    readonly gap: Gap,
  ) {}
}

/** A view that this user or this command cannot have, by design. It reads "not checked", and is no unknown. */
export class NotChecked {
  constructor(
    readonly what: string,
    readonly why: string,
  ) {}
}

export type Obstacle = MissingEvidence | NotChecked | Unmodelled;
export type Attempt<T> = { ok: true; value: T } | { ok: false; obstacle: Obstacle };

export function isObstacle(thrown: unknown): thrown is Obstacle {
  return thrown instanceof MissingEvidence || thrown instanceof NotChecked || thrown instanceof Unmodelled;
}

/** Runs a step that may lack evidence, for a caller that has something true to say in either case. */
export function attempt<T>(step: () => T): Attempt<T> {
  try {
    return { ok: true, value: step() };
  } catch (thrown) {
    if (isObstacle(thrown)) return { ok: false, obstacle: thrown };
    throw thrown;
  }
}

/** The step's result, or undefined without evidence. For corroboration and wording only. */
export function optional<T>(step: () => T): T | undefined {
  const result = attempt(step);
  return result.ok ? result.value : undefined;
}

export function unwrap<T>(result: Attempt<T>): T {
  if (result.ok) return result.value;
  throw result.obstacle;
}

/** Starts the questions of a step whose result may be wanted later, without waiting for them. */
export function ahead(step: () => unknown): void {
  try {
    attempt(step);
  } catch (thrown) {
    if (!(thrown instanceof Pending)) throw thrown;
  }
}

/** Like `map`, but every item runs before anything is thrown, so that all their questions are asked side by side. */
export function mapTogether<T, R>(items: readonly T[], step: (item: T) => R): R[] {
  const results: R[] = [];
  const thrown: unknown[] = [];
  for (const item of items) {
    try {
      results.push(step(item));
    } catch (error) {
      thrown.push(error);
    }
  }
  if (thrown.length > 0) throw thrown.find((error) => error instanceof Pending) ?? thrown[0];
  return results;
}

export function flatMapTogether<T, R>(items: readonly T[], step: (item: T) => readonly R[]): R[] {
  const results: R[] = [];
  // Array.prototype.flat takes several times as long, and rules come through here for every subject.
  for (const some of mapTogether(items, step)) for (const each of some) results.push(each);
  return results;
}

export function together<T extends unknown[]>(...steps: { [K in keyof T]: () => T[K] }): T {
  return mapTogether(steps, (step) => step()) as T;
}
