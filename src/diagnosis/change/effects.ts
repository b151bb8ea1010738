import { flatMapTogether, MissingEvidence, mapTogether, NotChecked, type Obstacle } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Change } from "../../evidence/manifest.js";
import { footprintOf } from "../../mesh/change/footprint.js";
import { worldsOf } from "../../mesh/change/overlay.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { LINKERD_RULES } from "../../rules/index.js";
import { Unmodelled } from "../../support/errors.js";
import { plural } from "../../support/text.js";
import { draftsOf, type Run, runAll } from "../examination.js";
import { isNotChecked } from "../obstacles.js";
import { unlessBeyond } from "../sweep/reach.js";
import { condensed, questionsOf, RULES_OF, runAlone, withoutRepeats } from "../sweep/units.js";
import { blameOf, faultKey } from "./blame.js";

// What the files would break: the rules that read objects alone, run on the cluster as it would be.

/** Istio's rules follow a call through a real proxy's config, which does not exist yet. Linkerd's need only objects. */
const LINKERD_CAUSES = LINKERD_RULES.filter(({ views }) => views.every((view) => view === "declared"));

function judged(holding: Holding, change: Change, evidence: Evidence): Run[] {
  const { namespace, mesh, includes } = holding;
  const shelf = { namespace, includes, isProposed: true, meshNamespace: change.meshNamespace };
  const surveys =
    mesh === "linkerd" ? questionsOf(holding, change).filter(({ target }) => target.services.length > 0) : [];
  const steps = [
    ...surveys.map((question) => () => runAll(LINKERD_CAUSES, question, evidence)),
    () => runAlone(RULES_OF[mesh], shelf, evidence),
  ];
  return withoutRepeats(condensed(flatMapTogether(steps, (step) => step())));
}

/** Each is memoised, so that the judgement does not start over as answers arrive. */
const judgeOf = derived((change: Change) => derived((holding: Holding, world) => judged(holding, change, world)));

const doubtOf = ({ outcome }: Run): Obstacle | undefined =>
  "obstacle" in outcome && outcome.obstacle instanceof Unmodelled ? outcome.obstacle : undefined;

export interface Effects {
  runs: Run[];
  limits: Obstacle[];
}

export function effectsOf(change: Change, evidence: Evidence): Effects {
  const footprint = footprintOf(change, evidence);
  const { before, after, afterOnLinkerd } = worldsOf(change, evidence);
  const [judge, blame] = [judgeOf(change, evidence), blameOf(change, evidence)];
  const outcomes = mapTogether(footprint.holdings, (holding) => {
    const runs = judge(holding, holding.mesh === "linkerd" ? afterOnLinkerd : after);
    const isClean = runs.every((run) => draftsOf(run).length === 0 && !doubtOf(run));
    return { runs, earlier: isClean || change.offline ? [] : judge(holding, before) };
  });
  const earlier = outcomes.flatMap((each) => each.earlier);
  const oldFaults = new Set(
    earlier.flatMap((run) => draftsOf(run).map((draft) => `${faultKey(run, draft)} ${draft.effect}`)),
  );
  const oldDoubts = new Set(earlier.map((run) => doubtOf(run)?.what));
  const reported = new Set<string>();
  const unproven = new Set<string>();

  const runs = condensed(outcomes.flatMap((each) => each.runs)).flatMap((run): Run[] => {
    const { outcome } = run;
    if ("obstacle" in outcome) {
      const { obstacle } = outcome;
      const isOld = obstacle instanceof Unmodelled && oldDoubts.has(obstacle.what) && !obstacle.what.startsWith("bug");
      // Streams are withheld on purpose, and offline everything is.
      if (isOld || (obstacle instanceof MissingEvidence && isNotChecked(obstacle))) return [];
      return [{ rule: run.rule, outcome: { ...outcome, obstacle: unlessBeyond(obstacle, footprint) } }];
    }
    const drafts = outcome.drafts.flatMap((draft) => {
      const key = faultKey(run, draft);
      const share = blame(draft, oldFaults.has(`${key} ${draft.effect}`));
      if (share === "unproven") unproven.add(key);
      if (share === "unproven" || share === "none" || reported.has(key)) return [];
      reported.add(key);
      return [{ ...draft, isAskedFor: share === "own" }];
    });
    return [{ rule: run.rule, outcome: { ...outcome, drafts } }];
  });
  const why =
    change.offline && !change.complete
      ? "the files name or select what they do not hold; pass --complete if they are all that there is"
      : "some objects could not be read, and others may name them";
  return {
    runs,
    limits: [
      ...footprint.limits,
      ...(unproven.size > 0 ? [new NotChecked("references", `in ${plural(unproven.size, "place")}, ${why}`)] : []),
    ],
  };
}
