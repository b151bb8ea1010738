import type { Report } from "../diagnosis/report.js";
import { findingLines, reportText } from "./report-text.js";
import { sanitized } from "./style.js";
import { axisDetail, place } from "./wording.js";

const PLAIN = { color: false };

interface TestCase {
  group: string;
  name: string;
  result?: "failure" | "error" | "skipped";
  message?: string;
  body?: string;
}

const xml = (text: string): string => text.replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);

function caseXml({ group, name, result, message = "", body = "" }: TestCase): string {
  const inner = result
    ? `<${result} message="${xml(message)}">${xml(body)}</${result}>`
    : body && `<system-out>${xml(body)}</system-out>`;
  return `    <testcase classname="meshdx.${group}" name="${xml(name)}">${inner}</testcase>`;
}

/** A finding that fails the run is a failure, an unknown is an error, and what was not checked is skipped. */
export function reportJunit(unsafe: Report, failOn: "error" | "warning"): string {
  const report = sanitized(unsafe);
  const cases: TestCase[] = [
    ...report.findings.map(
      (finding): TestCase => ({
        group: finding.axis,
        name: `${finding.rule}: ${place(finding.culprit)}`,
        result: finding.severity === "error" || finding.severity === failOn ? "failure" : undefined,
        message: finding.message,
        body: findingLines(finding, PLAIN).join("\n"),
      }),
    ),
    ...report.unknowns.map(
      ({ what, why, help }): TestCase => ({ group: "unknown", name: what, result: "error", message: why, body: help }),
    ),
    ...report.notChecked.map(
      ({ what, why }): TestCase => ({ group: "not-checked", name: what, result: "skipped", message: why }),
    ),
    ...Object.entries(report.axes).flatMap(([axis, result]): TestCase[] => {
      if (result.status === "ok") return [{ group: axis, name: axis }];
      return result.status === "not-checked"
        ? [{ group: axis, name: axis, result: "skipped", message: axisDetail(result) }]
        : [];
    }),
  ];
  const count = (result: TestCase["result"]): number => cases.filter((each) => each.result === result).length;
  const totals = `tests="${cases.length}" failures="${count("failure")}" errors="${count("error")}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites name="meshdx" ${totals}>`,
    `  <testsuite name="${xml(report.subject)}" ${totals} skipped="${count("skipped")}" timestamp="${xml(report.source.capturedAt)}">`,
    ...cases.map(caseXml),
    `    <system-out>${xml(reportText(unsafe, PLAIN))}</system-out>`,
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}
