import type { Examination } from "../diagnosis/examination.js";
import { attempt, mapTogether, together } from "../evidence/attempt.js";
import { derived, type Evidence } from "../evidence/evidence.js";
import type { Memory } from "../evidence/gate.js";
import type { Watch } from "../evidence/watch.js";
import { backendsOf, healthOf } from "./backends.js";
import type { Aim } from "./convergence/aim.js";
import { progressOf } from "./convergence/convergence.js";
import { type Progress, progress } from "./convergence/lag.js";
import { examineWatch } from "./harm.js";
import type { Version } from "./version.js";

/** One look at a scope, with no change in mind. */
export interface Look {
  watch: Watch;
  /** What each proxy and replica lacked at the look before. */
  lacking: Memory["lacking"];
}

/** How a scope stands. `guard` takes one after another, and a version keeps one. */
export interface State {
  examination: Examination;
  progress: Progress;
  backends: Version["backends"];
}

const aimOf = derived(
  ({ watch, lacking }: Look): Aim => ({
    watch,
    waitsForDrain: false,
    memory: { readings: {}, lacking },
    isStanding: true,
  }),
);

export function stateOf(look: Look, evidence: Evidence): State {
  const { watch } = look;
  const [examination, compared, backends] = together(
    () => examineWatch(watch, evidence),
    () => attempt(() => progressOf(aimOf(look, evidence), evidence, () => {})),
    () =>
      attempt(() =>
        mapTogether(backendsOf(watch, evidence), (backend) => ({
          ...backend,
          health: healthOf(backend, watch, evidence),
        })),
      ),
  );
  return {
    examination,
    progress: progress(compared.ok ? compared.value : { obstacles: [compared.obstacle] }, {
      obstacles: backends.ok ? [] : [backends.obstacle],
    }),
    backends: backends.ok ? backends.value : [],
  };
}
