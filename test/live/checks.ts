import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { sweepProblems } from "./check-expectations.js";
import { meshdx, project } from "./diagnoses.js";
import { leakProblems, parseReport } from "./judge.js";
import type { Call, Kubeconfigs } from "./lab.js";
import { type Result, run } from "./run.js";
import type { Scenario } from "./scenarios.js";

const CHECK_TIMEOUT_MS = 10 * 60_000;

export interface Check {
  result: Result;
  report;
  recording?: string;
  problems: string[];
}

/** Runs `check`, and holds it to what every run owes: a report, no leak, and a recording that replays to the same. */
export async function check(args: string[], kubeconfig: string): Promise<Check> {
  const scratch = mkdtempSync(join(tmpdir(), "meshdx-live-"));
  const file = join(scratch, "check.json");
  const result = await run(
    process.execPath,
    [meshdx, "check", ...args, "-o", "json", "--save", file],
    CHECK_TIMEOUT_MS,
    { KUBECONFIG: kubeconfig },
  );
  const replay = await run(process.execPath, [meshdx, "replay", file, "-o", "json"], CHECK_TIMEOUT_MS);
  const recording = existsSync(file) ? readFileSync(file, "utf8") : undefined;
  rmSync(scratch, { recursive: true });
  const report = parseReport(result.stdout);
  if (!report) throw new Error(`check gave no report, and exit code ${result.exitCode}: ${result.stderr}`);
  const [live, replayed] = [result, replay].map(({ stdout, exitCode }) => ({
    ...parseReport(stdout),
    source: 0,
    exitCode,
  }));
  const problems = [
    ...leakProblems(result, recording, [project, scratch, dirname(kubeconfig)]),
    ...(isDeepStrictEqual(live, replayed) ? [] : ["its recording replays to another report"]),
  ];
  return { result, report, recording, problems };
}

/** Checks the scenario's namespace, and its caller's where that is another. */
export async function checkScenario(
  scenario: Scenario,
  call: Call,
  { operator }: Kubeconfigs,
): Promise<{ checks: Check[]; problems: string[] }> {
  const checks: Check[] = [];
  for (const namespace of new Set([`${scenario.mesh}-${scenario.name}`, call.namespace]))
    checks.push(await check(["-n", namespace], operator));
  const problems = checks.flatMap((each) => each.problems);
  if (problems.length === 0) recordChecks(scenario, checks);
  return {
    checks,
    problems: [
      ...problems,
      ...sweepProblems(
        scenario,
        checks.map(({ report }) => report),
      ),
    ],
  };
}

/** A sweep's recording is large, so one is written only where its file exists, or into MESHDX_KEEP. */
function recordChecks({ mesh, name }: Scenario, checks: Check[]): void {
  for (const [index, { recording = "" }] of checks.entries()) {
    const file = `${mesh}.${name}${index > 0 ? ".caller" : ""}.json`;
    const kept = join(project, "test/recordings/check", file);
    if (process.env.MESHDX_RECORD === "1" && existsSync(kept)) writeFileSync(kept, recording);
    if (process.env.MESHDX_KEEP) writeFileSync(join(process.env.MESHDX_KEEP, file), recording);
  }
}
