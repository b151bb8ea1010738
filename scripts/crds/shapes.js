// Reduces a CRD's OpenAPI schema to a Shape (src/mesh/write/shape.ts): structure and limits, and no text.

const ONE_OF_RULE = /^(\(has\(self\.\w+\) ?\? ?1 ?: ?0\)( ?\+ ?)?)+ ?<= ?1$/;

/** The CEL rules that amount to a plain limit. The others are left to the checks in src/mesh/write. */
const RULE_LIMITS = {
  "duration(self) >= duration('1ms')": { format: "duration" },
  "0 < self && self <= 65535": { min: 1, max: 65535 },
  "self.size() == 0": { max: 0 },
};

/** Istio writes "at most one of these" as a oneOf whose first branch is "none of them". */
function exclusiveIn(schema, rules) {
  const choices = [schema, ...(schema.allOf ?? [])].flatMap(({ oneOf }) => (oneOf?.[0].not ? [oneOf.slice(1)] : []));
  return [
    ...choices.map((branches) => branches.flatMap(({ required }) => required)),
    ...rules.filter((rule) => ONE_OF_RULE.test(rule)).map((rule) => rule.match(/(?<=self\.)\w+/g)),
  ].filter((names) => names.length > 1);
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

export function shapeOf(schema) {
  const { type, properties, additionalProperties: values, items } = schema;
  const rules = (schema["x-kubernetes-validations"] ?? []).map(({ rule }) => rule.replace(/\s+/g, " ").trim());
  const exclusive = exclusiveIn(schema, rules);
  const listType = schema["x-kubernetes-list-type"];
  if (schema["x-kubernetes-preserve-unknown-fields"]) return { type: type ?? "any", others: "kept" };
  return {
    type: schema["x-kubernetes-int-or-string"] ? "int-or-string" : type,
    fields: properties && mapValues(properties, shapeOf),
    values: values?.type && shapeOf(values),
    items: items && shapeOf(items),
    required: schema.required,
    exclusive: exclusive.length > 0 ? exclusive : undefined,
    uniqueBy: { map: schema["x-kubernetes-list-map-keys"], set: [] }[listType],
    enum: schema.enum,
    pattern: schema.pattern,
    min: schema.minimum ?? schema.minLength ?? schema.minItems ?? schema.minProperties,
    max: schema.maximum ?? schema.maxLength ?? schema.maxItems ?? schema.maxProperties,
    default: schema.default,
    ...Object.assign({}, ...rules.map((rule) => RULE_LIMITS[rule])),
  };
}

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const ifBoth = (a, b, join) => (a === undefined || b === undefined ? undefined : join(a, b));
const inBoth = (a, b) => {
  const common = a.filter((item) => b.some((other) => same(item, other)));
  return common.length > 0 ? common : undefined;
};
const ifSame = (a, b) => (same(a, b) ? a : undefined);

/** A shape that takes whatever either takes, so that no release's valid object is refused. */
export function loosest(a, b) {
  if (!a || !b) return a ?? b;
  if (a.type !== b.type) return { type: "any" };
  return {
    type: a.type,
    others: a.others ?? b.others,
    fields:
      (a.fields ?? b.fields) &&
      mapValues({ ...a.fields, ...b.fields }, (_, name) => loosest(a.fields?.[name], b.fields?.[name])),
    values: loosest(a.values, b.values),
    items: loosest(a.items, b.items),
    required: ifBoth(a.required, b.required, inBoth),
    // A later release may add a choice, which an earlier one does not know.
    exclusive: ifBoth(a.exclusive, b.exclusive, (older, newer) =>
      older.filter((names) => newer.some((others) => names.every((name) => others.includes(name)))),
    ),
    uniqueBy: ifSame(a.uniqueBy, b.uniqueBy),
    enum: ifBoth(a.enum, b.enum, (older, newer) => [...new Set([...older, ...newer])]),
    pattern: ifBoth(a.pattern, b.pattern, (older, newer) =>
      older.includes(newer) ? older : `(?:${older})|(?:${newer})`,
    ),
    min: ifBoth(a.min, b.min, Math.min),
    max: ifBoth(a.max, b.max, Math.max),
    default: a.default ?? b.default,
    format: ifSame(a.format, b.format),
  };
}
