import type { Sweep } from "../evidence/sweep.js";
import { UsageError } from "../support/errors.js";

const WORD = String.raw`[^\s=!(),<>]`;
const EQUALITY = new RegExp(String.raw`^(${WORD}+)\s*(==?|!=)\s*(${WORD}*)$`);
const SET = new RegExp(String.raw`^(${WORD}+)\s+(in|notin)\s*\(([^()]*)\)$`);
const PRESENCE = new RegExp(String.raw`^(!?)\s*(${WORD}+)$`);
const COMPARISON = new RegExp(String.raw`^${WORD}+\s*[<>]\s*\d+$`);

const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const PREFIX = /^(?=.{1,253}\/)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*\//;
const NAME_FORM = "up to 63 letters, digits, '-', '_' and '.', with a letter or a digit at each end";

type Selector = NonNullable<Sweep["selector"]>;
type Expression = Selector["matchExpressions"][number];

function parseTerm(term: string): Expression | undefined {
  const [, key, operator, values] = EQUALITY.exec(term) ?? SET.exec(term) ?? [];
  if (key && values !== undefined) {
    const isNegated = operator === "!=" || operator === "notin";
    return { key, operator: isNegated ? "NotIn" : "In", values: values.split(",").map((value) => value.trim()) };
  }
  const [, not, present] = PRESENCE.exec(term) ?? [];
  return present ? { key: present, operator: not ? "DoesNotExist" : "Exists" } : undefined;
}

/** No object can have such a label, so the term would quietly take nothing or, negated, everything. */
function flawOf({ key, values = [] }: Expression): string | undefined {
  if (!NAME.test(key.replace(PREFIX, "")))
    return `"${key}" is no label's key, which is an optional DOMAIN/ and then ${NAME_FORM}.`;
  const bad = values.find((value) => value !== "" && !NAME.test(value));
  return bad && `"${bad}" is no label's value, which is ${NAME_FORM}.`;
}

/** A selector as kubectl's -l takes it. An empty one leaves nothing out. */
export function parseLabelSelector(text: string): Selector | undefined {
  if (text.trim() === "") return undefined;
  const refusal = (help: string): UsageError => new UsageError(`"${text}" is not a label selector.`, help);
  const matchExpressions = text.split(/,(?![^(]*\))/).map((term) => {
    if (COMPARISON.test(term.trim()))
      throw new UsageError("-l does not take < or >.", "List the values instead, as in 'shard in (1,2,3)'.");
    const expression = parseTerm(term.trim());
    if (!expression)
      throw refusal(
        "Write it as for kubectl: app=web, app!=web, 'tier in (a,b)', canary or '!canary', with commas between.",
      );
    const flaw = flawOf(expression);
    if (flaw) throw refusal(flaw);
    return expression;
  });
  return { text: text.trim(), matchExpressions };
}
