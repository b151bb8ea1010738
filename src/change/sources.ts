import type { ObjectRef } from "../mesh/kube/refs.js";

/** One object of a version, as it would be written again. */
export interface SourceObject {
  ref: ObjectRef;
  /** With only apiVersion, kind, a name, a namespace, labels, mesh annotations and a spec. */
  manifest: Record<string, unknown>;
  /** The fields of `manifest` that hold a stand-in for a secret. With any, it cannot be applied. */
  withheld: string[];
  /** Equal in two versions only if the object's spec was not written between them. */
  revision?: string;
}
