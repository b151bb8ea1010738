import type { Standing } from "../../mesh/change/standing.js";
import { plural } from "../../support/text.js";

const MOST_SHOWN = 80;

function shown(value: unknown): string {
  if (Array.isArray(value)) return plural(value.length, "item");
  const text = JSON.stringify(value);
  if (text.includes('"redacted-')) return "a value that is kept secret";
  return text.length > MOST_SHOWN ? `${text.slice(0, MOST_SHOWN)}…` : text;
}

/** What the cluster holds in place of an object that is not written. */
export function insteadOf({ live, difference }: Standing): string {
  if (!live) return "no such object exists";
  if (!difference) return "an earlier one is live";
  const { field, written, live: held } = difference;
  if (held === undefined) return `the live object has no ${field}`;
  const [ours, theirs] = [shown(written), shown(held)];
  return ours === theirs
    ? `the live object has another value in ${field}`
    : `the live object has ${theirs} in ${field}, and the file ${ours}`;
}
