// The one JSON spelling of each scalar, shared by the two readers so that their results compare equal.

export function isZero(value: unknown, type: string): boolean {
  return value === "" || value === false || Object.is(value, 0) || (value === "0" && type.endsWith("64"));
}

export function floatJson(value: number, type: string): number | string {
  if (!Number.isFinite(value)) return String(value);
  if (type === "double") return value;
  // The fewest digits that still mean this 32-bit number.
  const single = Math.fround(value);
  const candidates = [6, 7, 8].map((digits) => Number(single.toPrecision(digits)));
  return candidates.find((candidate) => Math.fround(candidate) === single) ?? Number(single.toPrecision(9));
}

/** "", ".250" or ".000001": whole groups of three digits. */
function fraction(nanos: number): string {
  if (nanos === 0) return "";
  return `.${String(Math.abs(nanos)).padStart(9, "0")}`.replace(/(000)+$/, "");
}

export function durationJson(seconds: string, nanos: number): string {
  return `${nanos < 0 && !seconds.startsWith("-") ? "-" : ""}${seconds}${fraction(nanos)}s`;
}

export function timestampJson(seconds: string, nanos: number): string {
  return new Date(Number(seconds) * 1000).toISOString().replace(".000", fraction(nanos));
}

/** Sets an own property, even one named __proto__. */
export function put(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}
