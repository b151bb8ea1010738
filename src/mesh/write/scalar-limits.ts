import { rightDuration } from "./corrections.js";
import type { Place } from "./place.js";
import { LABEL_PATTERN, type Shape, SUBDOMAIN_PATTERN } from "./shape.js";
import { checkChoice, checkGoDuration, checkRange } from "./values.js";

const PATTERN_WORDS: [sign: string, expected: string][] = [
  ["(h|m|s|ms)", "a duration in whole numbers of h, m, s or ms, such as 1500ms or 1m30s"],
  ["KMGTPE", "a whole number, or a quantity such as 500m"],
  [SUBDOMAIN_PATTERN.slice(1), "a DNS name: lower-case letters, digits, hyphens and dots"],
  [LABEL_PATTERN, "a name of lower-case letters, digits and hyphens"],
  ["!#$%&'*+", "a header's name, with no space or colon"],
];
/** Longer text is not tried against a pattern, whose time could grow faster than its length. */
const LONGEST_MATCHED = 5000;

const compiled = new Map<string, RegExp>();

function regexOf(pattern: string): RegExp {
  const regex = compiled.get(pattern) ?? new RegExp(pattern);
  compiled.set(pattern, regex);
  return regex;
}

function checkPattern(place: Place, text: string, pattern: string): void {
  const regex = regexOf(pattern);
  if (text.length > LONGEST_MATCHED || regex.test(text)) return;
  const expected = PATTERN_WORDS.find(([sign]) => pattern.includes(sign))?.[1] ?? `a match for ${pattern}`;
  const tidied = text.trim().toLowerCase().replaceAll("_", "-");
  const correction = [rightDuration(text), tidied].find((each) => each && regex.test(each));
  place.mustBe(expected, correction, "schema");
}

export function checkSize(place: Place, size: number, { min = 0, max = Infinity }: Shape, unit: string): void {
  if (size < min) place.fault("schema", min === 1 ? "must not be empty" : `needs at least ${min} ${unit}`);
  if (size > max)
    place.fault("schema", max === 0 ? "must be left out" : `has ${size} ${unit}, and the limit is ${max}`);
}

/** For a string or a number that has the right type. */
export function checkScalar(place: Place, shape: Shape): void {
  const { text } = place;
  if (shape.enum) checkChoice(place, shape.enum, "schema");
  if (text === undefined) {
    checkRange(place, shape.min ?? -Infinity, shape.max, "schema");
    return;
  }
  // The limit counts code points, and only a text near it is worth counting so.
  checkSize(place, text.length > (shape.max ?? Infinity) ? [...text].length : text.length, shape, "characters");
  if (shape.pattern) checkPattern(place, text, shape.pattern);
  if (shape.format === "duration" && (checkGoDuration(place, "schema") ?? 1) < 1)
    place.mustBe("1ms or more; leave it out for no limit", undefined, "schema");
}
