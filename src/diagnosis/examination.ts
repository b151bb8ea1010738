import { flatMapTogether, type Obstacle } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Question } from "../evidence/question.js";
import type { Axis, Draft, Outcome, Rule, RuleInfo } from "../rules/rule.js";
import { type Asked, type Lead, proxyGives, type Raised } from "./findings.js";
import type { CallPath, Report, Summary, Unknown } from "./report.js";

export interface Run {
  rule: RuleInfo;
  outcome: Outcome;
  lead?: Lead;
  /** It judged objects with no call. */
  isAlone?: boolean;
}

/** What a sweep covered. */
export interface Inventory extends Pick<Summary, "meshes" | "namespaces" | "isEverywhere" | "services" | "objects"> {
  /** The meshed pods of each workload, by its full name. */
  podCounts: ReadonlyMap<string, number>;
  /** The full name of each proxy's workload. */
  owners: ReadonlyMap<string, string>;
  /** What -l and --mesh left out of those namespaces. */
  narrowed?: { byLabels: boolean; toMesh?: string };
}

export interface Answerer {
  answeredBy: NonNullable<Report["answeredBy"]>;
  evidence: string[];
  /** What is left open, should no finding explain the status. */
  unknown?: Unknown;
}

/** All that the evidence says, before the user's choices about what to let pass. */
export interface Examination extends Pick<Report, "expectations" | "guard"> {
  /** What was asked, in words. */
  subject: string;
  asked: Asked;
  runs: Run[];
  /** What could not be looked at, and is no one rule's. */
  limits?: Obstacle[];
  inventory?: Inventory;
  paths: CallPath[];
  notes: string[];
  /** Something was followed to its end. Without that, no finding is not healthy. */
  checked: boolean;
  /** Why an axis on which no rule ran was not checked. */
  skipped: Partial<Record<Axis, string>>;
  /** What the views are called, where they are not Kubernetes, a control plane and its proxies. */
  viewNames?: Partial<Record<RuleInfo["views"][number], string>>;
  answerer?: Answerer;
  /** Set when not even the caller and the destination could be found out. */
  blocked?: Obstacle;
}

export const NO_WRITE = { write: "no change was given" };

export function askedIn({ target, status, context }: Pick<Question, "target" | "status" | "context">): Asked {
  return { namesCall: target.type === "call", status, context };
}

export function runAll<Q>(rules: readonly Rule<Q>[], question: Q, evidence: Evidence): Run[] {
  return flatMapTogether(rules, (rule) => rule.run(question, evidence).map((outcome) => ({ rule, outcome })));
}

export const draftsOf = ({ outcome }: Run): Draft[] => ("drafts" in outcome ? outcome.drafts : []);

export function mapDrafts(run: Run, step: (draft: Draft) => Draft[]): Run {
  return "drafts" in run.outcome && run.outcome.drafts.length > 0
    ? { ...run, outcome: { ...run.outcome, drafts: run.outcome.drafts.flatMap(step) } }
    : run;
}

export const keeping = (run: Run, isKept: (draft: Draft) => boolean): Run =>
  mapDrafts(run, (draft) => (isKept(draft) ? [draft] : []));

export function raisedIn(runs: readonly Run[]): Raised[] {
  return runs.flatMap(({ rule, outcome, lead }) =>
    "drafts" in outcome
      ? outcome.drafts.map((draft) => ({ rule, draft, lead, scopes: draft.scopes ?? [outcome.scope] }))
      : [],
  );
}

/** Whether a call was followed to its end or, for a workload, its proxies were read. */
export function wasChecked(
  { target }: Pick<Question, "target">,
  runs: readonly Run[],
  paths: readonly CallPath[],
): boolean {
  const followed = paths.some(({ routes }) => routes.some(({ legs, state }) => legs.length > 0 || state !== "unknown"));
  const readProxies = runs.some(({ rule, outcome }) => rule.views.includes("held") && "drafts" in outcome);
  return followed || (target.type === "workload" && readProxies);
}

/** A finding that gives the status names the proxy. Otherwise the counters decide. */
export function answererOf(asked: Asked, runs: readonly Run[], askCounters: () => Answerer): Answerer | undefined {
  const givers = raisedIn(runs).filter(({ draft }) => draft.effect === "fails" && proxyGives(draft, asked));
  const cause = givers.find(({ rule }) => !givers.some((other) => other.rule.explains?.includes(rule.id)));
  const byCause: Answerer | undefined = cause && {
    answeredBy: "proxy",
    evidence: [`${cause.rule.id} gives this status`],
  };
  // A fault in the control plane may have spared this caller, so there the counters have the last word.
  if (givers.some(({ rule }) => rule.stage !== "control-plane")) return byCause;
  const byCounters = askCounters();
  return byCounters.answeredBy === "application" ? byCounters : (byCause ?? byCounters);
}

export function blockedBy(obstacle: Obstacle, header: Pick<Examination, "subject" | "asked" | "skipped">): Examination {
  return { ...header, runs: [], paths: [], notes: [], checked: false, blocked: obstacle };
}
