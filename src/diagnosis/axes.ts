import { AXES, type Axis } from "../rules/rule.js";
import { listOf, plural } from "../support/text.js";
import type { Examination } from "./examination.js";
import type { AxisResult, Finding, Report } from "./report.js";

export interface Coverage {
  /** The views that some rule of this axis read to its end. */
  views: Set<string>;
  /** What its rules could not check. */
  unknowns: Set<string>;
}

type Scope = Pick<Examination, "blocked" | "skipped" | "viewNames">;

const VIEW_NAMES = { declared: "Kubernetes", served: "the control plane", held: "the proxies" };

const withSymptoms = (finding: Finding): Finding[] => [finding, ...finding.explains.flatMap(withSymptoms)];

function resultOf(
  axis: Axis,
  findings: readonly Finding[],
  coverage: Coverage | undefined,
  { blocked, skipped, viewNames }: Scope,
): AxisResult {
  if (blocked && !skipped[axis]) return { status: "unknown", detail: "nothing could be checked" };
  const roots = findings.filter((finding) => finding.axis === axis);
  const errors = roots.filter(({ severity }) => severity === "error");
  if (errors.length > 0) return { status: "error", detail: plural(errors.length, "error") };
  const cause = findings.find((finding) =>
    withSymptoms(finding).some((each) => each.axis === axis && each.severity === "error"),
  );
  if (cause) return { status: "error", detail: `a symptom of the ${cause.axis} fault` };
  if (coverage?.unknowns.size)
    return { status: "unknown", detail: `could not check ${listOf([...coverage.unknowns], 2)}` };
  if (roots.length > 0) return { status: "warning", detail: plural(roots.length, "warning") };
  const views = Object.entries({ ...VIEW_NAMES, ...viewNames }).flatMap(([view, name]) =>
    coverage?.views.has(view) ? [name] : [],
  );
  if (views.length > 0) return { status: "ok", detail: `checked against ${listOf(views)}` };
  return { status: "not-checked", detail: skipped[axis] ?? "the call reaches no proxy" };
}

export function axesOf(
  findings: readonly Finding[],
  coverage: ReadonlyMap<Axis, Coverage>,
  scope: Scope,
): Report["axes"] {
  return Object.fromEntries(
    AXES.map((axis) => [axis, resultOf(axis, findings, coverage.get(axis), scope)]),
  ) as Report["axes"];
}
