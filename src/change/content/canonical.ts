import { compareText, isRecord } from "../../support/collections.js";

export const HIDDEN = "[hidden]";

/** A digest as text, and a value that starts with one in base64 or in hexadecimal. */
const DIGEST = /redacted-[\da-f]{12}|^cmVkYWN0ZWQt[\w+/=]+$|^72656461637465642d[\da-f]+$/g;

/** Takes a list's own key and the one above it. */
export type IsUnordered = (key: string, parent: string) => boolean;

export function sortedByContent<T>(items: readonly T[]): T[] {
  return items
    .map((item) => ({ item, text: JSON.stringify(item) }))
    .sort((a, b) => compareText(a.text, b.text))
    .map(({ item }) => item);
}

/** A copy that serializes alike for equal content. Digests are masked, since each run has its own key. */
export function canonical<T>(value: T, isUnordered: IsUnordered = () => false, key = "", parent = ""): T {
  if (typeof value === "string") return value.replace(DIGEST, HIDDEN) as T;
  if (Array.isArray(value)) {
    const items = value.map((item) => canonical(item, isUnordered, key, parent));
    return (isUnordered(key, parent) ? sortedByContent(items) : items) as T;
  }
  if (!isRecord(value)) return value;
  const names = Object.keys(value).filter((name) => value[name] !== undefined);
  return Object.fromEntries(names.sort().map((name) => [name, canonical(value[name], isUnordered, name, key)])) as T;
}

export const hasHidden = (json: string): boolean => json.includes(HIDDEN) || json.includes("[redacted]");
