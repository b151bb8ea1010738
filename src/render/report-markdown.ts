import type { Finding, Report } from "../diagnosis/report.js";
import { pathLines } from "./path-text.js";
import { paintFor, sanitized } from "./style.js";
import {
  AXIS_MARKS,
  answererLine,
  axisAndStream,
  axisDetail,
  ignoredLine,
  place,
  recordingLabel,
  symptomsOf,
  uncheckedCausesNote,
} from "./wording.js";

/** Keeps text from becoming markup, HTML, a link or a mention. */
function plain(text: string): string {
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
  const { severity, rule, message, culprit, alternatives, evidence, help, command } = finding;
  return [
    `### ${severity} \`${rule}\`: ${axisAndStream(finding)}`,
    bullets([
      ["What", message],
      ["Edit", place(culprit)],
      ...alternatives.map((ref): [string, string] => ["Or", place(ref)]),
      ...evidence.map(({ source, detail }): [string, string] => ["Seen", `${source}: ${detail}`]),
      ...symptomsOf(finding).map((symptom): [string, string] => ["Then", `${symptom.message} (${symptom.rule})`]),
      ["Note", uncheckedCausesNote(finding)],
      ["Help", help],
    ]),
    command ? fenced([command]) : "",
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
    ...report.notes.map((note): [string, string] => ["Note", note]),
  ]);
  const blocks = [
    `## meshdx: ${report.verdict}`,
    bullets([
      ["Asked", report.subject],
      ["Source", recordingLabel(report)],
      ["Status", answererLine(report)],
      ["Let pass", ignoredLine(report)],
    ]),
    ...report.paths.map((path) => fenced([...pathLines(path, true, paint), ...path.facts])),
    ...report.findings.flatMap(findingBlocks),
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
