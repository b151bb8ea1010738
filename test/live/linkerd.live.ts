import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import Table from "cli-table3";
import { afterAll, expect, test } from "vitest";
import { leakProblems, parseReport, verdictProblems } from "./judge.js";
import { type Call, cause, clear, connect, send } from "./lab.js";
import { type Result, run } from "./run.js";
import { findScenarios, type Scenario, VARIANTS, type Variant } from "./scenarios.js";

const DIAGNOSE_TIMEOUT_MS = 60_000;
const STATUS_ATTEMPTS = 10;

const project = fileURLToPath(new URL("../..", import.meta.url));
const meshdx = process.env.MESHDX_BIN || join(project, "bin/meshdx.js");
const recordings = join(project, "test/recordings/linkerd");

const kubeconfigs = await connect();
const scenarios = await findScenarios("linkerd");
const scratch = mkdtempSync(join(tmpdir(), "meshdx-live-"));
const localPaths = [project, scratch, dirname(kubeconfigs.operator)];

interface Run {
  variant: Variant;
  args: string[];
  result: Result;
  recording?: string;
  wrong: string[];
  leaks: string[];
}
const runsByScenario = new Map<Scenario, Run[]>();

/** A literal status is already proven, and another call could disturb the state under test. A regex needs a real call. */
async function realOutcome(scenario: Scenario, { status }: Call): Promise<string> {
  if (/^\w+$/.test(status)) return status;
  for (let attempt = 0; attempt < STATUS_ATTEMPTS; attempt++) {
    const outcome = await send(scenario.file);
    if (new RegExp(`^(?:${status})$`).test(outcome)) return outcome;
  }
  throw new Error(`The call no longer gives ${status}.`);
}

async function statusArgs(scenario: Scenario, call: Call): Promise<string[]> {
  const outcome = scenario.seen ?? (await realOutcome(scenario, call));
  if (outcome === "open") return [];
  return ["--status", outcome === "000" ? "reset" : outcome];
}

function callArgs({ url, from, namespace, method, headers }: Call): string[] {
  return [
    ...["diagnose", url, "--from", from, "-n", namespace],
    ...(url.startsWith("http") ? ["-X", method] : []),
    ...headers.flatMap((header) => ["-H", header]),
  ];
}

async function diagnose(scenario: Scenario, variant: Variant, args: string[]): Promise<Run> {
  const file = join(scratch, `${scenario.name}.${variant}.json`);
  const result = await run(process.execPath, [meshdx, ...args, "-o", "json", "--save", file], DIAGNOSE_TIMEOUT_MS, {
    KUBECONFIG: variant === "tenant" ? kubeconfigs.tenant : kubeconfigs.operator,
  });
  const recording = existsSync(file) ? readFileSync(file, "utf8") : undefined;
  const wrong = verdictProblems(scenario, scenario.expect[variant], result);
  return { variant, args, result, recording, wrong, leaks: leakProblems(result, recording, localPaths) };
}

async function runVariants(scenario: Scenario): Promise<Run[]> {
  // An interrupted run leaves its incident behind.
  await clear(scenario.file);
  try {
    const call = await cause(scenario.file);
    const operator = await diagnose(scenario, "operator", callArgs(call));
    const withStatus = [...callArgs(call), ...(await statusArgs(scenario, call))];
    return [operator, await diagnose(scenario, "status", withStatus), await diagnose(scenario, "tenant", withStatus)];
  } finally {
    await clear(scenario.file);
  }
}

/** A wrong verdict is recorded too: the evidence is sound, and replaying it is the quickest way to mend a rule. */
function record({ name, axis, culprit, expect }: Scenario, runs: Run[]): void {
  if (runs.some(({ leaks }) => leaks.length > 0)) return;
  mkdirSync(recordings, { recursive: true });
  for (const { variant, recording = "" } of runs) writeFileSync(join(recordings, `${name}.${variant}.json`), recording);
  const variants = Object.fromEntries(runs.map(({ variant, args }) => [variant, { args, expect: expect[variant] }]));
  writeFileSync(join(recordings, `${name}.case.json`), `${JSON.stringify({ axis, culprit, variants }, null, 2)}\n`);
}

const problemsOf = ({ variant, wrong, leaks }: Run): string[] =>
  [...wrong, ...leaks].map((problem) => `${variant}: ${problem}`);

async function check(scenario: Scenario): Promise<void> {
  const runs = await runVariants(scenario);
  runsByScenario.set(scenario, runs);
  if (process.env.MESHDX_RECORD === "1") record(scenario, runs);
  const problems = runs.flatMap(problemsOf);
  if (problems.length > 0) expect.fail(problems.join("\n"));
}

function summaryRow(scenario: Scenario): string[] {
  const runs = runsByScenario.get(scenario);
  if (!runs) return [scenario.name, "DID NOT FINISH", "", ...VARIANTS.map(() => "")];
  const failed = runs.filter((each) => problemsOf(each).length > 0).map(({ variant }) => variant);
  const rules = new Set(runs.flatMap(({ result }) => parseReport(result.stdout)?.findings[0]?.rule ?? []));
  return [
    scenario.name,
    failed.length > 0 ? `FAIL ${failed.join(", ")}` : "pass",
    [...rules].join(", ") || "-",
    ...runs.map(({ result }) => String(result.elapsedMs)),
  ];
}

// Vitest finishes a group of concurrent tests before it starts the next plain one.
for (const scenario of scenarios) if (!scenario.clusterWide) test.concurrent(scenario.name, () => check(scenario));
for (const scenario of scenarios) if (scenario.clusterWide) test(scenario.name, () => check(scenario));

afterAll(() => {
  rmSync(scratch, { recursive: true, force: true });
  const table = new Table({
    head: ["scenario", "result", "first finding", ...VARIANTS.map((variant) => `${variant} ms`)],
    colAligns: ["left", "left", "left", "right", "right", "right"],
    style: { head: [], border: [], compact: true },
  });
  table.push(...scenarios.map(summaryRow));
  process.stdout.write(`\n${table.toString()}\n`);
});
