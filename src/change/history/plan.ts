import type { ObjectRef } from "../../mesh/kube/refs.js";

/** What takes a scope back to a version. */
export interface Plan {
  /** For `kubectl apply`. */
  manifests: Record<string, unknown>[];
  /** What an apply cannot do: deletions and patches. */
  commands: { ref: ObjectRef; why: string; command: string }[];
  /** Outside a mesh: all that the server has to serve again, for each group of Envoys that got the same. */
  served: { envoys: string[]; resources: object[] }[];
  /** What the rest of the plan does not restore. */
  byHand: { what: string; why: string }[];
  /** What was left out of the comparison. */
  notes: string[];
}

export const emptyPlan = (): Plan => ({ manifests: [], commands: [], served: [], byHand: [], notes: [] });

export const changesNothing = ({ manifests, commands, served, byHand }: Plan): boolean =>
  manifests.length + commands.length + served.length + byHand.length === 0;
