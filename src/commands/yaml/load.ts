import { type LoadOptions, loadAll, type Schema, Type, YAMLException } from "js-yaml";
import { UsageError } from "../../support/errors.js";

// What reading YAML has in common, whether as Envoy or as kubectl does.

export const MOST_NESTING = 200;
export const MOST_ALIASED_VALUES = 2_000_000;

export const scalar = (name: string, pattern: RegExp, construct: (text: string) => unknown): Type =>
  new Type(`tag:yaml.org,2002:${name}`, { kind: "scalar", resolve: (text) => pattern.test(text ?? ""), construct });

/** As YAML 1.1 has them: yes and off are booleans. */
export const NULL_AND_BOOLEANS = [
  scalar("null", /^(~|null|Null|NULL|)$/, () => null),
  scalar("bool", /^([yYnN]|[yY]es|YES|[nN]o|NO|[tT]rue|TRUE|[fF]alse|FALSE|[oO]n|ON|[oO]ff|OFF)$/, (text) =>
    /^(y|t|on)/i.test(text),
  ),
];

export const MEANINGLESS_TAGS = (["scalar", "sequence", "mapping"] as const).map(
  (kind) => new Type("", { kind, multi: true }),
);

/** Of a key that is written twice, the last counts. */
export const optionsFor = (schema: Schema): LoadOptions =>
  ({ schema, json: true, maxDepth: MOST_NESTING }) as LoadOptions;

export const countLines = (text: string): number => 1 + (text.match(/\r\n?|\n/g)?.length ?? 0);

export function tooManyAliases(file: string): UsageError {
  return new UsageError(
    `The aliases in ${file} expand to over ${MOST_ALIASED_VALUES} values.`,
    "Look for an alias inside its own anchor, or for aliases of aliases.",
  );
}

/** `linesBefore` is for a text that is a part of its file. */
export function loadYaml(text: string, file: string, options: LoadOptions, linesBefore = 0): unknown[] {
  try {
    return loadAll(text, null, options);
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The library's own message quotes the lines around the fault, which could hold a secret.
    const reason = error.reason
      .replace(/(:| ["!]).*/s, "")
      .replace(/nesting exceeded.*/, `it nests over ${MOST_NESTING} deep`);
    const line = linesBefore + Math.min(error.mark.line + 1, countLines(text.trimEnd()));
    throw new UsageError(
      `${file}:${line}: not valid YAML or JSON: ${reason}.`,
      "Check the indentation, quotes and brackets on that line and the one before.",
    );
  }
}
