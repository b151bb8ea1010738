import { isRecord } from "../../support/collections.js";
import {
  enumType,
  type Field,
  hasPresence,
  hasSpecialForm,
  isScalar,
  type MessageType,
  messageType,
  wrappedScalar,
} from "./api.js";
import { isTypedStruct, type MessageName, type Messages, marksOf, typeNameOf } from "./messages.js";
import { normalDuration, normalEnum, normalScalar, WrongForm } from "./normalize-scalar.js";
import { isZero, put } from "./scalars.js";

// JSON or YAML, in any spelling that Envoy reads, to the one form of messages.ts. A fault is marked, and never thrown.

type Fields = Record<string, unknown>;

/** Protobuf's own limit. */
export const MOST_DEPTH = 100;
const MOST_UNKNOWN = 50;

/** YAML's merge key. Envoy takes it for a field's name. */
export const MERGE_KEY = "<<";

function markInvalid(message: Fields, name: string, needs: string): void {
  const marks = marksOf(message);
  marks["@invalid"] = { ...marks["@invalid"], [name]: needs };
}

/** Marks that meshdx printed are read back as they were. Any other key is a field that the API lacks. */
function markOther(message: Fields, key: string, value: unknown): void {
  const marks = marksOf(message);
  const isText = (item: unknown): item is string => typeof item === "string";
  if ((key === "@invalid" || key === "@refused") && isRecord(value) && Object.values(value).every(isText))
    marks[key] = { ...marks[key], ...(value as Record<string, string>) };
  else if (key === "@undecodable" && isText(value)) marks[key] = value;
  else if (key !== "@size") {
    const names = key === "@unknown" && Array.isArray(value) ? value.filter(isText) : [key];
    marks["@unknown"] = [...(marks["@unknown"] ?? []), ...names].slice(0, MOST_UNKNOWN);
  }
}

function normalAny(value: unknown, depth: number): Fields {
  if (isRecord(value) && Object.keys(value).length === 0) return {};
  const url = isRecord(value) && value["@type"];
  if (!isRecord(value) || typeof url !== "string" || url.indexOf("/") < 1)
    throw new WrongForm('a mapping whose "@type" is a URL such as type.googleapis.com/envoy.extensions.…');
  const type = messageType(typeNameOf(url));
  const { "@size": size } = marksOf(value);
  if (!type) return { "@type": url, "@size": typeof size === "number" ? size : JSON.stringify(value).length };
  if (hasSpecialForm(type.name)) {
    if (Object.keys(value).some((key) => key !== "@type" && key !== "value"))
      throw new WrongForm(`the content of a ${type.name} under "value"`);
    return { "@type": url, value: normalValue(value.value ?? {}, type.name, depth + 1) };
  }
  const any = normalFields(value, type, depth + 1, { "@type": url });
  return isTypedStruct(type.name) ? normalizeTypedStruct(any, depth) : any;
}

/** A TypedStruct's value is free JSON even on the wire. Where its type is known, it gets the one form too. */
export function normalizeTypedStruct(any: Fields, depth: number): Fields {
  const type = messageType(typeNameOf(String(any.type_url)));
  if (type && !hasSpecialForm(type.name) && isRecord(any.value))
    any.value = normalFields(any.value, type, depth + 1, {});
  return any;
}

/** A copy, since YAML's aliases share values and redaction writes in place. */
function freeJson(value: unknown, depth: number): unknown {
  if (depth > MOST_DEPTH) throw new WrongForm(`a value nested at most ${MOST_DEPTH} deep`);
  if (Array.isArray(value)) return value.map((item) => freeJson(item, depth + 1));
  if (!isRecord(value)) return value;
  const copy: Fields = {};
  for (const key in value) put(copy, key, freeJson(value[key], depth + 1));
  return copy;
}

/** What Envoy reads a null in a list or a map as. */
function zeroOf(type: string): unknown {
  if (type === "google.protobuf.Value") return null;
  return messageType(type) ? {} : type === "string" || type === "bytes" ? "" : type === "bool" ? false : 0;
}

function normalSpecial(value: unknown, type: string, depth: number): unknown {
  const scalar = wrappedScalar(type);
  if (scalar) {
    const isWrapped = isRecord(value) && Object.keys(value).every((key) => key === "value");
    return normalScalar(isWrapped ? (value.value ?? zeroOf(scalar)) : value, scalar);
  }
  switch (type) {
    case "google.protobuf.Any":
      return normalAny(value, depth);
    case "google.protobuf.Duration":
      return normalDuration(value);
    case "google.protobuf.Timestamp":
    case "google.protobuf.FieldMask":
      return normalScalar(value, "string");
    case "google.protobuf.Struct":
      if (!isRecord(value)) throw new WrongForm("a mapping");
      return freeJson(value, depth);
    default:
      return freeJson(value, depth);
  }
}

function normalValue(value: unknown, typeName: string, depth: number): unknown {
  if (isScalar(typeName)) return normalScalar(value, typeName);
  const type = messageType(typeName);
  const enumeration = type ? undefined : enumType(typeName);
  if (enumeration) return normalEnum(value, enumeration);
  if (hasSpecialForm(typeName)) return normalSpecial(value, typeName, depth);
  if (!type || !isRecord(value)) throw new WrongForm("a mapping");
  return normalFields(value, type, depth + 1, {});
}

/** Undefined for a value that the one form leaves out. */
function normalField(value: unknown, field: Field, depth: number): unknown {
  const { type } = field;
  if (field.key) {
    if (!isRecord(value)) throw new WrongForm("a mapping");
    const map: Fields = {};
    for (const [key, item] of Object.entries(value))
      if (key !== MERGE_KEY) put(map, key, normalValue(item ?? zeroOf(type), type, depth));
    return Object.keys(map).length > 0 ? map : undefined;
  }
  if (field.list) {
    // Envoy takes a lone value for a list of one, and flattens lists in a list.
    const isFlat = Array.isArray(value) && !value.some(Array.isArray);
    const written: unknown[] = isFlat ? value : [value].flat(type === "google.protobuf.Value" ? 1 : 3);
    const items = written.map((item) => normalValue(item ?? zeroOf(type), type, depth));
    return items.length > 0 ? items : undefined;
  }
  const normal = normalValue(value, type, depth);
  const isDefault =
    isZero(normal, type) || (!isScalar(type) && !isRecord(normal) && normal === enumType(type)?.names.get(0));
  return isDefault && !hasPresence(field) ? undefined : normal;
}

function rivalOf({ oneof }: Field, type: MessageType, message: Fields): Field | undefined {
  for (const name in message) if (type.byName.get(name)?.oneof === oneof) return type.byName.get(name);
  return undefined;
}

function normalFields(value: Fields, type: MessageType, depth: number, into: Fields): Fields {
  if (depth > MOST_DEPTH) throw new WrongForm(`a value nested at most ${MOST_DEPTH} deep`);
  for (const key in value) {
    const field = type.byName.get(key);
    const written = value[key];
    if (!field) {
      // Only a resource or the content of an Any has a type beside its fields.
      if (key !== "@type" || (depth > 0 && !(key in into))) markOther(into, key, written);
      continue;
    }
    if (written === null && field.type !== "google.protobuf.Value") continue;
    const rival = field.oneof && rivalOf(field, type, into);
    try {
      if (rival) throw new WrongForm(`to be left out, since ${rival.name} is set and only one of them may be`);
      const normal = normalField(written, field, depth);
      if (normal !== undefined) into[field.name] = normal;
    } catch (thrown) {
      if (!(thrown instanceof WrongForm)) throw thrown;
      markInvalid(into, field.name, thrown.needs);
    }
  }
  return into;
}

/** A new message: `value` is left as it is. */
export function normalize<N extends MessageName>(name: N, value: Fields): Messages[N] {
  const type = messageType(name);
  if (!type) throw new Error(`the Envoy API has no ${name}`);
  return normalFields(value, type, 0, {}) as Messages[N];
}
