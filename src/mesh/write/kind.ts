import { METADATA } from "./metadata.js";
import type { Place } from "./place.js";
import { object, type Shape, TEXT } from "./shape.js";

/** How one kind of object is judged. */
export interface Kind {
  /** Empty for the core group. */
  group: string;
  kind: string;
  /** The whole object's shape by version, the one to recommend first. */
  shapes: Record<string, Shape>;
  /** It is only laid over the cluster, so its faults are not reported. */
  isContext?: boolean;
  /** What a schema cannot say. It sees the object as it would be stored, and returns false if a model cannot read it. */
  check?(root: Place): boolean | undefined;
  /** The defaults that depend on another field. */
  complete?(root: Place): void;
}

export const STATUS: Shape = { type: "object", others: "unread" };

export const rootShape = (fields: Record<string, Shape>, ...required: string[]): Shape =>
  object({ apiVersion: TEXT, kind: TEXT, metadata: METADATA, ...fields }, ...required);

export const inVersions = (versions: readonly string[], shape: Shape): Record<string, Shape> =>
  Object.fromEntries(versions.map((version) => [version, shape]));
