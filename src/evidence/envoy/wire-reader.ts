import { isUtf8 } from "node:buffer";
import { floatJson } from "./scalars.js";

export const WIRE = { varint: 0, eightBytes: 1, delimited: 2, fourBytes: 5 } as const;

export function wireTypeOf(scalar: string): number {
  if (scalar === "string" || scalar === "bytes") return WIRE.delimited;
  if (scalar === "double" || scalar.endsWith("fixed64")) return WIRE.eightBytes;
  return scalar === "float" || scalar.endsWith("fixed32") ? WIRE.fourBytes : WIRE.varint;
}

/** ASCII only. Most strings of a snapshot come again and again, and to compare one costs less than to make it. */
const recentStrings = Array<string>(1021).fill("");
const LONGEST_RECENT = 200;

/** Protobuf's primitives. No read passes `end`, the end of the message that is being read. */
export class WireReader {
  position = 0;
  end: number;

  constructor(readonly bytes: Buffer) {
    this.end = bytes.length;
  }

  /** Moves on by `count` bytes, and returns where they start. */
  take(count: number): number {
    const start = this.position;
    if (count > this.end - start) throw new Error("a field runs past the end of its message");
    this.position += count;
    return start;
  }

  /** The low 32 bits of a varint. */
  uint32(): number {
    const first = this.position < this.end ? (this.bytes[this.position] ?? 0) : 0x80;
    if (first < 0x80) {
      this.position++;
      return first;
    }
    let value = 0;
    for (let shift = 0; shift < 70; shift += 7) {
      const byte = this.bytes[this.take(1)] ?? 0;
      if (shift < 32) value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
    throw new Error("a number is longer than ten bytes");
  }

  uint64(): bigint {
    const start = this.position;
    this.uint32();
    const groups = this.bytes.subarray(start, this.position);
    return BigInt.asUintN(
      64,
      groups.reduceRight((value, byte) => (value << 7n) | BigInt(byte & 0x7f), 0n),
    );
  }

  delimited(): Buffer {
    return this.bytes.subarray(this.take(this.uint32()), this.position);
  }

  string(): string {
    const { bytes } = this;
    const length = this.uint32();
    const start = this.take(length);
    const slot = (length * 31 + (bytes[start] ?? 0) * 7 + (bytes[start + length - 1] ?? 0)) % recentStrings.length;
    const recent = recentStrings[slot] ?? "";
    let same = 0;
    if (recent.length === length) while (same < length && recent.charCodeAt(same) === bytes[start + same]) same++;
    if (same === length && recent.length === length) return recent;
    const text = bytes.toString("utf8", start, this.position);
    if (text.includes("\ufffd")) {
      if (!isUtf8(bytes.subarray(start, this.position))) throw new Error("a string is not UTF-8");
    } else if (text.length === length && length <= LONGEST_RECENT) recentStrings[slot] = text;
    return text;
  }

  skip(wireType: number): void {
    if (wireType === WIRE.varint) this.uint32();
    else if (wireType === WIRE.delimited) this.take(this.uint32());
    else if (wireType === WIRE.eightBytes) this.take(8);
    else if (wireType === WIRE.fourBytes) this.take(4);
    else throw new Error(`wire type ${wireType} does not exist in proto3`);
  }

  scalar(type: string): string | number | boolean {
    const { bytes } = this;
    switch (type) {
      case "string":
        return this.string();
      case "uint32":
        return this.uint32();
      case "bool":
        return this.uint64() !== 0n;
      case "int32":
        return this.uint32() | 0;
      case "bytes":
        return this.delimited().toString("base64");
      case "uint64":
        return String(this.uint64());
      case "int64":
        return String(BigInt.asIntN(64, this.uint64()));
      case "sint32":
      case "sint64": {
        const zigzag = this.uint64();
        const value = (zigzag >> 1n) ^ -(zigzag & 1n);
        return type === "sint32" ? Number(value) : String(value);
      }
      case "double":
        return floatJson(bytes.readDoubleLE(this.take(8)), type);
      case "float":
        return floatJson(bytes.readFloatLE(this.take(4)), type);
      case "fixed32":
        return bytes.readUInt32LE(this.take(4));
      case "sfixed32":
        return bytes.readInt32LE(this.take(4));
      case "fixed64":
        return String(bytes.readBigUInt64LE(this.take(8)));
      default:
        return String(bytes.readBigInt64LE(this.take(8)));
    }
  }
}
