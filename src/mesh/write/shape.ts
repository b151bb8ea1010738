/** What the API server checks of a value: the part of a CRD's schema that matters here. */
export interface Shape {
  type: "object" | "array" | "string" | "integer" | "number" | "boolean" | "int-or-string" | "any";
  fields?: Record<string, Shape>;
  /** For an object with free keys. */
  values?: Shape;
  /** Other fields are refused, unless they are kept unchecked or are real ones that nothing here reads. */
  others?: "kept" | "unread";
  items?: Shape;
  required?: string[];
  /** Of each list of fields, at most one may be set. */
  exclusive?: string[][];
  /** Exactly one of these must be set. */
  oneOf?: string[];
  /** No two items are alike in these fields or, with none named, as a whole. */
  uniqueBy?: string[];
  enum?: (string | number)[];
  pattern?: string;
  /** Of a number's value, a string's length, or a collection's size. */
  min?: number;
  max?: number;
  /** A Go duration of 1ms or more. */
  format?: "duration";
  default?: unknown;
}

export const TEXT: Shape = { type: "string" };
export const INTEGER: Shape = { type: "integer" };
export const BOOLEAN: Shape = { type: "boolean" };
export const INT_OR_STRING: Shape = { type: "int-or-string" };
export const ANY_OBJECT: Shape = { type: "object", others: "kept" };
export const TEXT_MAP: Shape = { type: "object", values: TEXT };

export const LABEL_PATTERN = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
export const SUBDOMAIN_PATTERN = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

export const object = (fields: Record<string, Shape>, ...required: string[]): Shape => ({
  type: "object",
  fields,
  required,
});
export const array = (items: Shape): Shape => ({ type: "array", items });
export const choice = (...values: string[]): Shape => ({ type: "string", enum: values });
export const matching = (pattern: string, max?: number): Shape => ({ type: "string", pattern, max });

/** A copy of `shape` in which the shape at a path is changed, or with undefined removed. Lists are stepped through. */
export function edited(shape: Shape, path: string, change: (old: Shape) => Shape | undefined): Shape {
  if (shape.items) return { ...shape, items: edited(shape.items, path, change) };
  const [key = "", ...rest] = path.split(".");
  const { [key]: old = TEXT, ...others } = shape.fields ?? {};
  const changed = rest.length > 0 ? edited(old, rest.join("."), change) : change(old);
  return { ...shape, fields: changed ? { ...others, [key]: changed } : others };
}
