import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { labHome, type Mesh, readVariables } from "./lab.js";

export const VARIANTS = ["operator", "status", "tenant"] as const;
export type Variant = (typeof VARIANTS)[number];

const EXPECTATIONS = ["error", "named", "healthy", "any"] as const;
export type Expectation = (typeof EXPECTATIONS)[number];

export interface Scenario {
  mesh: Mesh;
  name: string;
  file: string;
  axis?: string;
  culprit?: string;
  /** The id of the first finding's rule. */
  rule?: string;
  /** A regex that is found in the field of the first finding's culprit. */
  field?: string;
  /** The report's `answeredBy`, in the variants that pass --status. */
  answeredBy?: string;
  /** What to pass as --status, where the lab's own word for the outcome is not what a user would say. */
  seen?: string;
  /** An object, as arguments to `kubectl get`, without which the incident cannot be caused. */
  needs?: string;
  /** It breaks something that every other scenario depends on. */
  clusterWide: boolean;
  expect: Record<Variant, Expectation>;
}

const VARIABLES = [
  "axis",
  "culprit",
  "rule",
  "field",
  "answered_by",
  "seen",
  "needs",
  "expect_operator",
  "expect_status",
  "expect_tenant",
] as const;

async function readScenario(mesh: Mesh, file: string): Promise<Scenario> {
  const variables = await readVariables(file, VARIABLES);
  const { axis, culprit, rule, field, answered_by: answeredBy, seen, needs } = variables;
  const clusterWide = /^undo\s*\(\)/m.test(readFileSync(file, "utf8"));

  const expectation = (variant: Variant, fallback: Expectation): Expectation => {
    const stated = variables[`expect_${variant}`] ?? fallback;
    const known = EXPECTATIONS.find((candidate) => candidate === stated);
    if (!known) throw new Error(`${file}: expect_${variant} is "${stated}"; use ${EXPECTATIONS.join(", ")}.`);
    return known;
  };
  const usual = culprit ? "error" : "healthy";
  const status = expectation("status", usual);
  // The culprit of a cluster-wide fault is normally outside the tenant's namespaces, which are all that they can list.
  const isOutOfSight = clusterWide || basename(file) === "rule-in-third-namespace.sh";
  const tenant = expectation("tenant", isOutOfSight && culprit ? "any" : status);
  const expect = { operator: expectation("operator", usual), status, tenant };
  return {
    mesh,
    name: basename(file, ".sh"),
    file,
    axis,
    culprit,
    rule,
    field,
    answeredBy,
    seen,
    needs,
    clusterWide,
    expect,
  };
}

/** The lab's scenarios and the project's that MESHDX_SCENARIO selects, either on the write axis or not on it. */
export function scenarioFiles(mesh: Mesh, isWrite: boolean): string[] {
  const selection = new RegExp(process.env.MESHDX_SCENARIO ?? "");
  return [labHome, fileURLToPath(new URL(".", import.meta.url))]
    .map((home) => join(home, "scenarios", mesh))
    .flatMap((folder) => readdirSync(folder).map((entry) => join(folder, entry)))
    .filter((file) => file.endsWith(".sh") && selection.test(basename(file, ".sh")))
    .filter((file) => /axis=write|\/admission\.sh/.test(readFileSync(file, "utf8")) === isWrite);
}

export async function findScenarios(mesh: Mesh): Promise<Scenario[]> {
  const scenarios = await Promise.all(scenarioFiles(mesh, false).map((file) => readScenario(mesh, file)));
  if (scenarios.length === 0) throw new Error(`MESHDX_SCENARIO selects no ${mesh} scenario.`);
  const twin = scenarios.find(({ name }, index) => scenarios.findIndex((other) => other.name === name) < index);
  if (twin) throw new Error(`Two scenarios are named ${twin.name}, and would share a namespace. Rename ${twin.file}.`);
  return scenarios.sort((a, b) => a.name.localeCompare(b.name));
}
