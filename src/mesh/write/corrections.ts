import { parseGoDuration } from "../../support/duration.js";
import { nearestAll } from "../../support/nearest.js";
import { listOf } from "../../support/text.js";

// The right form of a value, where the wrong one leaves no doubt of what was meant.

const UNITS: [spelling: RegExp, ms: number][] = [
  [/^(ms|msecs?|millis|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1e3],
  [/^(m|mins?|minutes?)$/, 6e4],
  [/^(h|hrs?|hours?)$/, 36e5],
  [/^(d|days?)$/, 864e5],
];
const TERM = /(\d+(?:\.\d+)?|\.\d+)\s*([a-z]+)[\s,]*/g;
const LONGEST_NAME = 100;

function spokenMs(text: string): number | undefined {
  const spoken = text.trim().toLowerCase().replace(/^pt/, "");
  if (spoken === "" || spoken.replace(TERM, "") !== "") return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of spoken.matchAll(TERM))
    total += Number(amount) * (UNITS.find(([spelling]) => spelling.test(unit))?.[1] ?? Number.NaN);
  return total;
}

/** One whole number and one unit, which every parser of durations here takes. A bare number has no right form. */
export function rightDuration(text: string): string | undefined {
  const ms = text.length > LONGEST_NAME ? undefined : (parseGoDuration(text) ?? spokenMs(text));
  if (ms === undefined || !Number.isSafeInteger(ms) || ms < 1 || ms > 1e12) return undefined;
  const [unit, size] = (
    [
      ["h", 36e5],
      ["m", 6e4],
      ["s", 1e3],
    ] as const
  ).find(([, each]) => ms % each === 0) ?? ["ms", 1];
  const right = `${ms / size}${unit}`;
  return right === text ? undefined : right;
}

const squeezed = (name: string): string => name.toLowerCase().replace(/[-_/ ]/g, "");

/** The one name that differs only in case and punctuation, or else the one that is nearest. */
export function rightName(written: string, names: readonly string[]): string | undefined {
  if (written.length > LONGEST_NAME) return undefined;
  const alike = names.find((name) => squeezed(name) === squeezed(written));
  const [closest, rival] = alike ? [alike] : nearestAll(written, names);
  return rival === undefined ? closest : undefined;
}

/** "a, b or c". */
export function eitherOf(values: readonly (string | number)[]): string {
  return listOf(values.map(String), 14).replace(/ and (?!.* and )/, " or ");
}
