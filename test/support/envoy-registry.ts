import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { createFileRegistry, fromBinary, fromJson, toBinary, toJson } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";

// The Envoy API through a protobuf library, so that meshdx's own codec is held against another.

const descriptors = gunzipSync(readFileSync(new URL("../../schema/generated/envoy.binpb.gz", import.meta.url)));
export const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, descriptors));

export function wireOf(name: string, json): Buffer {
  const schema = registry.getMessage(name);
  return Buffer.from(toBinary(schema, fromJson(schema, json, { registry })));
}

export function jsonOf(name: string, bytes: Uint8Array) {
  const schema = registry.getMessage(name);
  return toJson(schema, fromBinary(schema, bytes), { registry, useProtoFieldName: true });
}

/** A length-delimited field, for bytes that JSON cannot say. Joined messages merge. */
export function field(number: number, ...parts: (Uint8Array | string)[]): Buffer {
  const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  return Buffer.concat([Buffer.from([...varint((number << 3) | 2), ...varint(body.length)]), body]);
}

export const anyField = (number: number, url: string, bytes: Uint8Array | string): Buffer =>
  field(number, field(1, url), field(2, bytes));
