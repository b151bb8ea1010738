import type { Memory } from "../../evidence/gate.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import type { Sweep } from "../../evidence/sweep.js";
import type { Watch } from "../../evidence/watch.js";

/** What should have arrived, and where. */
export interface Aim {
  watch: Watch;
  /** Those of the files. Without any, all that is in scope should have. */
  objects?: readonly KubeObject[];
  /** Only these pods need have it. */
  canary?: Sweep["selector"];
  waitsForDrain: boolean;
  memory: Memory;
  /** No one change is waited for: each look is set against the one before it, and a first one against nothing. */
  isStanding: boolean;
}
