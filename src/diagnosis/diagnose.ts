import { attempt, mapTogether, type Obstacle, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Question } from "../evidence/question.js";
import { type Plan, planOf } from "../mesh/linkerd/plan.js";
import { RULES } from "../rules/index.js";
import type { Axis, Outcome, Rule } from "../rules/rule.js";
import { uniqueBy } from "../support/collections.js";
import { type Answerer, whoAnswered } from "./answerer.js";
import { axesOf, type Coverage } from "./axes.js";
import { assumedCallerNote, describeQuestion } from "./describe.js";
import { proxyGives, type Raised, toFindings, type Unchecked } from "./findings.js";
import { isAllowed, isIgnored, type Leniency } from "./leniency.js";
import { isNotChecked, toUnknown } from "./obstacles.js";
import { pathOf } from "./paths.js";
import type { CallPath, Finding, Report, Unknown, Verdict } from "./report.js";

type Run = { rule: Rule; outcome: Outcome };

/** All that the evidence says, before the user's choices about what to let pass. */
export interface Examination {
  question: Question;
  runs: Run[];
  paths: CallPath[];
  notes: string[];
  answerer?: Answerer;
  /** Set when not even the caller and the destination could be found out. */
  blocked?: Obstacle;
}

function raisedIn(runs: readonly Run[]): Raised[] {
  return runs.flatMap(({ rule, outcome }) =>
    "drafts" in outcome ? outcome.drafts.map((draft) => ({ rule, draft, scopes: [outcome.scope] })) : [],
  );
}

function answererOf(question: Question, plan: Plan, runs: readonly Run[], evidence: Evidence): Answerer | undefined {
  if (!question.status) return undefined;
  const givers = raisedIn(runs).filter(({ draft }) => draft.effect === "fails" && proxyGives(draft, question));
  const cause = givers.find(({ rule }) => !givers.some((other) => other.rule.explains?.includes(rule.id)));
  const byCause: Answerer | undefined = cause && {
    answeredBy: "proxy",
    evidence: [`${cause.rule.id} gives this status`],
  };
  // A fault in the control plane may have spared this caller, so there the counters have the last word.
  if (givers.some(({ rule }) => rule.stage !== "control-plane")) return byCause;
  const calls = plan.calls.flatMap((group) => (group.ok ? group.value : []));
  const byCounters = whoAnswered(calls, question.status, evidence);
  return byCounters.answeredBy === "application" ? byCounters : (byCause ?? byCounters);
}

/** Pure. While a recording is being collected it throws Pending until every answer that it reads has arrived. */
export function examine(question: Question, evidence: Evidence): Examination {
  const plan = attempt(() => planOf(question, evidence));
  if (!plan.ok) return { question, runs: [], paths: [], notes: [], blocked: plan.obstacle };
  const calls = plan.value.calls.flatMap((group) =>
    group.ok ? group.value.map((call) => ({ call, isSplit: group.value.length > 1 })) : [],
  );
  const [runs, paths] = together(
    () => mapTogether(RULES, (rule) => rule.run(question, evidence).map((outcome) => ({ rule, outcome }))).flat(),
    () => mapTogether(calls, ({ call, isSplit }) => pathOf(call, isSplit, evidence)),
  );
  return {
    question,
    runs,
    paths,
    notes: assumedCallerNote(plan.value, question),
    answerer: answererOf(question, plan.value, runs, evidence),
  };
}

function coverageOf(runs: readonly Run[], leniency: Leniency): Map<Axis, Coverage> {
  const coverage = new Map<Axis, Coverage>();
  for (const { rule, outcome } of runs) {
    const ofAxis = coverage.get(rule.axis) ?? { views: new Set(), unknowns: new Set() };
    coverage.set(rule.axis, ofAxis);
    if ("drafts" in outcome) for (const view of rule.views) ofAxis.views.add(view);
    else if (!isNotChecked(outcome.obstacle) && !isAllowed(toUnknown(outcome.obstacle), leniency))
      ofAxis.unknowns.add(outcome.obstacle.what);
  }
  return coverage;
}

function verdictOf(findings: readonly Finding[], unknowns: readonly Unknown[], { failOn }: Leniency): Verdict {
  if (findings.some(({ severity }) => severity === "error" || severity === failOn)) return "unhealthy";
  return unknowns.length > 0 ? "unknown" : "healthy";
}

const NOTHING_CHECKED: Unknown = {
  what: "everything",
  why: "no call could be followed to its end, and nothing checked is never healthy",
  help: "Name a call or a Service, and check the unknowns that were allowed or not checked.",
};

export function toReport(examination: Examination, source: Report["source"], leniency: Leniency): Report {
  const { question, runs, paths, notes, blocked } = examination;
  const unchecked = runs.flatMap(({ rule, outcome }): (Unchecked & { obstacle: Obstacle })[] =>
    "obstacle" in outcome ? [{ rule, ...outcome }] : [],
  );
  const obstacles = uniqueBy(
    [...(blocked ? [blocked] : []), ...unchecked.map(({ obstacle }) => obstacle)],
    ({ what }) => what,
  );
  const all = toFindings(raisedIn(runs), unchecked, question);
  // Ignoring a cause ignores its symptoms with it.
  const findings = all.filter((finding) => !isIgnored(finding, leniency));
  const answerer =
    examination.answerer ??
    (question.status && { answeredBy: "undetermined" as const, evidence: [], unknown: undefined });

  const open = obstacles.filter((obstacle) => obstacle === blocked || !isNotChecked(obstacle)).map(toUnknown);
  if (answerer?.unknown && !findings.some(({ severity }) => severity === "error")) open.push(answerer.unknown);
  const unknowns = open.filter((unknown) => !isAllowed(unknown, leniency));
  const allowed = open.length - unknowns.length;
  const followed = paths.some(({ routes }) => routes.some(({ legs, state }) => legs.length > 0 || state !== "unknown"));
  const readProxies =
    question.target.type === "workload" &&
    runs.some(({ rule, outcome }) => rule.views.includes("held") && "drafts" in outcome);
  if (unknowns.length === 0 && all.length === 0 && !followed && !readProxies) unknowns.push(NOTHING_CHECKED);

  return {
    schemaVersion: 1,
    verdict: verdictOf(findings, unknowns, leniency),
    subject: describeQuestion(question),
    source,
    answeredBy: answerer?.answeredBy,
    answeredByEvidence: answerer?.evidence,
    paths,
    findings,
    unknowns,
    notChecked: obstacles
      .filter((obstacle) => obstacle !== blocked && isNotChecked(obstacle))
      .map(toUnknown)
      .map(({ what, why }) => ({ what, why })),
    notes,
    ignored: { findings: all.length - findings.length, unknowns: allowed },
    axes: axesOf(findings, coverageOf(runs, leniency), blocked !== undefined),
  };
}
