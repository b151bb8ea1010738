import type { Finding, Report, Unknown } from "../diagnosis/report.js";
import { groupBy } from "../support/collections.js";
import { capitalize, listOf } from "../support/text.js";
import { signalTable } from "./guard.js";
import { pathLines } from "./path-text.js";
import { paintFor, sanitized, type Terminal, wrap } from "./style.js";
import { columns } from "./table.js";
import {
  AXIS_MARKS,
  affectsLine,
  answererLine,
  axisAndStream,
  axisDetail,
  EXPECTED,
  ignoredLine,
  ignoreReasons,
  place,
  recordingLabel,
  rollbackLine,
  summaryLines,
  symptomsOf,
  uncheckedCausesNote,
  unusedIgnores,
  unusedIgnoreText,
} from "./wording.js";

export const COLORS = {
  ok: "green",
  healthy: "green",
  error: "red",
  unhealthy: "red",
  warning: "yellow",
  unknown: "yellow",
  "not-checked": "dim",
} as const;

function labelled(label: string, text: string | undefined, terminal: Terminal): string[] {
  return text ? [`  ${paintFor(terminal).cyan(label)} ${wrap(text, label.length + 3, terminal)}`] : [];
}

/** `finding` must be sanitized. */
export function findingLines(finding: Finding, terminal: Terminal): string[] {
  const { severity, rule, message, culprit, alternatives, evidence, help, command, diagnose } = finding;
  const paint = paintFor(terminal);
  return [
    `${paint[COLORS[severity]].bold(`${severity}[${rule}]`)}  ${axisAndStream(finding)}`,
    `  ${paint.bold(wrap(message, 2, terminal))}`,
    ...labelled("-->", place(culprit), terminal),
    ...alternatives.flatMap((ref) => labelled(" or", place(ref), terminal)),
    ...labelled("hits:", affectsLine(finding), terminal),
    ...evidence.flatMap(({ source, detail }) => labelled("seen:", `${source}: ${detail}`, terminal)),
    ...symptomsOf(finding).flatMap((symptom) => labelled("then:", `${symptom.message} [${symptom.rule}]`, terminal)),
    ...labelled("note:", uncheckedCausesNote(finding), terminal),
    ...labelled("help:", help, terminal),
    // Never wrapped, so that it can be pasted.
    ...(command ? [`        ${command}`] : []),
    ...(diagnose ? [`  ${paint.cyan("more:")} ${diagnose}`] : []),
  ];
}

/** One block for each reason, since a deadline or an outage leaves many things unknown for the same one. */
export function unknownBlocks(unknowns: readonly Unknown[], terminal: Terminal): string[][] {
  return [...groupBy(unknowns, ({ why }) => why).values()].map((group) => [
    paintFor(terminal).yellow.bold(`unknown[${listOf(group.map(({ what }) => what))}]`),
    `  ${wrap(`${capitalize(group[0].why).replace(/\.$/, "")}.`, 2, terminal)}`,
    ...labelled("help:", group[0].help, terminal),
  ]);
}

/** `shown` are blocks of lines that go under the subject. They must be sanitized. */
export function reportText(unsafe: Report, terminal: Terminal, shown: readonly string[][] = []): string {
  const report = sanitized(unsafe);
  const paint = paintFor(terminal);
  const { paths, verdict } = report;
  const present = (...lines: (string | undefined)[]): string[] =>
    lines.flatMap((line) => (line ? [wrap(line, 0, terminal)] : []));
  const ignored = ignoredLine(report);
  const blocks = [
    [
      paint.bold(report.subject),
      ...present(recordingLabel(report)).map((line) => paint.dim(line)),
      ...present(...summaryLines(report)),
    ],
    ...shown,
    ...paths.map((path) => [
      ...pathLines(
        path,
        paths.some(({ target }) => target !== path.target),
        paint,
      ).map((line) => `  ${line}`),
      ...path.facts.map((fact) => `  ${paint.dim(wrap(fact, 2, terminal))}`),
    ]),
    ...report.findings.map((finding) => findingLines(finding, terminal)),
    columns(
      (report.expectations ?? []).map(({ name, status }) => [
        paint[COLORS[EXPECTED[status]]](AXIS_MARKS[EXPECTED[status]]),
        name,
      ]),
    ),
    report.guard ? signalTable(report.guard.signals, terminal) : [],
    [
      ...present(rollbackLine(report)),
      ...(report.guard?.rollback?.command ? [`  ${report.guard.rollback.command}`] : []),
    ],
    ...unknownBlocks(report.unknowns, terminal),
    unusedIgnores(report).map(
      (line) => `${paint.yellow.bold("warning:")} ${wrap(unusedIgnoreText(line), 9, terminal)}`,
    ),
    present(
      answererLine(report),
      ...report.notChecked.map(({ what, why }) => `Not checked: ${what}: ${why}.`),
      ...report.notes,
      ...ignoreReasons(report),
    ),
    columns(
      Object.entries(report.axes).map(([axis, result]) => [
        axis,
        paint[COLORS[result.status]](AXIS_MARKS[result.status]),
        axisDetail(result),
      ]),
    ),
    [`${paint[COLORS[verdict]].bold(verdict)}${ignored ? ` (${ignored})` : ""}`],
  ];
  return `${blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}
