import { compareText, groupBy, sum, unique } from "../../support/collections.js";
import type { Inventory, Run } from "../examination.js";
import { isAllowed, type Leniency } from "../leniency.js";
import { isNotChecked, toUnknown } from "../obstacles.js";
import type { Finding, RuleResult, Summary } from "../report.js";

function resultOf(runs: readonly [Run, ...Run[]], findings: readonly Finding[], leniency: Leniency): RuleResult {
  const { id: rule, axis } = runs[0].rule;
  const own = findings.filter((finding) => finding.rule === rule);
  const obstacles = runs.flatMap(({ outcome }) => ("obstacle" in outcome ? [outcome.obstacle] : []));
  const open = obstacles.filter((each) => !isNotChecked(each) && !isAllowed(toUnknown(each), leniency));
  const unknowns = unique(open.map(({ what }) => what));
  const severity = own.find((finding) => finding.severity === "error")?.severity ?? own[0]?.severity;
  const didRun = obstacles.length < runs.length;
  return {
    rule,
    axis,
    status:
      severity === "error" ? severity : unknowns.length > 0 ? "unknown" : (severity ?? (didRun ? "ok" : "not-checked")),
    unknowns,
  };
}

/** A rule whose findings all nest under another's, or are ignored, counts as passed. */
export function summaryOf(
  { podCounts, meshes, namespaces, isEverywhere, services, objects }: Inventory,
  runs: readonly Run[],
  findings: readonly Finding[],
  leniency: Leniency,
): Summary {
  const count = (wanted: Finding["severity"]): number => findings.filter(({ severity }) => severity === wanted).length;
  const byRule = [...groupBy(runs, ({ rule }) => rule.id)].sort(([a], [b]) => compareText(a, b));
  return {
    meshes,
    namespaces,
    isEverywhere,
    services,
    objects,
    workloads: podCounts.size,
    pods: sum([...podCounts.values()]),
    errors: count("error"),
    warnings: count("warning"),
    rules: byRule.map(([, group]) => resultOf(group, findings, leniency)),
  };
}
