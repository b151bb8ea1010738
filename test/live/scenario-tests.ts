import { afterAll, expect, type TestContext, test } from "vitest";
import { columns } from "../../src/render/table.js";
import { checkScenario } from "./checks.js";
import { diagnoseVariants, type Run, record } from "./diagnoses.js";
import { parseReport } from "./judge.js";
import { cause, clear, exists, type Kubeconfigs, type Mesh } from "./lab.js";
import { findScenarios, type Scenario, VARIANTS } from "./scenarios.js";

const ONLY = process.env.MESHDX_COMMAND;

const problemsOf = ({ variant, wrong, leaks }: Run): string[] =>
  [...wrong, ...leaks].map((problem) => `${variant}: ${problem}`);

function summaryRow(scenario: Scenario, runs: Run[] | undefined): string[] {
  if (!runs) return [scenario.name, "NO RESULT", "", ...VARIANTS.map(() => "")];
  const failed = runs.filter((each) => problemsOf(each).length > 0).map(({ variant }) => variant);
  const rules = new Set(runs.flatMap(({ result }) => parseReport(result.stdout)?.findings[0]?.rule ?? []));
  return [
    scenario.name,
    failed.length > 0 ? `FAIL ${failed.join(", ")}` : "pass",
    [...rules].join(", ") || "-",
    ...runs.map(({ result }) => String(result.elapsedMs)),
  ];
}

function printSummary(rows: string[][]): void {
  const head = ["scenario", "result", "first finding", ...VARIANTS.map((variant) => `${variant} ms`)];
  process.stdout.write(`\n${columns([head, ...rows]).join("\n")}\n`);
}

/** One test for each of a mesh's scenarios. `beforeClearing` runs after its diagnoses, while the incident still stands. */
export async function testScenarios(
  mesh: Mesh,
  kubeconfigs: Kubeconfigs,
  beforeClearing?: () => Promise<void>,
): Promise<void> {
  const scenarios = await findScenarios(mesh);
  const runsByScenario = new Map<Scenario, Run[]>();

  async function check(scenario: Scenario, { skip }: TestContext): Promise<void> {
    if (scenario.needs && !(await exists(scenario.needs))) skip(`the lab has no ${scenario.needs}`);
    // An interrupted run leaves its incident behind.
    await clear(scenario.file);
    try {
      const call = await cause(scenario.file);
      const runs = ONLY === "check" ? [] : await diagnoseVariants(scenario, call, kubeconfigs);
      const swept = ONLY === "diagnose" ? undefined : await checkScenario(scenario, call, kubeconfigs);
      runsByScenario.set(scenario, runs);
      if (process.env.MESHDX_RECORD === "1" && runs.length > 0) record(scenario, runs);
      await beforeClearing?.();
      const problems = [...runs.flatMap(problemsOf), ...(swept?.problems ?? []).map((problem) => `check: ${problem}`)];
      if (problems.length > 0) expect.fail(problems.join("\n"));
    } finally {
      await clear(scenario.file);
    }
  }

  // Vitest finishes a group of concurrent tests before it starts the next plain one.
  for (const scenario of scenarios)
    if (!scenario.clusterWide) test.concurrent(scenario.name, (context) => check(scenario, context));
  for (const scenario of scenarios)
    if (scenario.clusterWide) test(scenario.name, (context) => check(scenario, context));

  if (ONLY !== "check")
    afterAll(() => printSummary(scenarios.map((scenario) => summaryRow(scenario, runsByScenario.get(scenario)))));
}
