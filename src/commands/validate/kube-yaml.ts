import { FAILSAFE_SCHEMA } from "js-yaml";
import { camelCase } from "../../evidence/envoy/api.js";
import { put } from "../../evidence/envoy/scalars.js";
import { isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import type { Dialect } from "../yaml/lines.js";
import { MEANINGLESS_TAGS, MOST_NESTING, NULL_AND_BOOLEANS, optionsFor, scalar, tooManyAliases } from "../yaml/load.js";

// kubectl reads YAML 1.1 as go-yaml 2 does: 010 is octal, 1_000 is a number, and dates and 1:30 are text.

/** Each merge key gets a name of its own, since one mapping can have several and their order counts. */
const MERGE_MARK = "\0<<";
let mergeKeys = 0;

function wholeNumber(text: string): number {
  const size = Number(text.replace(/^[-+]|_/g, "").replace(/^0(?=[0-7]+$)/, "0o"));
  return text.startsWith("-") ? -size : size;
}

const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    ...NULL_AND_BOOLEANS,
    scalar("int", /^[-+]?(\d[\d_]*|0[xX][\da-fA-F][\da-fA-F_]*|0[oO][0-7][0-7_]*|0[bB][01][01_]*)$/, wholeNumber),
    // One that is too large for a float, as the commit 12e4567 is, stays text.
    scalar("float", /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/, (text) => {
      const value = Number(text.replaceAll("_", ""));
      return Number.isFinite(value) ? value : text;
    }),
    scalar("mergeKey", /^<<$/, () => `${MERGE_MARK}${mergeKeys++}`),
  ],
  explicit: MEANINGLESS_TAGS,
});

export const KUBE_YAML: Dialect = {
  options: optionsFor(schema),
  // A finding names a field of an EnvoyFilter's patch as Envoy's API does, and the patch may use either form.
  spellings: (field) => [field, camelCase(field)],
  isMergeKey: (key) => key.startsWith(MERGE_MARK),
};

/** How many more values a file may hold. */
export interface Allowance {
  file: string;
  values: number;
}

/** A long string counts as many values, since each alias of it is written out in a request. */
function spend(allowance: Allowance, value: unknown): void {
  allowance.values -= 1 + (typeof value === "string" ? value.length >> 4 : 0);
  if (allowance.values < 0) throw tooManyAliases(allowance.file);
}

/** A copy in which every alias is written out and every merge is made, so that no two places share a value. */
export function expanded(value: unknown, allowance: Allowance, depth = 0): unknown {
  spend(allowance, value);
  if (typeof value === "string") return value.startsWith(MERGE_MARK) ? "<<" : value;
  if (typeof value !== "object" || value === null) return value;
  if (depth > MOST_NESTING)
    throw new UsageError(
      `${allowance.file} nests over ${MOST_NESTING} deep.`,
      "Check that it is the right file, and look for an alias inside its own anchor.",
    );
  if (Array.isArray(value)) return value.map((item) => expanded(item, allowance, depth + 1));
  const copy: Record<string, unknown> = {};
  for (const key of Object.keys(value)) {
    spend(allowance, key);
    const item = expanded((value as Record<string, unknown>)[key], allowance, depth + 1);
    if (KUBE_YAML.isMergeKey(key)) merge(copy, item, allowance.file);
    else put(copy, key, item);
  }
  return copy;
}

/** Unlike the YAML specification, go-yaml 2 lets a merge replace the keys that are written above it. */
function merge(into: Record<string, unknown>, sources: unknown, file: string): void {
  for (const source of [sources].flat().reverse()) {
    if (!isRecord(source))
      throw new UsageError(`A merge key in ${file} is given no mapping.`, "Write <<: *name, with the * of an alias.");
    for (const [key, item] of Object.entries(source)) put(into, key, item);
  }
}
