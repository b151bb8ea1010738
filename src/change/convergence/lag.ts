import { createHash } from "node:crypto";
import { attempt, mapTogether, type Obstacle } from "../../evidence/attempt.js";
import type { Memory } from "../../evidence/gate.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";

/** Something that a change has yet to get through. */
export interface Lag {
  stage: "rollout" | "replica" | "debounce" | "proxy" | "drain";
  culprit: ObjectRef;
  alternatives?: ObjectRef[];
  /** The replica, the proxy or the workload, for a sentence. */
  who: string;
  /** What is so of it, each as a clause that follows `who`. */
  details: string[];
  /** It was so when the look began, and ended during it. */
  isOver?: boolean;
}

/** What one look says of how far a change has got. */
export interface Progress {
  lags: Lag[];
  obstacles: Obstacle[];
  notes: string[];
  readings: Memory["readings"];
  lacking: Memory["lacking"];
  /** The namespaces in which a proxy says that it has rejected something. */
  rejecting: string[];
}

export function progress(...parts: Partial<Progress>[]): Progress {
  return {
    lags: parts.flatMap(({ lags = [] }) => lags),
    obstacles: parts.flatMap(({ obstacles = [] }) => obstacles),
    notes: [...new Set(parts.flatMap(({ notes = [] }) => notes))],
    readings: Object.assign({}, ...parts.map(({ readings }) => readings)),
    lacking: Object.assign({}, ...parts.map(({ lacking }) => lacking)),
    rejecting: [...new Set(parts.flatMap(({ rejecting = [] }) => rejecting))],
  };
}

/** One that cannot be looked at does not hide the others. */
export function progressOfEach<T>(items: readonly T[], step: (item: T) => Partial<Progress>): Progress {
  const results = mapTogether(items, (item) => attempt(() => step(item)));
  return progress(...results.map((each) => (each.ok ? each.value : { obstacles: [each.obstacle] })));
}

/** One place in which a proxy is not as it should be. */
export interface Shortfall {
  text: string;
  wanted?: unknown;
  held?: unknown;
}

const keysOf = ({ text, wanted, held }: Shortfall): string[] =>
  [
    ["wanted", wanted],
    ["held", held],
  ].map((side) =>
    createHash("sha256")
      .update(JSON.stringify([text, side]))
      .digest("base64")
      .slice(0, 12),
  );

/**
 * Those that it also had at the last comparison, with the same value on one side. In a busy mesh some other change is
 * always on its way, and that one moves on both sides.
 */
export function lastingOf(shortfalls: readonly Shortfall[], earlier: readonly string[] | undefined): Shortfall[] {
  const known = earlier && new Set(earlier);
  return shortfalls.filter((each) => !known || keysOf(each).some((key) => known.has(key)));
}

export const rememberedAs = (shortfalls: readonly Shortfall[]): string[] => shortfalls.flatMap(keysOf);
