import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { isRecord } from "../../support/collections.js";
import { type Field, messageType } from "./api.js";
import type { MessageName, Messages } from "./messages.js";

// Only what a subscription sends: requests, and the node in them.

function valueFields(value: unknown): object {
  if (typeof value === "string") return { string_value: value };
  if (typeof value === "number") return { number_value: value };
  if (typeof value === "boolean") return { bool_value: value };
  if (Array.isArray(value)) return { list_value: { values: value } };
  return isRecord(value) ? { struct_value: value } : { null_value: 0 };
}

function writeValue(writer: BinaryWriter, { number, type }: Pick<Field, "number" | "type">, value: unknown): void {
  if (type === "string") writer.tag(number, WireType.LengthDelimited).string(String(value));
  else if (type === "double") writer.tag(number, WireType.Bit64).double(Number(value));
  else if (type === "uint32" || type === "bool" || type === "google.protobuf.NullValue")
    writer.tag(number, WireType.Varint).uint32(Number(value));
  else {
    const fields =
      type === "google.protobuf.Value"
        ? valueFields(value)
        : type === "google.protobuf.Struct"
          ? { fields: value }
          : value;
    writeFields(writer.tag(number, WireType.LengthDelimited).fork(), type, fields as object).join();
  }
}

function writeFields(writer: BinaryWriter, name: string, message: object): BinaryWriter {
  const type = messageType(name);
  if (!type) throw new Error(`a request cannot hold a ${name}`);
  for (const field of type.fields) {
    const value: unknown = Reflect.get(message, field.name);
    if (value === undefined) continue;
    if (!field.key) for (const item of field.list ? (value as unknown[]) : [value]) writeValue(writer, field, item);
    else {
      for (const [key, item] of Object.entries(value as object)) {
        writer.tag(field.number, WireType.LengthDelimited).fork();
        writeValue(writer, { number: 1, type: field.key }, key);
        writeValue(writer, { number: 2, type: field.type }, item);
        writer.join();
      }
    }
  }
  return writer;
}

export function encode<N extends MessageName>(name: N, message: Messages[N]): Uint8Array {
  return writeFields(new BinaryWriter(), name, message).finish();
}
