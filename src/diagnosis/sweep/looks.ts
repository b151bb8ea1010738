import { MissingEvidence, Pending, SecondLook } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Run } from "../examination.js";

/** Something that is judged as one, and again as one if the first look leaves a doubt. */
export interface Unit {
  run(evidence: Evidence): Run[];
}

/** The first is a glance. Each of the others reads everything anew, and is only for what the one before left in doubt. */
export type Looks = readonly [glance: Evidence, ...others: Evidence[]];

export type Progress = (look: number, done: number, total: number) => void;

/** Bounds the questions that are open at once, and the time between the answers that one unit compares. */
const MOST_AT_ONCE = 6;

const resultOf = derived((unit: Unit, evidence): Run[] | undefined => {
  try {
    return unit.run(evidence);
  } catch (thrown) {
    if (thrown instanceof SecondLook) return undefined;
    throw thrown;
  }
});

/** A glance sets a proxy or a stream against lists that are older, so only what it finds in the lists alone stands. */
function isInDoubt({ rule, outcome }: Run, isGlance: boolean): boolean {
  if ("drafts" in outcome)
    return isGlance && outcome.drafts.length > 0 && rule.views.some((view) => view !== "declared");
  // The pod may have been replaced since it was listed.
  return outcome.obstacle instanceof MissingEvidence && outcome.obstacle.gap.gap === "unreachable";
}

function inTurn(units: readonly Unit[], evidence: Evidence, report: (done: number) => void): (Run[] | undefined)[] {
  const results: (Run[] | undefined)[] = [];
  let waiting = 0;
  for (const unit of units) {
    try {
      results.push(resultOf(unit, evidence));
    } catch (thrown) {
      if (!(thrown instanceof Pending)) throw thrown;
      if (++waiting === MOST_AT_ONCE) break;
    }
  }
  report(results.length);
  if (waiting > 0) throw new Pending();
  return results;
}

export function lookAt(units: readonly Unit[], looks: Looks, progress?: Progress): Run[] {
  const settled = new Map<Unit, Run[]>();
  let open = units;
  for (const [look, evidence] of looks.entries()) {
    const results = inTurn(open, evidence, (done) => progress?.(look, done, open.length));
    open = open.filter((unit, index) => {
      const runs = results[index];
      if (runs) settled.set(unit, runs);
      return runs?.some((run) => isInDoubt(run, look === 0)) ?? true;
    });
    if (open.length === 0) break;
  }
  return units.flatMap((unit) => settled.get(unit) ?? []);
}
