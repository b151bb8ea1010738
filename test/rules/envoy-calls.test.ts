import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { examineRecording, sourceOf } from "../../src/commands/replay.js";
import { STRICT } from "../../src/diagnosis/leniency.js";
import { toReport } from "../../src/diagnosis/verdict.js";
import { gap } from "../../src/evidence/observation.js";
import { parseRecording } from "../../src/evidence/recording.js";
import { ENVOY_CALL_RULES } from "../../src/rules/index.js";

const FOLDER = "test/recordings/envoy";
const NAMES = readdirSync(FOLDER).flatMap((file) => /(.*)\.json$/.exec(file)?.[1] ?? []);

/** Each promised id, with recordings of a real Envoy on which it fires and on which it nearly does. */
const CASES = {
  "call-answered": [
    ["answered", "lua-confirmed"],
    ["answered-ok", "redirect", "lua-ending"],
  ],
  "call-connect-failed": [["connect-failed"], ["application"]],
  "call-denied": [["denied"], ["allowed", "source-ip", "no-source-ip"]],
  "call-fault-injected": [["fault"], ["healthy"]],
  "call-filter-missing": [["filter-missing"], ["lua"]],
  "call-handshake-failed": [["wrong-identity"], ["right-identity"]],
  "call-no-chain": [["no-chain"], ["right-identity"]],
  "call-no-cluster": [["no-cluster", "warming"], ["warming-aside"]],
  "call-no-endpoints": [["no-endpoints"], ["rejected-eds"]],
  "call-no-listener": [["no-listener"], ["mapped-port"]],
  "call-no-route": [
    ["no-route", "no-host", "rejected-first"],
    ["mapped-port", "rejected-rds"],
  ],
  "call-overflow": [["overflow"], ["application"]],
  "call-rate-limited": [["rate-limited"], ["within-limit"]],
  "call-timed-out": [["timed-out"], ["timed-out-once"]],
  "call-unreadable": [["unreadable"], ["healthy"]],
  "held-disconnected": [
    ["disconnected", "never-connected"],
    ["healthy", "mended-cds"],
  ],
  "held-rejected": [
    ["rejected-lds", "rejected-rds", "rejected-cds", "rejected-eds"],
    ["mended-lds", "mended-rds", "mended-cds", "mended-eds"],
  ],
  "held-stale": [["stale"], ["mended-rds"]],
  "held-warming": [["warming", "warming-aside"], ["stale"]],
};

const load = (name) => parseRecording(readFileSync(`${FOLDER}/${name}.json`, "utf8"), name);
const reportOf = (recording) => toReport(examineRecording(recording, ""), sourceOf(recording), STRICT);
const withSymptoms = (findings) => findings.flatMap(({ rule, explains }) => [rule, ...withSymptoms(explains)]);
const fitsSchema = new Ajv().compile(JSON.parse(readFileSync("schema/report.schema.json", "utf8")));

test("the ids are those that were promised", () => {
  expect(ENVOY_CALL_RULES.map(({ id }) => id)).toEqual(Object.keys(CASES).map((id) => `envoy/${id}`));
});

test.each(Object.entries(CASES))("%s fires, and not on its near misses", (id, [fires, misses]) => {
  const firing = [...fires, ...misses].filter((name) =>
    withSymptoms(reportOf(load(name)).findings).includes(`envoy/${id}`),
  );
  expect(firing).toEqual(fires);
});

test.each(NAMES)("%s fits the schema, and is not healthy once an answer is lost", (name) => {
  const recording = load(name);
  expect(fitsSchema(JSON.parse(JSON.stringify(reportOf(recording))))).toBe(true);
  for (const key of [...recording.entries.keys()].filter((each) => !each.includes("#"))) {
    const entries = new Map(recording.entries).set(key, { elapsedMs: 0, read: () => gap("timeout", "lost") });
    const { verdict, unknowns } = reportOf({ ...recording, entries });
    expect(verdict, key).not.toBe("healthy");
    expect(unknowns.filter(({ what }) => what.startsWith("bug"))).toEqual([]);
  }
});

test("a credential that a policy matched is not in the recording", () => {
  const { question, entries } = load("allowed");
  expect(JSON.stringify([question, [...entries.values()].map(({ read }) => read())])).not.toMatch(/admin-|sesame/);
});
