import { optional } from "../../../evidence/attempt.js";
import type { AuthorizationPolicy, AuthorizationRule } from "../../../evidence/istio/objects.js";
import { wildcardMatches } from "../../../evidence/istio/wildcard.js";
import { sum } from "../../../support/collections.js";
import type { Stream } from "../../envoy/trace/types.js";
import { namespaceOf } from "../declared.js";
import { type Attribute, attributeOf, FIELD_KEYS } from "./attributes.js";

// A declared rule against a call, field by field. The proxy's own filter decides; this says why, in the policy's words.

/** One field of a rule. */
export interface Condition {
  /** As in spec.rules[0].to[0].operation.ports. */
  field: string;
  key: string;
  attribute: Attribute;
  values: string[];
  isNegated: boolean;
  /** What the call has. Both are absent where that is not known. */
  actual?: string[];
  holds?: boolean;
}

export interface Fit {
  policy: AuthorizationPolicy;
  /** As in spec.rules[0]. */
  field: string;
  /** Of the rule's closest `from`, its closest `to`, and its `when`. */
  conditions: Condition[];
  /** The fields that need HTTP, on a port that is read as TCP. istiod drops them from a DENY rule, and an ALLOW rule whole. */
  unreadable: Condition[];
}

export type WrittenField = Pick<Condition, "field" | "key" | "values" | "isNegated">;

function fieldsOf(part: Record<string, string[] | undefined> = {}, at: string): WrittenField[] {
  return Object.entries(part).map(([name, values = []]) => {
    const plain = name.replace(/^not(.)/, (_, first: string) => first.toLowerCase());
    return { field: `${at}.${name}`, key: FIELD_KEYS[plain] ?? name, values, isNegated: plain !== name };
  });
}

/** Each list holds alternatives, of which one has to match in all its fields. */
export function choicesOf({ from = [], to = [], when = [] }: AuthorizationRule, at: string): WrittenField[][][] {
  const always = when.flatMap(({ key = "", values = [], notValues = [] }, index) => [
    { field: `${at}.when[${index}].values`, key, values, isNegated: false },
    { field: `${at}.when[${index}].notValues`, key, values: notValues, isNegated: true },
  ]);
  return [
    from.map(({ source }, index) => fieldsOf(source, `${at}.from[${index}].source`)),
    to.map(({ operation }, index) => fieldsOf(operation, `${at}.to[${index}].operation`)),
    [always],
  ];
}

function evaluate(written: WrittenField, namespace: string, stream: Stream): Condition {
  const attribute = attributeOf(written.key);
  const { matches = wildcardMatches } = attribute;
  const actual = optional(() => attribute.of(stream));
  const isListed = actual?.some((each) => written.values.some((value) => matches(value, each, namespace)));
  return { ...written, attribute, actual, holds: actual && isListed !== written.isNegated };
}

/** `cost` ranks the alternatives of a `from` or a `to` when none matches. */
export function fitsOf(
  policy: AuthorizationPolicy,
  stream: Stream,
  cost: (miss: Condition) => number = () => 1,
): Fit[] {
  const isUnreadable = ({ attribute }: Condition): boolean => attribute.isHttpOnly === true && !stream.request;
  const costOf = (conditions: Condition[]): number => sum(conditions.map((each) => (each.holds ? 0 : cost(each))));
  return (policy.spec.rules ?? []).map((rule, index) => {
    const field = `spec.rules[${index}]`;
    const choices = choicesOf(rule ?? {}, field).map((alternatives) =>
      alternatives.map((fields) =>
        fields.filter(({ values }) => values.length > 0).map((each) => evaluate(each, namespaceOf(policy), stream)),
      ),
    );
    const conditions = choices.flatMap(
      (alternatives) =>
        alternatives.map((each) => each.filter((one) => !isUnreadable(one))).sort((a, b) => costOf(a) - costOf(b))[0] ??
        [],
    );
    return { policy, field, conditions, unreadable: choices.flat(2).filter(isUnreadable) };
  });
}

export const missesOf = ({ conditions }: Fit): Condition[] => conditions.filter(({ holds }) => holds === false);

export const admits = ({ conditions, unreadable }: Fit): boolean =>
  unreadable.length === 0 && conditions.every(({ holds }) => holds);

export const actionOf = ({ spec }: AuthorizationPolicy): string => spec.action ?? "ALLOW";

export const DRY_RUN = "istio.io/dry-run";

export const isDryRun = ({ metadata }: AuthorizationPolicy): boolean =>
  /^(1|t|true)$/i.test(metadata.annotations[DRY_RUN] ?? "");
