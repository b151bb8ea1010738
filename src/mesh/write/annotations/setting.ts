import type { AnnotationFlaw } from "../../../evidence/manifest.js";
import { eitherOf, rightDuration, rightName } from "../corrections.js";
import { parseNetwork } from "../networks.js";
import { DURATION_FORM, goDurationMs } from "../values.js";

export type Holder = "Pod" | "Service" | "Namespace";

export interface Form {
  /** Follows "must be". */
  expected: string;
  test(value: string): boolean;
  /** Guesses at what was meant. The first that passes the test is offered. */
  guesses?(value: string): (string | undefined)[];
}

/** One annotation that a mesh reads. */
export interface Setting {
  on: readonly Holder[];
  form?: Form;
  /** What a bad value leads to. Without this, it is ignored. */
  outcome?: AnnotationFlaw["outcome"];
  /** For a value with parts. */
  flawsIn?(value: string): Pick<AnnotationFlaw, "problem" | "correction" | "outcome">[];
}

const OPPOSITES = [
  [/^(true|yes|on|1|enabled?)$/i, "true", "enabled"],
  [/^(false|no|off|0|disabled?)$/i, "false", "disabled"],
] as const;

const switchGuesses = (value: string): string[] =>
  OPPOSITES.flatMap(([spelling, ...words]) => (spelling.test(value.trim()) ? words : []));

export const oneOf = (...values: string[]): Form => ({
  expected: eitherOf(values),
  test: (value) => values.includes(value),
  guesses: (value) => [...switchGuesses(value), rightName(value, values)],
});

export const like = (expected: string, pattern: RegExp): Form => ({ expected, test: (value) => pattern.test(value) });

export const listOfEach = (expected: string, test: (item: string) => boolean): Form => ({
  expected,
  test: (value) => value.split(",").every(test),
  guesses: (value) => [
    value
      .trim()
      .split(/[\s,;]+/)
      .filter(Boolean)
      .join(),
  ],
});

export const isPort = (text: string): boolean => /^\+?\d+$/.test(text) && Number(text) <= 65535;
export const isCidr = (text: string): boolean => text.includes("/") && parseNetwork(text) !== undefined;

export const WHOLE_NUMBER = like("a whole number", /^\+?\d+$/);
export const PORT: Form = { expected: "a port number", test: isPort };
export const GO_BOOLEAN: Form = {
  ...like("true or false", /^([10tTfF]|[tT]rue|TRUE|[fF]alse|FALSE)$/),
  guesses: switchGuesses,
};
export const GO_DURATION: Form = {
  expected: DURATION_FORM,
  test: (value) => goDurationMs(value) !== undefined,
  guesses: (value) => [rightDuration(value)],
};
export const QUANTITY: Form = {
  ...like("a quantity, such as 100m or 128Mi", /^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?$/),
  guesses: (value) => [value.replace(/ *([kmg])(i?b|i)$/i, (_, unit: string) => `${unit.toUpperCase()}i`)],
};

/** The settings under one prefix, which are all read from the same kinds of object. */
export function under(
  prefix: string,
  on: Setting["on"],
  forms: Record<string, Form | undefined>,
  outcome?: Setting["outcome"],
): [string, Setting][] {
  return Object.entries(forms).map(([name, form]) => [`${prefix}/${name}`, { on, form, outcome }]);
}

export const unchecked = (...names: string[]): Record<string, undefined> =>
  Object.fromEntries(names.map((name) => [name, undefined]));
