import { type Examination, mapDrafts, type Run } from "../../diagnosis/examination.js";
import { isNotChecked } from "../../diagnosis/obstacles.js";
import type { Finding } from "../../diagnosis/report.js";
import type { Obstacle } from "../../evidence/attempt.js";
import type { Gate } from "../../evidence/gate.js";
import { isMeshConfig, proposalOf } from "../../mesh/change/proposal.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { servicesNamedBy } from "../../mesh/linkerd/consumed.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import type { Draft } from "../../rules/rule.js";
import { groupBy } from "../../support/collections.js";
import { listOf, plural } from "../../support/text.js";
import { errorKey, familyOf, newAmong, rootsOf, runsBehind } from "../harm.js";

// Which of a scope's findings a gate holds against the change.

export interface Harm {
  /** Waiting cannot mend these. */
  atOnce: Finding[];
  /** With the others that count, should the change arrive or the time run out. */
  runs: Run[];
  limits: Obstacle[];
  notes: string[];
}

function baselineNotes({ baseline }: Gate, roots: readonly Finding[], runs: readonly Run[]): string[] {
  if (!baseline) return [];
  const present = new Set(roots.flatMap(familyOf).map(errorKey));
  const doubted = new Set(runs.flatMap(({ rule, outcome }) => ("obstacle" in outcome ? [rule.id] : [])));
  const byState = groupBy(baseline.errors, ({ key, rule }) =>
    present.has(key) ? "Still there" : doubted.has(rule) ? "Not known to be fixed" : "Fixed",
  );
  return [...byState].map(
    ([state, errors]) => `${state}, of the errors in ${baseline.name}: ${listOf(errors.map(({ label }) => label))}.`,
  );
}

export function harmOf(gate: Gate, examination: Examination, holdings: readonly Holding[]): Harm {
  const { change, absent, baseline } = gate;
  const proposal = change && !absent ? proposalOf(change) : undefined;
  const isOwn = (ref: ObjectRef): boolean => proposal?.has(ref) === true;
  const namesConfig = ({ culprit, alternatives = [] }: Pick<Draft, "culprit" | "alternatives">): boolean =>
    [culprit, ...alternatives].some((ref) => isMeshConfig(ref) && isOwn(ref));
  // As in validate, the files' config is there to have an effect.
  const runs = examination.runs.map((run) => mapDrafts(run, (draft) => [{ ...draft, isAskedFor: namesConfig(draft) }]));
  const roots = rootsOf({ ...examination, runs });
  const beyond = (examination.inventory?.namespaces ?? []).filter(
    (name) => !holdings.some(({ namespace }) => namespace === name),
  );
  const services = new Set(
    proposal?.objects.flatMap(servicesNamedBy).map((each) => fullName({ kind: "Service", ...each })),
  );
  // A proxy that rejects anything may be stuck on its old config. Elsewhere, only a rejection of the files counts.
  const rejectsInScope = ({ axis, rejection }: Finding): boolean =>
    axis === "nack" &&
    (holdings.length === 0 ||
      !rejection?.proxies ||
      rejection.proxies.some((id) => holdings.some(({ namespace }) => id.endsWith(`.${namespace}`))));
  const bears = (root: Finding): boolean =>
    familyOf(root).some(
      (each) =>
        rejectsInScope(each) ||
        isOwn(each.culprit) ||
        namesConfig(each) ||
        each.affects?.services.some((name) => services.has(name)),
    );
  const isInScope = (root: Finding): boolean =>
    bears(root) || holdings.length === 0 || !root.culprit.namespace || !beyond.includes(root.culprit.namespace);
  const errors = (baseline ? newAmong(roots, baseline) : roots.filter(({ severity }) => severity === "error")).filter(
    isInScope,
  );
  // A deletion leaves nothing to bear on, and nor does a gate with no file.
  const counted = baseline || !proposal ? errors : errors.filter(bears);
  const warnings = roots.filter((root) => root.severity === "warning" && (!proposal || bears(root)));
  const others = errors.length - counted.length;

  const ofTransit = new Set(runs.flatMap(({ rule }) => (rule.isOfTransit ? [rule.id] : [])));
  const mayHide = new Set(baseline?.errors.map(({ rule }) => rule));
  const isOldDoubt = (obstacle: Obstacle, rule = ""): boolean =>
    !isNotChecked(obstacle) && baseline?.unknowns.includes(obstacle.what) === true && !mayHide.has(rule);
  return {
    atOnce: counted.filter((root) => !ofTransit.has(root.rule) && (bears(root) || isMeshConfig(root.culprit))),
    runs: runsBehind([...counted, ...warnings], runs).filter(
      ({ rule, outcome }) => !("obstacle" in outcome && isOldDoubt(outcome.obstacle, rule.id)),
    ),
    limits: (examination.limits ?? []).filter((limit) => !isOldDoubt(limit)),
    notes: [
      ...baselineNotes(gate, roots, runs),
      ...(others > 0
        ? [`Left out: ${plural(others, "error")} in scope with no bearing on the files, which meshdx check shows.`]
        : []),
    ],
  };
}
