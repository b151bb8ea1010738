import type { Fault } from "../../evidence/manifest.js";
import { parseGoDuration } from "../../support/duration.js";
import { eitherOf, rightDuration, rightName } from "./corrections.js";
import type { Place } from "./place.js";

// Checks that several kinds share. Each passes over a value that is absent or of another type.

export const DURATION_FORM = "a duration with a unit, such as 300ms, 5s or 1m30s";
/** Go counts nanoseconds in 63 bits. */
const LONGEST_GO_MS = 2 ** 63 / 1e6;

export function goDurationMs(text: string): number | undefined {
  const ms = text.length > 200 ? undefined : parseGoDuration(text);
  return ms !== undefined && Math.abs(ms) <= LONGEST_GO_MS ? ms : undefined;
}

export function checkGoDuration(place: Place, layer?: Fault["layer"]): number | undefined {
  if (place.text === undefined) return undefined;
  const ms = goDurationMs(place.text);
  if (ms === undefined) place.mustBe(DURATION_FORM, rightDuration(place.text), layer);
  return ms;
}

export function checkChoice(place: Place, allowed: readonly (string | number)[], layer?: Fault["layer"]): void {
  const value = place.text ?? place.number;
  if (value === undefined || allowed.includes(value)) return;
  place.mustBe(eitherOf(allowed), place.text && rightName(place.text, allowed.map(String)), layer);
}

export function checkRange(place: Place, min: number, max = Infinity, layer?: Fault["layer"]): void {
  if (place.number !== undefined && (place.number < min || place.number > max))
    place.mustBe(max === Infinity ? `${min} or more` : `from ${min} to ${max}`, undefined, layer);
}

/** Refuses each that repeats an earlier one. */
export function checkDistinct(places: readonly Place[], layer: Fault["layer"] = "validator"): void {
  const first = new Map<unknown, Place>();
  for (const place of places) {
    const earlier = first.get(place.value);
    if (earlier) place.fault(layer, `repeats ${earlier.field}`);
    else if (place.isSet) first.set(place.value, place);
  }
}

/** Refuses each of `others` that is filled, if `key` is. */
export function checkApart(
  parent: Place,
  key: string,
  others: readonly string[],
  layer: Fault["layer"] = "validator",
): void {
  if (!parent.at(key).isFilled) return;
  for (const other of others)
    if (parent.at(other).isFilled) parent.at(other).fault(layer, `cannot be set beside ${key}`);
}

export function checkSomeOf(parent: Place, keys: readonly string[], layer: Fault["layer"] = "validator"): void {
  if (parent.isSet && !keys.some((key) => parent.at(key).isFilled)) parent.fault(layer, `needs ${eitherOf(keys)}`);
}
