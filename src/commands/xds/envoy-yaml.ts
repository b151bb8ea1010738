import { FAILSAFE_SCHEMA, type LoadOptions, loadAll, Type, YAMLException } from "js-yaml";
import { MERGE_KEY } from "../../evidence/envoy/normalize.js";
import { put } from "../../evidence/envoy/scalars.js";
import { isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";

// Envoy reads plain scalars as yaml-cpp does: yes and off are booleans, 010 is octal, and 1.5 and dates are text.

const MOST_NESTING = 200;
const MOST_ALIASED_VALUES = 2_000_000;

const scalar = (name: string, pattern: RegExp, construct: (text: string) => unknown): Type =>
  new Type(`tag:yaml.org,2002:${name}`, { kind: "scalar", resolve: (text) => pattern.test(text ?? ""), construct });

function wholeNumber(text: string): number | string {
  const size = BigInt(text.replace(/^[-+]/, "").replace(/^0(?=\d)/, "0o"));
  const value = text.startsWith("-") ? -size : size;
  return value === BigInt.asIntN(32, value) ? Number(value) : String(value);
}

const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalar("null", /^(~|null|Null|NULL|)$/, () => null),
    scalar("bool", /^([yYnN]|[yY]es|YES|[nN]o|NO|[tT]rue|TRUE|[fF]alse|FALSE|[oO]n|ON|[oO]ff|OFF)$/, (text) =>
      /^(y|t|on)/i.test(text),
    ),
    scalar("int", /^[-+]?(0[0-7]{0,21}|[1-9]\d{0,18}|0[xX][\da-fA-F]{1,16})$/, wholeNumber),
  ],
  // Envoy skips a key with the tag !ignore, which gives anchors a place to stand. Other tags mean nothing to it.
  explicit: [
    new Type("!ignore", { kind: "scalar", construct: (text) => `!ignore ${text}` }),
    ...(["scalar", "sequence", "mapping"] as const).map((kind) => new Type("", { kind, multi: true })),
  ],
});

export const YAML_OPTIONS = { schema, json: true, maxDepth: MOST_NESTING } as LoadOptions;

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

function load(text: string, file: string): unknown[] {
  try {
    return loadAll(text, null, YAML_OPTIONS);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The library's own message quotes the lines around the fault, which could hold a secret.
    const reason = error.reason
      .replace(/ (["!]).*/s, "")
      .replace(/nesting exceeded.*/, `it nests over ${MOST_NESTING} deep`);
    const line = Math.min(error.mark.line + 1, text.trimEnd().split(/\r\n|\r|\n/).length);
    throw new UsageError(
      `${file}:${line}: not valid YAML or JSON: ${reason}.`,
      "Check the indentation, quotes and brackets on that line and the one before.",
    );
  }
}

export function parseYaml(text: string, file: string): unknown[] {
  const documents = load(text, file);
  // Without aliases, a text holds fewer values than characters.
  if (expandedSize(documents, new Map()) > text.length + MOST_ALIASED_VALUES)
    throw new UsageError(
      `The aliases in ${file} expand to over ${MOST_ALIASED_VALUES} values.`,
      "Look for an alias inside its own anchor, or for aliases of aliases.",
    );
  return documents;
}
