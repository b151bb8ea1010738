import { isRecord } from "../../support/collections.js";
import type { EnumType } from "./api.js";
import { durationJson, floatJson } from "./scalars.js";

/** Thrown for a value of the wrong form. It names the right form and never the value, which could be a secret. */
export class WrongForm {
  constructor(readonly needs: string) {}
}

function wholeNumber(value: unknown, type: string): string | number {
  if (typeof value === "number" && value > 0 && value === (value | 0))
    return type.endsWith("64") ? String(value) : value;
  const [bits, isSigned] = [type.endsWith("64") ? 64 : 32, /^(int|s)/.test(type)];
  const asNumber = typeof value === "string" && /^[-+]?[\d.][\d.e+-]*$/i.test(value) ? Number(value) : value;
  const isExact = typeof value === "string" && /^-?\d+$/.test(value);
  const whole = isExact ? BigInt(value) : Number.isInteger(asNumber) ? BigInt(asNumber as number) : undefined;
  if (whole === undefined || whole !== (isSigned ? BigInt.asIntN : BigInt.asUintN)(bits, whole))
    throw new WrongForm(`a whole number${isSigned ? "" : " from 0"} that fits ${bits} bits`);
  return bits === 64 ? String(whole) : Number(whole);
}

export function normalScalar(value: unknown, type: string): string | number | boolean {
  switch (type) {
    case "string":
      if (typeof value === "string") return value;
      throw new WrongForm(typeof value === "object" ? "a string" : "a string, so put it in quotes");
    case "bool":
      if (typeof value === "boolean") return value;
      if (typeof value === "string" && /^(t|true|y|yes|1|f|false|n|no|0)$/i.test(value)) return /^[ty1]/i.test(value);
      throw new WrongForm("true or false");
    case "bytes":
      if (typeof value === "string" && /^[\w+/-]*={0,2}$/.test(value))
        return Buffer.from(value, "base64").toString("base64");
      throw new WrongForm("base64");
    case "double":
    case "float":
      if (typeof value === "number") return floatJson(value, type);
      if (typeof value === "string" && (value === "NaN" || (value.trim() !== "" && !Number.isNaN(Number(value)))))
        return floatJson(Number(value), type);
      throw new WrongForm("a number");
    default:
      return wholeNumber(value, type);
  }
}

/** Envoy reads a name in any case, and keeps a number that has no name. */
export function normalEnum(value: unknown, { numbers, names }: EnumType): string | number {
  const written = typeof value === "string" && /^-?\d+$/.test(value) ? Number(value) : value;
  if (typeof written === "number" && Number.isInteger(written)) return names.get(written) ?? written;
  if (typeof written === "string" && numbers.has(written)) return written;
  const name = [...numbers.keys()].find((each) => each.toUpperCase() === String(written).toUpperCase());
  if (name === undefined) throw new WrongForm(`one of ${[...numbers.keys()].join(", ")}`);
  return name;
}

export function normalDuration(value: unknown): string {
  if (isRecord(value) && Object.keys(value).every((key) => key === "seconds" || key === "nanos"))
    return durationJson(
      String(wholeNumber(value.seconds ?? 0, "int64")),
      Number(wholeNumber(value.nanos ?? 0, "int32")),
    );
  const [, sign, seconds, fraction = ""] =
    /^(-?)(\d{1,12})(?:\.(\d{1,9}))?s$/.exec(typeof value === "string" ? value : "") ?? [];
  if (seconds === undefined) throw new WrongForm("a duration in seconds, such as 0.25s or 60s");
  return durationJson(String(BigInt(`${sign}${seconds}`)), Number(`${sign}${fraction.padEnd(9, "0")}`));
}
