import { ENUMS, MESSAGES, SUCCESSORS } from "../../../schema/generated/envoy_table.js";
import { type JsonObject, typeNameOf, typeUrlOf } from "./messages.js";

// The Envoy API as data: what the decoder, the redactor and the linter know of each message.

export interface Field {
  number: number;
  name: string;
  /** A scalar's name, such as uint32, or the full name of a message or an enum. For a map, that of its values. */
  type: string;
  list?: true;
  /** The type of a map's keys. */
  key?: string;
  oneof?: string;
  optional?: true;
  sensitive?: true;
  deprecated?: true;
  /** Deprecated for so long that Envoy refuses it, unless a runtime flag says otherwise. */
  disallowed?: true;
  /** A validate.FieldRules message. */
  rules?: JsonObject;
}

export interface MessageType {
  name: string;
  fields: Field[];
  requiredOneofs: string[];
  byNumber: Map<number, Field>;
  /** By both spellings: route_config and routeConfig. */
  byName: Map<string, Field>;
}

export interface EnumType {
  numbers: Map<string, number>;
  names: Map<number, string>;
}

export const camelCase = (name: string): string => name.replace(/_+(.?)/g, (_, next: string) => next.toUpperCase());

/** Names come from outside, so one such as "constructor" must find nothing. */
const entryOf = (table: Readonly<Record<string, string>>, name: string): string | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;

/** V8 keeps one copy of a property's name, and compares such strings by address. These are compared millions of times. */
const interned = (text: string): string => Object.keys({ [text]: true })[0] ?? text;

function parsedOnce<T>(
  table: () => Readonly<Record<string, string>>,
  parse: (json: string, name: string) => T,
): (name: string) => T | undefined {
  const parsed = new Map<string, T>();
  return (name) => {
    const known = parsed.get(name);
    const json = known ? undefined : entryOf(table(), name);
    if (json !== undefined) parsed.set(name, parse(json, name));
    return known ?? parsed.get(name);
  };
}

export const messageType = parsedOnce(
  () => MESSAGES,
  (json, name): MessageType => {
    const { fields, requiredOneofs = [] } = JSON.parse(json, (_, value) =>
      typeof value === "string" ? interned(value) : value,
    ) as { fields: Field[]; requiredOneofs?: string[] };
    return {
      name: interned(name),
      fields,
      requiredOneofs,
      byNumber: new Map(fields.map((field) => [field.number, field])),
      byName: new Map(fields.flatMap((field) => [field.name, camelCase(field.name)].map((key) => [key, field]))),
    };
  },
);

const typesByUrl = new Map<string, MessageType>();

/** The message that a type URL names. */
export function typeAt(url: string): MessageType | undefined {
  const known = typesByUrl.get(url);
  const type = known ?? messageType(typeNameOf(url));
  // Only the usual prefix, so that no server can fill the map.
  if (type && !known && url === typeUrlOf(type.name)) typesByUrl.set(url, type);
  return type;
}

export const enumType = parsedOnce(
  () => ENUMS,
  (json): EnumType => {
    const values = Object.entries(JSON.parse(json) as Record<string, number>);
    return { numbers: new Map(values), names: new Map(values.map(([name, number]) => [number, name])) };
  },
);

export function messageNames(): string[] {
  return Object.keys(MESSAGES);
}

/** The current message that replaced one of the retired v2 API. */
export function successorOf(name: string): string | undefined {
  return entryOf(SUCCESSORS, name);
}

export const isScalar = (type: string): boolean => !type.includes(".");

/** Whether JSON has the field only when it was set, which for the rest means set to something other than zero. */
export function hasPresence(field: Field): boolean {
  return field.oneof !== undefined || field.optional === true || messageType(field.type) !== undefined;
}

/** The scalar inside google.protobuf.UInt32Value and its like. */
export function wrappedScalar(type: string): string | undefined {
  return /^google\.protobuf\.(Double|Float|U?Int(?:32|64)|Bool|String|Bytes)Value$/.exec(type)?.[1]?.toLowerCase();
}

const SPECIAL_FORM = /^google\.protobuf\.(Any|Struct|\w*Value|Duration|Timestamp|FieldMask)$/;

/** Whether JSON writes the message as something other than an object of its fields. */
export const hasSpecialForm = (type: string): boolean => type.startsWith("google.") && SPECIAL_FORM.test(type);
