import { glanceAt } from "../diagnosis/sweep/examine.js";
import { reachOf } from "../diagnosis/sweep/reach.js";
import { flatMapTogether } from "../evidence/attempt.js";
import { derived } from "../evidence/evidence.js";
import type { Watch } from "../evidence/watch.js";
import type { Holding } from "../mesh/sweep/holdings.js";

/** What the meshes have in scope. It reads the same lists as a sweep does. */
export const holdingsOf = derived(({ sweeps }: Watch, evidence): Holding[] =>
  flatMapTogether(sweeps, (sweep) => reachOf(sweep, glanceAt(sweep, evidence)).holdings),
);
