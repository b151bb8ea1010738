import type { Sweep } from "../evidence/sweep.js";
import { UsageError } from "../support/errors.js";

const KEY = String.raw`[A-Za-z0-9][\w./-]*`;
const VALUE = String.raw`[\w.-]*`;
const EQUALITY = new RegExp(String.raw`^(${KEY})\s*(==?|!=)\s*(${VALUE})$`);
const SET = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(([\w.,\s-]*)\)$`);
const PRESENCE = new RegExp(String.raw`^(!?)\s*(${KEY})$`);

type Selector = NonNullable<Sweep["selector"]>;

function parseTerm(term: string): Selector["matchExpressions"][number] | undefined {
  const [, key, operator, values] = EQUALITY.exec(term) ?? SET.exec(term) ?? [];
  if (key && values !== undefined) {
    const isNegated = operator === "!=" || operator === "notin";
    return { key, operator: isNegated ? "NotIn" : "In", values: values.split(",").map((value) => value.trim()) };
  }
  const [, not, present] = PRESENCE.exec(term) ?? [];
  return present ? { key: present, operator: not ? "DoesNotExist" : "Exists" } : undefined;
}

/** A selector as kubectl's -l takes it. */
export function parseLabelSelector(text: string): Selector {
  const matchExpressions = text.split(/,(?![^(]*\))/).map((term) => {
    const expression = parseTerm(term.trim());
    if (expression) return expression;
    throw new UsageError(
      `"${text}" is not a label selector.`,
      "Write it as for kubectl: app=web, app!=web, 'tier in (a,b)', canary or '!canary', with commas between.",
    );
  });
  return { text: text.trim(), matchExpressions };
}
