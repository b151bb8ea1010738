import type { Finding, Report } from "../diagnosis/report.js";
import { present } from "../rules/wording.js";
import { capitalize, plural } from "../support/text.js";
import { pathLines } from "./path-text.js";
import { paintFor, sanitized } from "./style.js";
import {
  AXIS_MARKS,
  affectsLine,
  answererLine,
  axisAndStream,
  axisDetail,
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

/** A CI system refuses a job summary that is much over a megabyte. */
const MOST_FINDINGS = 200;

/** Keeps text from becoming markup, HTML, a link or a mention. */
export function plain(text: string): string {
  return text.replace(/[\\`*_[\]<>|~#&!$@]|:(?=\/\/)|(?<=www)\./g, "\\$&");
}

function fenced(lines: readonly string[]): string {
  const longestRun = Math.max(2, ...(lines.join("\n").match(/`+/g) ?? []).map(({ length }) => length));
  const fence = "`".repeat(longestRun + 1);
  return [fence, ...lines, fence].join("\n");
}

function bullets(items: readonly [label: string, text: string | undefined][]): string {
  return items.flatMap(([label, text]) => (text ? [`- **${label}:** ${plain(text)}`] : [])).join("\n");
}

function findingBlocks(finding: Finding): string[] {
  const { severity, rule, message, culprit, alternatives, evidence, help, command, diagnose } = finding;
  return [
    `### ${severity} \`${rule}\`: ${axisAndStream(finding)}`,
    bullets([
      ["What", message],
      ["Edit", place(culprit)],
      ...alternatives.map((ref): [string, string] => ["Or", place(ref)]),
      ["Hits", affectsLine(finding)],
      ...evidence.map(({ source, detail }): [string, string] => ["Seen", `${source}: ${detail}`]),
      ...symptomsOf(finding).map((symptom): [string, string] => ["Then", `${symptom.message} (${symptom.rule})`]),
      ["Note", uncheckedCausesNote(finding)],
      ["Help", help],
    ]),
    command || diagnose ? fenced(present(command, diagnose)) : "",
  ];
}

export function reportMarkdown(unsafe: Report): string {
  const report = sanitized(unsafe);
  const paint = paintFor({ color: false });
  const limits = bullets([
    ...report.unknowns.map(({ what, why, help }): [string, string] => [
      "Unknown",
      `${what}: ${why.replace(/\.$/, "")}. ${help}`,
    ]),
    ...report.notChecked.map(({ what, why }): [string, string] => ["Not checked", `${what}: ${why}.`]),
    ...unusedIgnores(report).map((line): [string, string] => ["Warning", unusedIgnoreText(line)]),
    ...[...report.notes, ...ignoreReasons(report)].map((note): [string, string] => ["Note", note]),
  ]);
  const [found, covered] = summaryLines(report);
  const unshown = report.findings.length - MOST_FINDINGS;
  const blocks = [
    `## meshdx: ${report.verdict}`,
    bullets([
      ["Asked", report.subject],
      ["Source", recordingLabel(report)],
      ["Found", found],
      ["Covered", covered],
      ["Status", answererLine(report)],
      ["Let pass", ignoredLine(report)],
      ...(report.expectations ?? []).map(({ name, status }): [string, string] => [`Expectation ${status}`, name]),
      ...(report.guard?.signals ?? []).map(({ name, value, limit, state }): [string, string] => [
        capitalize(name),
        `${value} (${limit}): ${state}`,
      ]),
      ["Rollback", [rollbackLine(report), report.guard?.rollback?.command].join(" ").trim() || undefined],
    ]),
    ...report.paths.map((path) => fenced([...pathLines(path, true, paint), ...path.facts])),
    ...report.findings.slice(0, MOST_FINDINGS).flatMap(findingBlocks),
    unshown > 0 ? `And ${plural(unshown, "more finding")}, which \`-o json\` lists.` : "",
    limits && `### Limits of this answer\n\n${limits}`,
    [
      "| Axis | | Result |",
      "|---|---|---|",
      ...Object.entries(report.axes).map(
        ([axis, result]) => `| ${axis} | ${AXIS_MARKS[result.status]} | ${plain(axisDetail(result))} |`,
      ),
    ].join("\n"),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
