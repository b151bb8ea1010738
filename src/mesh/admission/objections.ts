import { type Fault, groupIn, type Manifest } from "../../evidence/manifest.js";
import type { ObjectRef } from "../kube/refs.js";

export type Layer = Fault["layer"] | "namespace" | "immutable" | "webhook" | "policy" | "other";

/** One reason for which an object would be refused, as the local check, the cluster or both give it. */
export interface Objection {
  layer: Layer;
  /** Empty for the whole object. */
  field: string;
  local?: Fault;
  said?: { source: string; text: string };
  /** The webhook or the admission policy that said it. */
  by?: string;
  /** What to write in the field, where the cluster tells. */
  correction?: string;
}

export const fromFault = (local: Fault): Objection => ({ layer: local.layer, field: local.field, local });

export function manifestRef(manifest: Manifest, field = ""): ObjectRef {
  const { kind, namespace, name, file } = manifest;
  const group = groupIn(manifest) || undefined;
  return { kind, group, namespace: namespace || undefined, name, field: field || undefined, file };
}
