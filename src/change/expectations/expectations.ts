import { examine } from "../../diagnosis/diagnose.js";
import { examineEnvoy } from "../../diagnosis/envoy/examine.js";
import { draftsOf, type Examination, mapDrafts, type Run } from "../../diagnosis/examination.js";
import { isNotChecked, toUnknown } from "../../diagnosis/obstacles.js";
import type { ExpectationResult } from "../../diagnosis/report.js";
import { flatMapTogether, mapTogether } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Expectation, Gate } from "../../evidence/gate.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import { expectationUnmet } from "../../rules/change/index.js";
import { type Draft, guarded } from "../../rules/rule.js";
import { sum, uniqueBy } from "../../support/collections.js";
import { formatDuration } from "../../support/duration.js";
import { Unmodelled, UsageError } from "../../support/errors.js";
import { listOf, percent, plural } from "../../support/text.js";
import { rootsOf, runsBehind } from "../harm.js";
import { type Fate, fateAtEnvoy, fatesInMesh } from "./fate.js";

/** Weights are whole numbers, so a third is written as 33. */
const SHARE_SLACK = 0.01;

interface Miss {
  field: string;
  /** Both follow "the call". */
  found: string;
  wanted: string;
  by?: ObjectRef;
}

function backendMiss({ backends: wanted }: Expectation, { backends, route }: Fate): Miss | undefined {
  if (!wanted) return undefined;
  const shareOf = (name: string): number =>
    sum(backends.filter(({ names }) => names.includes(name)).map(({ share }) => share));
  const isMet =
    backends.every(({ names }) => wanted.some(({ name }) => names.includes(name))) &&
    wanted.every(({ name, share }) =>
      share === undefined ? shareOf(name) > 0 : Math.abs(shareOf(name) - share) <= SHARE_SLACK,
    );
  const shown = (all: { name?: string; share?: number }[]): string =>
    listOf(
      all.map(({ name, share }) => (share === undefined || share === 1 ? `${name}` : `${name} (${percent(share)})`)),
      6,
    ) || "no backend";
  const found = shown(backends.map(({ names: [name], share }) => ({ name, share })));
  return isMet
    ? undefined
    : { field: "backend", found: `goes to ${found}`, wanted: `go to ${shown(wanted)}`, by: route };
}

function admissionMiss({ allowed }: Expectation, fate: Fate): Miss | undefined {
  const other = allowed === undefined ? undefined : fate.admissions().find(({ isAllowed }) => isAllowed !== allowed);
  return (
    other && {
      field: "allowed",
      found: allowed ? "is denied" : "is admitted",
      wanted: allowed ? "be admitted" : "be denied",
      by: other.by,
    }
  );
}

function timeoutMiss({ timeoutMs: wanted }: Expectation, { timeoutMs, timeoutFrom, route }: Fate): Miss | undefined {
  if (wanted === undefined || wanted === timeoutMs) return undefined;
  const shown = (ms: number): string => (ms === 0 ? "no timeout" : `a timeout of ${formatDuration(ms)}`);
  return {
    field: "timeout",
    found: `has ${shown(timeoutMs)}`,
    wanted: `have ${shown(wanted)}`,
    by: timeoutFrom ?? route,
  };
}

function retryMiss({ retries: wanted }: Expectation, { retries, retryFrom, route }: Fate): Miss | undefined {
  if (wanted === undefined || (typeof wanted === "boolean" ? wanted === (retries !== 0) : wanted === retries))
    return undefined;
  const shown = (count: number | boolean | "budget"): string =>
    !count
      ? "no retries"
      : typeof count === "number"
        ? `up to ${plural(count, "more attempt")}`
        : count === true
          ? "retries"
          : "retries within a budget";
  return { field: "retries", found: `has ${shown(retries)}`, wanted: `have ${shown(wanted)}`, by: retryFrom ?? route };
}

function draftOf({ name, file, line }: Expectation, { field, found, wanted, by }: Miss): Draft {
  const own = { kind: "Expectation", name, field, file, line };
  return {
    culprit: by ?? own,
    alternatives: [own],
    effect: "fails",
    message: `The call "${name}" ${found}, and should ${wanted}.`,
    evidence: [],
    help: by
      ? "Correct it, or the expectation if this is meant."
      : "No object sets that for this call. Write one, or correct the expectation.",
  };
}

interface Trial {
  fates(evidence: Evidence): Fate[];
  diagnose(evidence: Evidence): Examination;
}

/** Made once, so that what is worked out from each question is remembered. */
const trialsOf = derived(({ expectations, watch }: Gate) =>
  expectations.map((expectation) => {
    const { target, from, namespace, listener } = expectation;
    const { maxPods = 1, mesh, meshNamespace, context } = watch.sweeps[0] ?? {};
    const atEnvoys = watch.envoys.map((proxy): Trial => {
      const question = { target, proxy, listener };
      return {
        fates: (evidence) => [fateAtEnvoy(question, evidence)],
        diagnose: (evidence) => examineEnvoy(question, evidence),
      };
    });
    const question = { target, from, namespace, maxPods, mesh, meshNamespace, context };
    const inMesh: Trial = {
      fates: (evidence) => fatesInMesh(question, evidence),
      diagnose: (evidence) => examine(question, evidence),
    };
    return { expectation, trials: atEnvoys.length > 0 ? atEnvoys : [inMesh] };
  }),
);

const UNFOLLOWED = "no running caller makes it, so it was not followed";

function runsOf(expectation: Expectation, { fates, diagnose }: Trial, evidence: Evidence): Run[] {
  const { name, allowed } = expectation;
  const diagnosis = diagnose(evidence);
  if (diagnosis.blocked) return [{ rule: expectationUnmet, outcome: { obstacle: diagnosis.blocked } }];
  const misses = guarded(expectationUnmet.id, () => {
    const all = fates(evidence);
    if (all.length === 0) throw new Unmodelled(`expectation ${name}`, UNFOLLOWED, "Check its from.");
    return all.flatMap((fate) =>
      [backendMiss, admissionMiss, timeoutMiss, retryMiss].flatMap((miss) => miss(expectation, fate) ?? []),
    );
  });
  // A call that should work must also not fail on its way. A denial that is expected is no fault.
  const failing = rootsOf(diagnosis).filter(({ severity }) => severity === "error" && allowed !== false);
  const causes = runsBehind(failing, diagnosis.runs).map((run) =>
    mapDrafts(run, (draft) => [{ ...draft, isAskedFor: true }]),
  );
  if (!misses.ok) return [...causes, { rule: expectationUnmet, outcome: { obstacle: misses.obstacle } }];
  // The diagnosis says why a call is denied.
  const untold = misses.value.filter(({ field }) => field !== "allowed" || failing.length === 0);
  return [
    ...causes,
    {
      rule: expectationUnmet,
      outcome: { scope: `expectation ${name}/`, drafts: untold.map((miss) => draftOf(expectation, miss)) },
    },
  ];
}

function resultOf({ name }: Expectation, runs: readonly Run[]): ExpectationResult {
  const faults = uniqueBy(runs.flatMap(draftsOf), ({ message }) => message);
  if (faults[0])
    return {
      name,
      status: "unmet",
      detail: faults
        .slice(0, 3)
        .map(({ message }) => message)
        .join(" "),
    };
  const doubt = runs.find(
    ({ rule, outcome }) => "obstacle" in outcome && (rule === expectationUnmet || !isNotChecked(outcome.obstacle)),
  )?.outcome;
  return doubt && "obstacle" in doubt
    ? { name, status: "unknown", detail: toUnknown(doubt.obstacle).why }
    : { name, status: "met", detail: "" };
}

export function examineExpectations(gate: Gate, evidence: Evidence): { runs: Run[]; results: ExpectationResult[] } {
  const judged = mapTogether(trialsOf(gate, evidence), ({ expectation, trials }) => {
    try {
      const runs = flatMapTogether(trials, (trial) => runsOf(expectation, trial, evidence));
      return { runs, result: resultOf(expectation, runs) };
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      throw new UsageError(`${expectation.file}:${expectation.line ?? 1}: ${error.message}`, error.help);
    }
  });
  // An expectation that was not checked has not been met, so it is unknown whatever the reason.
  const unproven = judged.flatMap(({ result: { name, status, detail } }): Run[] =>
    status === "unknown"
      ? [
          {
            rule: expectationUnmet,
            outcome: { obstacle: new Unmodelled(`expectation ${name}`, detail, "Run meshdx diagnose on that call.") },
          },
        ]
      : [],
  );
  const found = judged.flatMap(({ runs }) => runs.filter(({ outcome }) => "drafts" in outcome));
  return { runs: [...found, ...unproven], results: judged.map(({ result }) => result) };
}
