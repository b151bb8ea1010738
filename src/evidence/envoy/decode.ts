import { messageOf } from "../../support/errors.js";
import {
  camelCase,
  type EnumType,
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
import { MOST_DEPTH, normalizeTypedStruct } from "./normalize.js";
import { durationJson, isZero, put, timestampJson } from "./scalars.js";
import { WIRE, WireReader, wireTypeOf } from "./wire-reader.js";

// Protobuf straight to JSON, in one pass. A library's two passes take three times as long on a large snapshot, and
// give up on the first Any of a type that they do not know.

type Fields = Record<string, unknown>;

/** How to read one field, worked out when it is first met. */
interface Plan {
  field: Field;
  wireType: number;
  read(reader: WireReader, depth: number, earlier: unknown): unknown;
  /** The value that JSON leaves out, for a field that cannot tell unset from zero. */
  isOmitted(value: unknown): boolean;
  /** The other members of its oneof. */
  rivals: string[];
}

const plans = new Map<Field, Plan>();

function entryType({ name, key = "string", type }: Field): MessageType {
  const fields: Field[] = [
    { number: 1, name: "key", type: key, optional: true },
    { number: 2, name: "value", type, optional: true },
  ];
  const byNumber = new Map(fields.map((field) => [field.number, field]));
  return { name, fields, requiredOneofs: [], byNumber, byName: new Map() };
}

function enumReader({ names }: EnumType): Plan["read"] {
  return (reader) => {
    const number = reader.uint32() | 0;
    return names.get(number) ?? number;
  };
}

function nestedReader(type: MessageType): Plan["read"] {
  const isSpecial = hasSpecialForm(type.name);
  return (reader, depth, earlier) => {
    const start = reader.take(reader.uint32());
    const outerEnd = reader.end;
    [reader.position, reader.end] = [start, reader.position];
    // A message that comes twice is merged.
    const value = isSpecial
      ? readSpecial(type, reader, depth + 1)
      : readFields(type, reader, depth + 1, earlier as Fields);
    reader.end = outerEnd;
    return value;
  };
}

function planOf(field: Field, owner: MessageType): Plan {
  const { type, oneof } = field;
  const [message, enumeration] = [field.key ? entryType(field) : messageType(type), enumType(type)];
  const zeroName = enumeration?.names.get(0);
  const plan: Plan = {
    field,
    wireType: message ? WIRE.delimited : enumeration ? WIRE.varint : wireTypeOf(type),
    read: message ? nestedReader(message) : enumeration ? enumReader(enumeration) : (reader) => reader.scalar(type),
    isOmitted: hasPresence(field) ? () => false : (value) => isZero(value, type) || value === zeroName,
    rivals: owner.fields.flatMap((other) => (oneof && other.oneof === oneof && other !== field ? [other.name] : [])),
  };
  plans.set(field, plan);
  return plan;
}

function zeroOf(type: string): unknown {
  if (isScalar(type)) return new WireReader(Buffer.alloc(8)).scalar(type);
  return enumType(type)?.names.get(0) ?? decodeAs(type, Buffer.alloc(0), 0);
}

function readField({ field, read, isOmitted, rivals }: Plan, reader: WireReader, depth: number, into: Fields): void {
  const { name } = field;
  if (field.key) {
    const { key = zeroOf(field.key), value = zeroOf(field.type) } = read(reader, depth, undefined) as Fields;
    into[name] ??= {};
    put(into[name] as Fields, String(key), value);
  } else if (field.list) {
    const item = read(reader, depth, undefined);
    if (into[name]) (into[name] as unknown[]).push(item);
    else into[name] = [item];
  } else {
    const value = read(reader, depth, into[name]);
    for (const rival of rivals) if (into[rival] !== undefined) delete into[rival];
    if (isOmitted(value)) delete into[name];
    else into[name] = value;
  }
}

function readFields(type: MessageType, reader: WireReader, depth: number, into: Fields = {}): Fields {
  if (depth > MOST_DEPTH) throw new Error(`messages nest deeper than ${MOST_DEPTH}`);
  while (reader.position < reader.end) {
    const tag = reader.uint32();
    const [number, wireType] = [tag >>> 3, tag & 7];
    if (number === 0) throw new Error("a field has the number 0");
    const field = type.byNumber.get(number);
    const plan = field && (plans.get(field) ?? planOf(field, type));
    if (plan?.wireType === wireType) readField(plan, reader, depth, into);
    else if (plan?.field.list && wireType === WIRE.delimited) {
      const packed = new WireReader(reader.delimited());
      while (packed.position < packed.end) readField(plan, packed, depth, into);
    } else {
      reader.skip(wireType);
      const marks = marksOf(into);
      marks["@unknown"] ??= [];
      if (marks["@unknown"].length < 10) marks["@unknown"].push(String(number));
    }
  }
  return into;
}

function readAny(reader: WireReader, depth: number): Fields {
  let url = "";
  let bytes: Buffer = Buffer.alloc(0);
  while (reader.position < reader.end) {
    const tag = reader.uint32();
    if (tag === ((1 << 3) | WIRE.delimited)) url = reader.string();
    else if (tag === ((2 << 3) | WIRE.delimited)) bytes = reader.delimited();
    else reader.skip(tag & 7);
  }
  if (url === "" && bytes.length === 0) return {};
  const type = messageType(typeNameOf(url));
  if (!type) return { "@type": url, "@size": bytes.length };
  try {
    if (hasSpecialForm(type.name)) return { "@type": url, value: decodeAs(type.name, bytes, depth) };
    const any = readFields(type, new WireReader(bytes), depth, { "@type": url });
    return isTypedStruct(type.name) ? normalizeTypedStruct(any, depth) : any;
  } catch (error) {
    return { "@type": url, "@size": bytes.length, "@undecodable": messageOf(error) };
  }
}

function readSpecial(type: MessageType, reader: WireReader, depth: number): unknown {
  if (type.name === "google.protobuf.Any") return readAny(reader, depth + 1);
  const fields = readFields(type, reader, depth);
  const { seconds = "0", nanos = 0, paths = [] } = fields as { seconds?: string; nanos?: number; paths?: string[] };
  switch (type.name) {
    case "google.protobuf.Duration":
      return durationJson(seconds, nanos);
    case "google.protobuf.Timestamp":
      return timestampJson(seconds, nanos);
    case "google.protobuf.FieldMask":
      return paths.map(camelCase).join(",");
    case "google.protobuf.Struct":
      return fields.fields ?? {};
    case "google.protobuf.ListValue":
      return fields.values ?? [];
    case "google.protobuf.Value":
      return (
        fields.string_value ??
        fields.number_value ??
        fields.bool_value ??
        fields.struct_value ??
        fields.list_value ??
        null
      );
    default:
      return fields.value ?? zeroOf(wrappedScalar(type.name) ?? "string");
  }
}

function decodeAs(name: string, bytes: Buffer, depth: number): unknown {
  const type = messageType(name);
  if (!type) throw new Error(`the Envoy API has no ${name}`);
  return (hasSpecialForm(name) ? readSpecial : readFields)(type, new WireReader(bytes), depth);
}

/** Throws where the bytes are no such message. Bad bytes inside an Any are only marked. */
export function decode<N extends MessageName>(name: N, bytes: Buffer): Messages[N] {
  return decodeAs(name, bytes, 0) as Messages[N];
}
