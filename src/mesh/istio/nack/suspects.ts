import type { FieldPath } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import type { ObjectRef } from "../../kube/refs.js";

/** A field that Envoy is known to refuse and, in a clash, the other side. */
export interface Fault {
  places: { resource: Resource; path: FieldPath }[];
  /** What is wrong, as a clause. */
  problem: string;
  help: string;
}

export interface Blame {
  /** The likeliest first. Several where the evidence does not decide, and none where it points at nothing readable. */
  suspects: Suspect[];
  /** Possible, with nothing that points at them. */
  others: ObjectRef[];
  /** How the suspects were found, as a sentence. */
  how: string;
  fault?: Fault;
}

export interface Suspect {
  ref: ObjectRef;
  /** Absent for one that is known only by istiod's mark. */
  object?: KubeObject;
}
