import { FAILSAFE_SCHEMA, Type } from "js-yaml";
import { camelCase } from "../../evidence/envoy/api.js";
import { MERGE_KEY } from "../../evidence/envoy/normalize.js";
import { put } from "../../evidence/envoy/scalars.js";
import { isRecord } from "../../support/collections.js";
import type { Dialect } from "../yaml/lines.js";
import {
  loadYaml,
  MEANINGLESS_TAGS,
  MOST_ALIASED_VALUES,
  NULL_AND_BOOLEANS,
  optionsFor,
  scalar,
  tooManyAliases,
} from "../yaml/load.js";

// Envoy reads plain scalars as yaml-cpp does: yes and off are booleans, 010 is octal, and 1.5 and dates are text.

function wholeNumber(text: string): number | string {
  const size = BigInt(text.replace(/^[-+]/, "").replace(/^0(?=\d)/, "0o"));
  const value = text.startsWith("-") ? -size : size;
  return value === BigInt.asIntN(32, value) ? Number(value) : String(value);
}

const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    ...NULL_AND_BOOLEANS,
    scalar("int", /^[-+]?(0[0-7]{0,21}|[1-9]\d{0,18}|0[xX][\da-fA-F]{1,16})$/, wholeNumber),
  ],
  // Envoy skips a key with the tag !ignore, which gives anchors a place to stand. Other tags mean nothing to it.
  explicit: [new Type("!ignore", { kind: "scalar", construct: (text) => `!ignore ${text}` }), ...MEANINGLESS_TAGS],
});

export const ENVOY_YAML: Dialect = {
  options: optionsFor(schema),
  spellings: (field) => [field, camelCase(field)],
  isMergeKey: (key) => key === MERGE_KEY,
};

/** Envoy merges nothing, so the key stays, to be reported. The fields are merged so that no other fault follows. */
function merge(mapping: Record<string, unknown>): void {
  for (const source of [mapping[MERGE_KEY]].flat().filter(isRecord)) {
    for (const [key, item] of Object.entries(source)) if (!Object.hasOwn(mapping, key)) put(mapping, key, item);
  }
  mapping[MERGE_KEY] = null;
}

/** How many values there are once every alias is written out. Ignored keys and merge keys are applied on the way. */
function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== "object" || value === null) return 1;
  const known = sizes.get(value);
  if (known !== undefined) return known;
  // An alias to a value that is still open never ends.
  sizes.set(value, Infinity);
  let size = 1;
  for (const [key, item] of Object.entries(value)) {
    size += expandedSize(item, sizes);
    if (key.startsWith("!ignore ")) delete (value as Record<string, unknown>)[key];
  }
  if (isRecord(value) && MERGE_KEY in value && size < MOST_ALIASED_VALUES) merge(value);
  sizes.set(value, size);
  return size;
}

export function parseYaml(text: string, file: string): unknown[] {
  const documents = loadYaml(text, file, ENVOY_YAML.options);
  // Without aliases, a text holds fewer values than characters.
  if (expandedSize(documents, new Map()) > text.length + MOST_ALIASED_VALUES) throw tooManyAliases(file);
  return documents;
}
