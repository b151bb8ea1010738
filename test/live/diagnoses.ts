import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { leakProblems, verdictProblems } from "./judge.js";
import { type Call, type Kubeconfigs, send } from "./lab.js";
import { type Result, run } from "./run.js";
import type { Scenario, Variant } from "./scenarios.js";

const DIAGNOSE_TIMEOUT_MS = 60_000;
const STATUS_ATTEMPTS = 10;

export const project = fileURLToPath(new URL("../..", import.meta.url));
export const meshdx = process.env.MESHDX_BIN || join(project, "bin/meshdx.js");
const patience = process.env.MESHDX_TIMEOUT ? ["--timeout", process.env.MESHDX_TIMEOUT] : [];

export interface Run {
  variant: Variant;
  args: string[];
  result: Result;
  recording?: string;
  wrong: string[];
  leaks: string[];
}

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

async function diagnose(scenario: Scenario, variant: Variant, args: string[], kubeconfig: string): Promise<Run> {
  const scratch = mkdtempSync(join(tmpdir(), "meshdx-live-"));
  const file = join(scratch, `${scenario.name}.${variant}.json`);
  const result = await run(
    process.execPath,
    [meshdx, ...args, ...patience, "-o", "json", "--save", file],
    DIAGNOSE_TIMEOUT_MS,
    {
      KUBECONFIG: kubeconfig,
    },
  );
  const recording = existsSync(file) ? readFileSync(file, "utf8") : undefined;
  rmSync(scratch, { recursive: true });
  const wrong = verdictProblems(scenario, scenario.expect[variant], result, args);
  const leaks = leakProblems(result, recording, [project, scratch, dirname(kubeconfig)]);
  return { variant, args, result, recording, wrong, leaks };
}

export async function diagnoseVariants(scenario: Scenario, call: Call, kubeconfigs: Kubeconfigs): Promise<Run[]> {
  const operator = await diagnose(scenario, "operator", callArgs(call), kubeconfigs.operator);
  const withStatus = [...callArgs(call), ...(await statusArgs(scenario, call))];
  return [
    operator,
    await diagnose(scenario, "status", withStatus, kubeconfigs.operator),
    await diagnose(scenario, "tenant", withStatus, kubeconfigs.tenant),
  ];
}

/** A wrong verdict is recorded too: the evidence is sound, and replaying it is the quickest way to mend a rule. */
export function record({ mesh, name, axis, culprit, rule, field, answeredBy, expect }: Scenario, runs: Run[]): void {
  if (runs.some(({ leaks }) => leaks.length > 0)) return;
  const recordings = join(project, "test/recordings", mesh);
  mkdirSync(recordings, { recursive: true });
  for (const { variant, recording = "" } of runs) {
    const file = join(recordings, `${name}.${variant}.json`);
    // Envoys' dumps make a recording large, so Istio's other variants are kept only where a test uses them.
    if (mesh === "linkerd" || variant === "operator" || existsSync(file)) writeFileSync(file, recording);
  }
  const variants = Object.fromEntries(runs.map(({ variant, args }) => [variant, { args, expect: expect[variant] }]));
  const expected = { axis, culprit, rule, field, answeredBy, variants };
  writeFileSync(join(recordings, `${name}.case.json`), `${JSON.stringify(expected, null, 2)}\n`);
}
