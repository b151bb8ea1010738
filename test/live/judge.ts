import { gunzipSync } from "node:zlib";
import type { Result } from "./run.js";
import type { Expectation, Scenario } from "./scenarios.js";

/** Scenarios put this in every value that must be redacted. */
const SECRET = "s3cr3t";

const EXIT_CODES: Record<Expectation, (number | null)[]> = {
  error: [1],
  named: [0, 1],
  healthy: [0],
  any: [0, 1, 3],
};

interface Report {
  findings: { rule: string; axis: string; message: string; culprit?: { kind: string; name: string; field?: string } }[];
  answeredBy?: string;
  unknowns?: { what: string; why: string }[];
}

export function parseReport(stdout: string): Report | undefined {
  try {
    const report = JSON.parse(stdout);
    return Array.isArray(report.findings) ? report : undefined;
  } catch {
    return undefined;
  }
}

/** Each way in which a run fell short of what the scenario expects. */
export function verdictProblems(
  scenario: Scenario,
  expectation: Expectation,
  result: Result,
  args: string[] = [],
): string[] {
  const report = parseReport(result.stdout);
  if (!report) return [`no report, exit code ${result.exitCode}: ${result.stderr.trim()}`];

  const problems: string[] = [];
  if (/^\s+at .+:\d+:\d+\)?$/m.test(result.stderr)) problems.push(`stack trace: ${result.stderr.trim()}`);
  if (!EXIT_CODES[expectation].includes(result.exitCode)) {
    const unknowns = (report.unknowns ?? []).map(({ what, why }) => `; unknown: ${what} (${why})`).join("");
    problems.push(`exit code ${result.exitCode}, expected ${EXIT_CODES[expectation].join(" or ")}${unknowns}`);
  }

  const [first] = report.findings;
  const culprit = first?.culprit ? `${first.culprit.kind}/${first.culprit.name}` : "no culprit";
  const found = first ? `${first.axis} ${culprit} [${first.rule}] ${first.message}` : "no finding";
  if (expectation === "healthy" && first) problems.push(`expected no finding, got ${found}`);
  if (expectation === "error" || expectation === "named") {
    const right = first?.axis === scenario.axis && new RegExp(`^(?:${scenario.culprit})$`).test(culprit);
    if (!right) problems.push(`expected ${scenario.axis} ${scenario.culprit}, got ${found}`);
    if (scenario.rule && first?.rule !== scenario.rule)
      problems.push(`expected the rule ${scenario.rule}, got ${found}`);
    const field = first?.culprit?.field ?? "";
    if (scenario.field && !new RegExp(scenario.field).test(field))
      problems.push(`expected the field ${scenario.field}, got ${field || "none"}`);
  }
  const asksWhoAnswered = scenario.answeredBy && expectation !== "any" && args.includes("--status");
  if (asksWhoAnswered && report.answeredBy !== scenario.answeredBy) {
    problems.push(`expected answeredBy ${scenario.answeredBy}, got ${report.answeredBy ?? "none"}`);
  }
  return problems;
}

/** All that a reader could get out of a recording: its blobs are gzip, and hold protobuf frames in base64. */
function unpack(recording: string): string {
  const blobs = Object.values<string>(JSON.parse(recording).blobs).map((blob) =>
    gunzipSync(Buffer.from(blob, "base64")).toString(),
  );
  const frames = blobs
    .flatMap((blob) => blob.match(/[A-Za-z0-9+/]{8,}/g) ?? [])
    .map((encoded) => Buffer.from(encoded, "base64").toString("latin1"));
  return [recording, ...blobs, ...frames].join("\n");
}

/** Recordings are shared and committed, so they may hold neither a secret nor one of `localPaths`. */
export function leakProblems(result: Result, recording: string | undefined, localPaths: string[]): string[] {
  const problems = `${result.stdout}${result.stderr}`.includes(SECRET) ? [`the output holds ${SECRET}`] : [];
  if (recording === undefined) return [...problems, "--save wrote no recording"];
  const content = unpack(recording);
  const leaked = [SECRET, ...localPaths].filter((text) => content.includes(text));
  return [...problems, ...leaked.map((text) => `the recording holds ${text}`)];
}
