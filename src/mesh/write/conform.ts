import { put } from "../../evidence/envoy/scalars.js";
import { isRecord } from "../../support/collections.js";
import { eitherOf, rightName } from "./corrections.js";
import type { Place } from "./place.js";
import { checkScalar, checkSize } from "./scalar-limits.js";
import type { Shape } from "./shape.js";
import { checkDistinct } from "./values.js";

// What the API server does with an object before any webhook sees it: prune, default, and check against the schema.

const TYPES: Record<Shape["type"], [name: string, test: (value: unknown) => boolean]> = {
  object: ["a mapping", isRecord],
  array: ["a list", Array.isArray],
  string: ["a string", (value) => typeof value === "string"],
  integer: ["a whole number", Number.isInteger],
  number: ["a number", (value) => typeof value === "number"],
  boolean: ["true or false", (value) => typeof value === "boolean"],
  "int-or-string": ["a whole number or a string", (value) => typeof value === "string" || Number.isInteger(value)],
  any: ["anything", () => true],
};

function typeOf(value: unknown): string {
  if (value === null) return "empty";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a mapping";
  return `a ${typeof value}`;
}

function rightType({ value, key }: Place, { type, items, format, pattern }: Shape): string | undefined {
  const text = String(value);
  if (type === "array") return items && TYPES[items.type][1](value) ? `[${JSON.stringify(value)}]` : undefined;
  if (type === "boolean") return /^(true|false)$/i.test(text) ? text.toLowerCase() : undefined;
  if (type === "integer") return /^-?\d+$/.test(text) ? String(Number(text)) : undefined;
  if (type === "number") return /^-?\d+(\.\d+)?$/.test(text) ? text : undefined;
  // In quotes, a duration would still lack its unit.
  const isDuration = format === "duration" || pattern?.includes("|ms)") || /timeout|ttl/i.test(String(key));
  return type === "object" || isDuration ? undefined : `"${text}"`;
}

export function refuseType(place: Place, shape: Shape, layer: "schema" | "validator" = "schema"): void {
  const problem = `is ${typeOf(place.value)}, and must be ${TYPES[shape.type][0]}`;
  place.fault(layer, problem, place.isQuotable ? rightType(place, shape) : undefined);
}

const fieldsOf = (shape?: Shape): Record<string, Shape> => (shape?.items ?? shape)?.fields ?? {};

/** Returns the name that was meant, if there is one. `outer` is the mapping around this one. */
function refuseUnknown(place: Place, shape: Shape, outer?: Shape): string | undefined {
  const name = String(place.key);
  const fields = fieldsOf(shape);
  const absent = Object.keys(fields).filter((each) => !place.parent?.at(each).isSet);
  const holders = Object.keys(fields).filter((each) => Object.hasOwn(fieldsOf(fields[each]), name));
  const isOuter = Object.hasOwn(fieldsOf(outer), name);
  const meant = rightName(name, absent);
  if (meant && (meant.toLowerCase() === name.toLowerCase() || !(isOuter || holders.length > 0))) {
    place.fault("unknown-field", "is not a field", meant);
    return meant;
  }
  const homes = [...(isOuter ? ["one level further out"] : []), ...holders.slice(0, 3).map((each) => `inside ${each}`)];
  place.fault("unknown-field", homes.length > 0 ? `is misplaced: it belongs ${eitherOf(homes)}` : "is not a field");
  return undefined;
}

const defaulted = new Map<Shape, [string, Shape][]>();

function defaultedIn(shape: Shape): [string, Shape][] {
  let fields = defaulted.get(shape);
  if (!fields) {
    fields = Object.entries(shape.fields ?? {}).filter(([, inner]) => inner.default !== undefined);
    defaulted.set(shape, fields);
  }
  return fields;
}

export class Conformer {
  /** A value has the wrong type or is missing, so code that trusts the schema could throw on the object. */
  isMalformed = false;

  /** The value as it would be stored. One of the wrong type is left out. */
  conform(place: Place, shape: Shape, outer?: Shape): unknown {
    const { value } = place;
    if (!TYPES[shape.type][1](value)) {
      this.isMalformed = true;
      refuseType(place, shape);
      return undefined;
    }
    if (shape.others === "kept" || shape.type === "any") return JSON.parse(JSON.stringify(value));
    if (Array.isArray(value)) return this.#list(place, shape, outer);
    if (isRecord(value)) return this.#mapping(place, value, shape, outer);
    checkScalar(place, shape);
    return value;
  }

  #list(place: Place, shape: Shape, outer?: Shape): unknown[] {
    const { items } = place;
    checkSize(place, items.length, shape, "items");
    const [key, secondKey] = shape.uniqueBy ?? [];
    if (shape.uniqueBy && !secondKey) checkDistinct(key ? items.map((item) => item.at(key)) : items, "schema");
    return items.map((item) => this.conform(item, shape.items ?? { type: "any" }, outer));
  }

  #mapping(place: Place, value: Record<string, unknown>, shape: Shape, outer?: Shape): Record<string, unknown> {
    const { fields = {} } = shape;
    const stored: Record<string, unknown> = {};
    const misspelt: (string | undefined)[] = [];
    for (const key of Object.keys(value)) {
      const inner = Object.hasOwn(fields, key) ? fields[key] : shape.values;
      if (!inner && shape.others !== "unread") misspelt.push(refuseUnknown(place.at(key), shape, outer));
      // A null is dropped, as if the field were not written.
      if (inner && value[key] !== null) put(stored, key, this.conform(place.child(key, value[key]), inner, shape));
    }
    for (const [key, inner] of defaultedIn(shape))
      if (!(key in stored)) stored[key] = this.conform(place.child(key, inner.default), inner);
    for (const key of shape.required ?? []) {
      if (key in stored) continue;
      this.isMalformed = true;
      if (!misspelt.includes(key)) place.at(key).fault("schema", "is required");
    }
    if (shape.oneOf && !shape.oneOf.some((key) => key in stored)) {
      this.isMalformed = true;
      if (misspelt.length === 0) place.fault("schema", `needs ${eitherOf(shape.oneOf)}`);
    }
    for (const keys of shape.oneOf ? [shape.oneOf] : (shape.exclusive ?? [])) {
      const [first, ...others] = keys.filter((key) => key in stored);
      for (const key of others) place.at(key).fault("schema", `cannot be set beside ${first}`);
    }
    if (shape.values) checkSize(place, Object.keys(stored).length, shape, "entries");
    return stored;
  }
}
