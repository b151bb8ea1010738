import { expect, test } from "vitest";
import { RULES } from "../../src/rules/index.js";
import { expectFailure, run } from "../support/local-cluster-run.js";

test("explain lists every rule", async () => {
  const { stdout, exitCode } = await run(["explain"]);
  expect(stdout.match(/^\w+\/\S+/gm)).toEqual(RULES.map(({ id }) => id));
  expect(exitCode).toBe(0);
});

test("explain prints a rule's page, with or without the mesh's prefix", async () => {
  const [text, json] = await Promise.all([
    run(["explain", "linkerd/override-target-missing"]),
    run(["explain", "override-target-missing", "-o", "json"]),
  ]);
  const { rule, axis, cause, fix } = JSON.parse(json.stdout);
  expect({ rule, axis }).toEqual({ rule: "linkerd/override-target-missing", axis: "behavior" });
  expect(text.stdout).toContain(`\n\n${cause}\n\nFix: ${fix}\n`);
  expect([text.exitCode, json.exitCode]).toEqual([0, 0]);
});

test("explain offers the nearest rule", async () => {
  const outcome = await run(["explain", "linkerd/override-target-mising"]);
  expectFailure(outcome, 2, /There is no rule/, /closest name is override-target-missing.*meshdx explain/);
});
