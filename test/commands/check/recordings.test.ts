import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { STRICT } from "../../../src/diagnosis/leniency.js";
import { examineSweep } from "../../../src/diagnosis/sweep/examine.js";
import { toReport } from "../../../src/diagnosis/verdict.js";
import { Evidence } from "../../../src/evidence/evidence.js";
import { gap } from "../../../src/evidence/observation.js";
import { parseRecording } from "../../../src/evidence/recording.js";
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

/** Every pod is lost at first, which makes for a second look, and by then the time is up. */
test.each(readdirSync(recorded("check")))("%s, cut short at any point, gives a report and no pass", (file) => {
  const { question, capturedAt, entries } = parseRecording(readFileSync(recorded(`check/${file}`), "utf8"), file);
  for (const answered of [0, 10, 20, 30, 45, 60, Infinity]) {
    const asked = new Set<string>();
    const get = (key: string) => {
      asked.add(key);
      const isLate = [...asked].indexOf(key) >= answered || key.includes(" #");
      const lost = isLate ? gap("timeout", "too late") : /:\d+/.test(key) && gap("unreachable", "refused");
      return lost ? { elapsedMs: 0, read: () => lost } : entries.get(key);
    };
    const examination = examineSweep(question, new Evidence({ capturedAt, entries: { get } }));
    const { verdict, unknowns } = toReport(examination, { type: "recording", capturedAt, context: "" }, STRICT);
    expect([verdict === "healthy", unknowns.filter(({ what }) => what.startsWith("bug"))]).toEqual([false, []]);
  }
});
