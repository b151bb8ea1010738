import type { Finding, Report, Summary } from "../diagnosis/report.js";
import { groupBy } from "../support/collections.js";
import { listOf } from "../support/text.js";
import { findingLines, reportText } from "./report-text.js";
import { sanitized } from "./style.js";
import { axisDetail, place, unusedIgnores, unusedIgnoreText } from "./wording.js";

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

type FailOn = "error" | "warning";

const fails = ({ severity }: Finding, failOn: FailOn): boolean => severity === "error" || severity === failOn;

/** A finding that fails the run is a failure, an unknown is an error, and what was not checked is skipped. */
function findingCases(report: Report, failOn: FailOn): TestCase[] {
  return [
    ...report.findings.map(
      (finding): TestCase => ({
        group: finding.axis,
        name: `${finding.rule}: ${place(finding.culprit)}`,
        result: fails(finding, failOn) ? "failure" : undefined,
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
}

/** A sweep has a case for each rule that ran, so that a pipeline sees the same tests from run to run. Its unknowns are skipped. */
function ruleCases(report: Report, { rules }: Summary, failOn: FailOn): TestCase[] {
  const byRule = groupBy(report.findings, ({ rule }) => rule);
  const ofRules = rules.map(({ rule, axis, status, unknowns }): TestCase => {
    const findings = byRule.get(rule) ?? [];
    const failing = findings.filter((finding) => fails(finding, failOn));
    const body = findings.map((finding) => findingLines(finding, PLAIN).join("\n")).join("\n\n");
    const testCase = { group: axis, name: rule, body };
    if (failing[0]) {
      const others = failing.length > 1 ? ` (and ${failing.length - 1} more)` : "";
      return {
        ...testCase,
        result: "failure",
        message: `${place(failing[0].culprit)}: ${failing[0].message}${others}`,
      };
    }
    if (unknowns.length > 0) return { ...testCase, result: "skipped", message: `could not check ${listOf(unknowns)}` };
    return status === "not-checked" ? { ...testCase, result: "skipped", message: "not checked" } : testCase;
  });
  return [
    ...ofRules,
    ...report.unknowns.map(
      ({ what, why, help }): TestCase => ({
        group: "unknown",
        name: what,
        result: "skipped",
        message: why,
        body: help,
      }),
    ),
    ...report.notChecked.map(
      ({ what, why }): TestCase => ({ group: "not-checked", name: what, result: "skipped", message: why }),
    ),
    ...unusedIgnores(report).map(
      (line): TestCase => ({
        group: "ignore-file",
        name: line.entry,
        result: "skipped",
        message: unusedIgnoreText(line),
      }),
    ),
  ];
}

const EXPECTATION_RESULTS = { met: undefined, unmet: "failure", unknown: "skipped" } as const;

function expectationCases({ expectations = [] }: Report): TestCase[] {
  return expectations.map(({ name, status, detail }) => ({
    group: "expectation",
    name,
    result: EXPECTATION_RESULTS[status],
    message: detail,
  }));
}

export function reportJunit(unsafe: Report, failOn: FailOn): string {
  const report = sanitized(unsafe);
  const ofRules = report.summary ? ruleCases(report, report.summary, failOn) : findingCases(report, failOn);
  const cases = [...expectationCases(report), ...ofRules];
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
