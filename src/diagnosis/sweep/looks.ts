import { MissingEvidence, Pending, SecondLook } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import { draftsOf, type Run } from "../examination.js";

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

/** It sets a proxy or a stream against the lists, which is sound only if they were read at about the same time. */
const isComparison = (run: Run): boolean =>
  draftsOf(run).length > 0 && run.rule.views.some((view) => view !== "declared");

/** The pod may have been replaced since it was listed. */
const lostAPod = ({ outcome }: Run): boolean =>
  "obstacle" in outcome && outcome.obstacle instanceof MissingEvidence && outcome.obstacle.gap.gap === "unreachable";

/** What changed during one long look will hardly change again during the next. A rule that could not look clears nothing. */
function seenInBoth(earlier: readonly Run[], runs: readonly Run[]): Run[] {
  const keyOf = ({ rule, outcome }: Run): string => `${rule.id} ${outcome.scope}`;
  const seen = new Set(earlier.filter(isComparison).map(keyOf));
  const blind = new Set(earlier.flatMap(({ rule, outcome }) => ("obstacle" in outcome ? [rule.id] : [])));
  return runs.filter((run) => !isComparison(run) || seen.has(keyOf(run)) || blind.has(run.rule.id));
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
    const wasLong = look === 0 || open.length > 2 * MOST_AT_ONCE;
    open = open.filter((unit, index) => {
      const [runs, earlier = []] = [results[index], settled.get(unit)];
      if (!runs) return true;
      const isRepeat = wasLong && look > 1 && !earlier.some(lostAPod);
      settled.set(unit, isRepeat ? seenInBoth(earlier, runs) : runs);
      return runs.some((run) => lostAPod(run) || (wasLong && isComparison(run)));
    });
  }
  return units.flatMap((unit) => settled.get(unit) ?? []);
}
