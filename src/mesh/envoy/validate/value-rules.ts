import { enumType } from "../../../evidence/envoy/api.js";
import type { JsonObject } from "../../../evidence/envoy/messages.js";
import { plural } from "../../../support/text.js";

// The validate.rules of one value, as protoc-gen-validate's C++ applies them.

/** What the value must do, as in "be at most 65535". Undefined when it does. */
export type ValueCheck = (value: unknown) => string | undefined;

type Limit = string | number;
interface Rules {
  const?: boolean;
  gt?: Limit;
  gte?: Limit;
  lt?: Limit;
  lte?: Limit;
  in?: Limit[];
  not_in?: number[];
  defined_only?: boolean;
  ignore_empty?: boolean;
  min_len?: string;
  max_len?: string;
  max_bytes?: string;
  pattern?: string;
  prefix?: string;
  suffix?: string;
  well_known_regex?: string;
  strict?: boolean;
}

const numberOf = (value: unknown): number => (typeof value === "number" ? value : Number.parseFloat(String(value)));

function range({ gt, gte, lt, lte }: Rules): ValueCheck[] {
  const [low, high] = [gt ?? gte, lt ?? lte];
  if (low === undefined && high === undefined) return [];
  const [least, most] = [numberOf(low ?? -Infinity), numberOf(high ?? Infinity)];
  const isAbove = (value: number): boolean => (gt === undefined ? value >= least : value > least);
  const isBelow = (value: number): boolean => (lt === undefined ? value <= most : value < most);
  const bounds = [
    ...(low === undefined ? [] : [`${gt === undefined ? "at least" : "more than"} ${low}`]),
    ...(high === undefined ? [] : [`${lt === undefined ? "at most" : "less than"} ${high}`]),
  ];
  // An upper bound under the lower one excludes what lies between them.
  const isGap = most < least;
  const must = `be ${bounds.join(isGap ? " or " : " and ")}`;
  return [
    (value) => {
      const number = numberOf(value);
      return (isGap ? isAbove(number) || isBelow(number) : isAbove(number) && isBelow(number)) ? undefined : must;
    },
  ];
}

function when<T>(limit: T | undefined, passes: (text: string, limit: T) => boolean, must: string): ValueCheck[] {
  return limit === undefined ? [] : [(value) => (passes(String(value), limit) ? undefined : must)];
}

function headerText({ well_known_regex: kind, strict }: Rules): ValueCheck[] {
  if (strict === false) return when(kind, (text) => !/[\0\r\n]/.test(text), "have no line break or NUL");
  return kind === "HTTP_HEADER_NAME"
    ? when(kind, (text) => /^:?[\w!#$%&'*+,.^|~`-]+$/.test(text), "be a header's name")
    : when(kind, (text) => !/[^\t -~\x80-\uffff]/.test(text), "have no control character");
}

function textChecks(rules: Rules, length: (text: string) => number, unit: string): ValueCheck[] {
  const { min_len: least, max_len: most, max_bytes: bytes, pattern, prefix, suffix } = rules;
  const whole = pattern === undefined ? undefined : new RegExp(`^(?:${pattern})$`);
  return [
    ...(least === "1"
      ? when(least, (text) => text !== "", "not be empty")
      : when(least, (text) => length(text) >= Number(least), `have at least ${plural(Number(least), unit)}`)),
    ...when(most, (text) => length(text) <= Number(most), `have at most ${plural(Number(most), unit)}`),
    ...when(bytes, (text) => Buffer.byteLength(text) <= Number(bytes), `have at most ${bytes} bytes`),
    ...when(rules.in, (text, allowed) => allowed.includes(text), `be one of ${rules.in?.join(", ")}`),
    ...when(whole, (text, regex) => regex.test(text), `match ${pattern}`),
    ...when(prefix, (text, start) => text.startsWith(start), `start with ${prefix}`),
    ...when(suffix, (text, end) => text.endsWith(end), `end with ${suffix}`),
    ...headerText(rules),
  ];
}

function enumChecks({ defined_only, not_in }: Rules, type: string): ValueCheck[] {
  const names = enumType(type)?.names ?? new Map<number, string>();
  const barred = not_in?.map((number) => names.get(number));
  const isNamed: ValueCheck = (value) =>
    typeof value === "number" ? `be one of ${[...names.values()].join(", ")}` : undefined;
  return [
    ...(defined_only ? [isNamed] : []),
    ...when(barred, (name, list) => !list.includes(name), `not be ${barred?.join(" or ")}`),
  ];
}

function checksOf(kind: string, rules: Rules, type: string): ValueCheck[] {
  switch (kind) {
    case "string":
      return textChecks(rules, (text) => [...text].length, "character");
    case "bytes":
      return textChecks(rules, (text) => Buffer.byteLength(text, "base64"), "byte");
    case "enum":
      return enumChecks(rules, type);
    case "bool":
      return when(rules.const, (text, wanted) => text === String(wanted), `be ${rules.const}`);
    default:
      return range(rules);
  }
}

/** Takes a validate.FieldRules message. Undefined where it says nothing of a single value. */
export function valueCheckOf(fieldRules: JsonObject | undefined, type: string): ValueCheck | undefined {
  const kinds = Object.entries((fieldRules ?? {}) as Record<string, Rules>);
  const checks = kinds.flatMap(([kind, rules]) => checksOf(kind, rules, type));
  const mayBeEmpty = kinds.some(([, rules]) => rules.ignore_empty);
  if (checks.length === 0) return undefined;
  return (value) => {
    if (mayBeEmpty && !value) return undefined;
    for (const check of checks) {
      const must = check(value);
      if (must) return must;
    }
    return undefined;
  };
}
