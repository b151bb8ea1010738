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
  typeAt,
  wrappedScalar,
} from "./api.js";
import { isTypedStruct, type MessageName, type Messages, marksOf } from "./messages.js";
import { MOST_DEPTH, normalizeTypedStruct } from "./normalize.js";
import { durationJson, isZero, put, timestampJson } from "./scalars.js";
import { WIRE, WireReader, wireTypeOf } from "./wire-reader.js";

// Protobuf straight to JSON, in one pass. A library's two passes take three times as long on a large snapshot, and
// give up on the first Any of a type that they do not know.

type Fields = Record<string, unknown>;

/** How to read one field, worked out when it is first met. */
interface Plan {
  name: string;
  shape: "single" | "list" | "map";
  wireType: number;
  read(reader: WireReader, depth: number, earlier: unknown): unknown;
  /** Whether JSON leaves the value out. Absent for a field that can tell unset from zero. */
  isOmitted: ((value: unknown) => boolean) | undefined;
  /** The other members of its oneof. */
  rivals: string[];
  field: Field;
}

interface Layout {
  type: MessageType;
  /** By field number. */
  plans: (Plan | undefined)[];
}

const layouts = new WeakMap<MessageType, Layout>();

function layoutOf(type: MessageType): Layout {
  const layout = layouts.get(type) ?? { type, plans: [] };
  layouts.set(type, layout);
  return layout;
}

/** The endpoints of a workload all carry the same metadata, so equal Structs are one object, which nobody may change. */
const recentStructs = new Map<string, unknown>();
const MOST_RECENT_STRUCTS = 500;
const LARGEST_RECENT_STRUCT = 1000;

function readStruct(layout: Layout, reader: WireReader, depth: number): unknown {
  const { bytes, position, end } = reader;
  const key = end - position > LARGEST_RECENT_STRUCT ? undefined : bytes.toString("latin1", position, end);
  const struct = (key && recentStructs.get(key)) || (readFields(layout, reader, depth).fields ?? {});
  reader.position = end;
  if (recentStructs.size >= MOST_RECENT_STRUCTS) recentStructs.clear();
  if (key) recentStructs.set(key, struct);
  return struct;
}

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
  const layout = layoutOf(type);
  const isSpecial = hasSpecialForm(type.name);
  return (reader, depth, earlier) => {
    const start = reader.take(reader.uint32());
    const outerEnd = reader.end;
    reader.end = reader.position;
    reader.position = start;
    // A message that comes twice is merged.
    const value = isSpecial
      ? readSpecial(layout, reader, depth + 1)
      : readFields(layout, reader, depth + 1, earlier as Fields);
    reader.end = outerEnd;
    return value;
  };
}

function planOf({ type: owner, plans }: Layout, number: number): Plan | undefined {
  const field = owner.byNumber.get(number);
  if (!field) return undefined;
  const { name, type, oneof } = field;
  const [message, enumeration] = [field.key ? entryType(field) : messageType(type), enumType(type)];
  const zeroName = enumeration?.names.get(0);
  plans[number] = {
    name,
    shape: field.key ? "map" : field.list ? "list" : "single",
    wireType: message ? WIRE.delimited : enumeration ? WIRE.varint : wireTypeOf(type),
    read: message ? nestedReader(message) : enumeration ? enumReader(enumeration) : (reader) => reader.scalar(type),
    isOmitted: hasPresence(field) ? undefined : (value) => isZero(value, type) || value === zeroName,
    rivals: owner.fields.flatMap((other) => (oneof && other.oneof === oneof && other !== field ? [other.name] : [])),
    field,
  };
  return plans[number];
}

function zeroOf(type: string): unknown {
  if (isScalar(type)) return new WireReader(Buffer.alloc(8)).scalar(type);
  return enumType(type)?.names.get(0) ?? decodeAs(type, Buffer.alloc(0), 0);
}

/** `isNew` says that `into` cannot have the field yet, which saves looking. */
function readField(plan: Plan, reader: WireReader, depth: number, into: Fields, isNew: boolean): void {
  const { name, shape, read } = plan;
  const earlier = isNew ? undefined : into[name];
  if (shape === "map") {
    const { key = zeroOf(plan.field.key ?? ""), value = zeroOf(plan.field.type) } = read(
      reader,
      depth,
      undefined,
    ) as Fields;
    const map = (earlier ?? {}) as Fields;
    put(map, String(key), value);
    if (!earlier) into[name] = map;
  } else if (shape === "list") {
    const item = read(reader, depth, undefined);
    if (earlier) (earlier as unknown[]).push(item);
    else into[name] = [item];
  } else {
    const value = read(reader, depth, earlier);
    if (!plan.isOmitted?.(value)) into[name] = value;
    else if (earlier !== undefined) delete into[name];
  }
}

function readFields(layout: Layout, reader: WireReader, depth: number, earlier?: Fields): Fields {
  if (depth > MOST_DEPTH) throw new Error(`messages nest deeper than ${MOST_DEPTH}`);
  const into = earlier ?? {};
  // Encoders write fields in the order of their numbers, so nearly every field is known to be new.
  let highest = earlier ? Infinity : 0;
  let hasOneof = earlier !== undefined;
  while (reader.position < reader.end) {
    const tag = reader.uint32();
    const number = tag >>> 3;
    const wireType = tag & 7;
    if (number === 0) throw new Error("a field has the number 0");
    const plan = layout.plans[number] ?? planOf(layout, number);
    const isNew = number > highest;
    if (isNew) highest = number;
    if (plan?.wireType === wireType) {
      if (hasOneof) for (const rival of plan.rivals) if (into[rival] !== undefined) delete into[rival];
      hasOneof ||= plan.rivals.length > 0;
      readField(plan, reader, depth, into, isNew);
    } else if (plan?.shape === "list" && wireType === WIRE.delimited) {
      const packed = new WireReader(reader.delimited());
      while (packed.position < packed.end) readField(plan, packed, depth, into, false);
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
  const type = typeAt(url);
  if (!type) return { "@type": url, "@size": bytes.length };
  try {
    if (hasSpecialForm(type.name)) return { "@type": url, value: decodeAs(type.name, bytes, depth) };
    const any = readFields(layoutOf(type), new WireReader(bytes), depth, { "@type": url });
    return isTypedStruct(type.name) ? normalizeTypedStruct(any, depth) : any;
  } catch (error) {
    return { "@type": url, "@size": bytes.length, "@undecodable": messageOf(error) };
  }
}

function readSpecial(layout: Layout, reader: WireReader, depth: number): unknown {
  const { type } = layout;
  if (type.name === "google.protobuf.Struct") return readStruct(layout, reader, depth);
  if (type.name === "google.protobuf.Any") return readAny(reader, depth + 1);
  const fields = readFields(layout, reader, depth);
  const known = fields as { seconds?: string; nanos?: number; paths?: string[] };
  switch (type.name) {
    case "google.protobuf.Duration":
      return durationJson(known.seconds ?? "0", known.nanos ?? 0);
    case "google.protobuf.Timestamp":
      return timestampJson(known.seconds ?? "0", known.nanos ?? 0);
    case "google.protobuf.FieldMask":
      return (known.paths ?? []).map(camelCase).join(",");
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
  return (hasSpecialForm(name) ? readSpecial : readFields)(layoutOf(type), new WireReader(bytes), depth);
}

/** Throws where the bytes are no such message. Bad bytes inside an Any are only marked. */
export function decode<N extends MessageName>(name: N, bytes: Buffer): Messages[N] {
  return decodeAs(name, bytes, 0) as Messages[N];
}
