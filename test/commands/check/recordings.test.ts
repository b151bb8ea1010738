import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { sweepProblems } from "../../live/check-expectations.js";
import { reportOf, run } from "../../support/local-cluster-run.js";

const recorded = (path: string) => fileURLToPath(new URL(`../../recordings/${path}`, import.meta.url));

test.each(readdirSync(recorded("check")))("a real sweep, %s, names its culprit and nothing else", async (file) => {
  const [mesh, name] = file.split(".");
  const { culprit } = JSON.parse(readFileSync(recorded(`${mesh}/${name}.case.json`), "utf8"));
  const outcome = await run(["replay", recorded(`check/${file}`), "--fail-on", "warning", "-o", "json"]);
  expect(sweepProblems({ mesh, name, culprit }, [reportOf(outcome)])).toEqual([]);
  expect(outcome.exitCode).toBe(culprit ? 1 : 0);
});
