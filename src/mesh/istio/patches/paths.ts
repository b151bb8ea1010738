import type { FieldPath } from "../../../evidence/envoy/messages.js";
import { isRecord } from "../../../support/collections.js";

export function valueAt(root: unknown, path: FieldPath): unknown {
  return path.reduce<unknown>(
    (value, step) =>
      typeof value === "object" && value !== null && Object.hasOwn(value, step)
        ? (value as Record<string, unknown>)[step]
        : undefined,
    root,
  );
}

export const startsWith = (path: FieldPath, start: FieldPath): boolean =>
  start.length <= path.length && start.every((step, index) => step === path[index]);

export interface Leaf {
  path: FieldPath;
  value: unknown;
}

/** The fields of a message, without the notes on what it could not hold. */
export const fieldsOf = (message: object): [string, unknown][] =>
  Object.entries(message).filter(([key]) => key === "@type" || !key.startsWith("@"));

/** Every scalar and every empty message. With `wholeItems`, an item of a list is one leaf. */
export function leavesOf(value: unknown, wholeItems = false, path: FieldPath = []): Leaf[] {
  if (Array.isArray(value))
    return value.flatMap((item, index) =>
      wholeItems ? [{ path: [...path, index], value: item }] : leavesOf(item, false, [...path, index]),
    );
  const fields = isRecord(value) ? fieldsOf(value) : [];
  if (fields.length === 0) return [{ path, value }];
  return fields.flatMap(([key, item]) => leavesOf(item, wholeItems, [...path, key]));
}

/** Whether all of `part` is in `whole`. Later patches and istiod's defaults may have added to it. */
export function contains(whole: unknown, part: unknown): boolean {
  if (Array.isArray(part))
    return Array.isArray(whole) && part.every((item) => whole.some((other) => contains(other, item)));
  if (!isRecord(part)) return whole === part;
  return isRecord(whole) && fieldsOf(part).every(([key, value]) => contains(whole[key], value));
}
