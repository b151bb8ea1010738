import type { Obstacle } from "../evidence/attempt.js";
import type { Axis } from "../rules/rule.js";
import { uniqueBy } from "../support/collections.js";
import { axesOf, type Coverage } from "./axes.js";
import { type Examination, type Run, raisedIn } from "./examination.js";
import { toFindings, type Unchecked } from "./findings.js";
import { isAllowed, isIgnored, type Leniency, linesOf } from "./leniency.js";
import { isNotChecked, toUnknown } from "./obstacles.js";
import type { Finding, Report, Unknown, Verdict } from "./report.js";
import { folded } from "./sweep/fold.js";
import { summaryOf } from "./sweep/summary.js";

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
  const { subject, asked, runs, paths, notes, checked, blocked, limits = [], inventory } = examination;
  const unchecked = runs.flatMap(({ rule, outcome }): (Unchecked & { obstacle: Obstacle })[] =>
    "obstacle" in outcome ? [{ rule, ...outcome }] : [],
  );
  const obstacles = uniqueBy(
    [...(blocked ? [blocked] : []), ...limits, ...unchecked.map(({ obstacle }) => obstacle)],
    ({ what }) => what,
  );
  const all = toFindings(raisedIn(runs), unchecked, asked);
  // Ignoring a cause ignores its symptoms with it.
  const kept = all.filter((finding) => !isIgnored(finding, leniency));
  const ofProxies = new Set(
    runs.flatMap(({ rule }) => (rule.stage === "caller" || rule.axis === "nack" ? [rule.id] : [])),
  );
  const findings = inventory ? folded(kept, inventory, ofProxies) : kept;
  const summary = inventory && summaryOf(inventory, runs, findings, leniency);
  const answerer =
    examination.answerer ?? (asked.status && { answeredBy: "undetermined" as const, evidence: [], unknown: undefined });

  const open = obstacles.filter((obstacle) => obstacle === blocked || !isNotChecked(obstacle)).map(toUnknown);
  if (answerer?.unknown && !findings.some(({ severity }) => severity === "error")) open.push(answerer.unknown);
  const unknowns = open.filter((unknown) => !isAllowed(unknown, leniency));
  const allowed = open.length - unknowns.length;
  if (unknowns.length === 0 && all.length === 0 && !checked) unknowns.push(NOTHING_CHECKED);

  return {
    schemaVersion: 1,
    verdict: verdictOf(findings, unknowns, leniency),
    subject,
    source,
    answeredBy: answerer?.answeredBy,
    answeredByEvidence: answerer?.evidence,
    summary,
    expectations: examination.expectations,
    guard: examination.guard,
    paths,
    findings,
    unknowns,
    notChecked: obstacles
      .filter((obstacle) => obstacle !== blocked && isNotChecked(obstacle))
      .map(toUnknown)
      .map(({ what, why }) => ({ what, why })),
    notes,
    ignored: {
      findings: all.length - kept.length,
      unknowns: allowed,
      lines: linesOf(leniency, all, summary, inventory?.narrowed),
    },
    axes: axesOf(findings, coverageOf(runs, leniency), examination),
  };
}
