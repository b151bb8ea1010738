import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { examine } from "../src/diagnosis/diagnose.js";
import { STRICT } from "../src/diagnosis/leniency.js";
import { toReport } from "../src/diagnosis/verdict.js";
import { Evidence } from "../src/evidence/evidence.js";
import { gap } from "../src/evidence/observation.js";
import { parseRecording } from "../src/evidence/recording.js";
import { EXIT } from "../src/support/errors.js";
import { verdictProblems } from "./live/judge.js";

const DIRECTORY = new URL("recordings/", import.meta.url);
const read = (file: string) => readFileSync(new URL(file, DIRECTORY), "utf8");
const fitsSchema = new Ajv({ validateFormats: false }).compile(JSON.parse(read("../../schema/report.schema.json")));

const RUNS = ["linkerd/", "istio/"]
  .flatMap((mesh) => readdirSync(new URL(mesh, DIRECTORY)).map((file) => mesh + file))
  .filter((file) => file.endsWith(".case.json"))
  .flatMap((file) => {
    const scenario = JSON.parse(read(file));
    return Object.entries(scenario.variants).map(([variant, { args, expect: expectation }], turn) => ({
      turn,
      args,
      name: file.replace("case.json", variant),
      scenario,
      expectation,
    }));
  })
  .filter(({ name }) => existsSync(new URL(`${name}.json`, DIRECTORY)));

/** Observations that a healthy verdict may do without. */
const CORROBORATION = [
  // Each pod's own copy of the anchors stands in.
  /^get configmaps \S+\/linkerd-identity-trust-roots$/,
  // Where no such workload is named, these only word a pod's owner.
  /^list (deployments|statefulsets|daemonsets)\.apps /,
  // An Envoy that is connected and holds what istiod serves has rejected nothing, whatever a log or istiod would say.
  /^log \S+ rejections$|^istiod-(sync|connections) /,
  // What the Envoys hold shows the mesh's settings.
  /^get configmaps istio-system\/istio\b/,
  // It only looks for a slip in a name.
  /^list services \* metadata\.name=/,
];
/** The same, in one recording each. */
const UNNEEDED = {
  // With no debug port there is no cache to compare these with. The namespaces' own lists are still read.
  "istio/healthy-debug-port-off.operator": /^list (authorizationpolicies|envoyfilters)\.\S+ \*$/,
  // The gateway holds a route for the call, and these only name it.
  "istio/healthy-gateway-api.operator": /^list (http|grpc)routes\./,
  // Of a pod that is being replaced.
  "istio/healthy-rolling-restart.operator": /^envoy-stats \S+\/web-/,
};
const GAPS = ["timeout", "unreachable", "undecodable"] as const;

function load(name: string) {
  const recording = parseRecording(read(`${name}.json`), name);
  // Unpacked once, since the gap tests replay each recording many times.
  for (const [key, entry] of recording.entries) {
    const observation = entry.read();
    recording.entries.set(key, { ...entry, read: () => observation });
  }
  return recording;
}

/** The report, and the keys that it read. The rest of a recording was only prefetched. */
function replay(recording) {
  const keys = new Set<string>();
  const entries = {
    get(key: string) {
      keys.add(key);
      return recording.entries.get(key);
    },
  };
  const { question, capturedAt, context } = recording;
  const examination = examine(question, new Evidence({ capturedAt, entries }));
  return { report: toReport(examination, { type: "recording", capturedAt, context }, STRICT), keys: [...keys] };
}

test("there are recordings of healthy and of failing calls", () => {
  expect(RUNS.map(({ expectation }) => expectation)).toEqual(expect.arrayContaining(["healthy", "error"]));
});

describe.each(RUNS)("$name", ({ name, scenario, expectation, args, turn }) => {
  test(`is judged as expected (${expectation}), in a report that fits the schema`, () => {
    const { report } = replay(load(name));
    const stdout = JSON.stringify(report);
    expect(
      verdictProblems(scenario, expectation, { stdout, stderr: "", exitCode: EXIT[report.verdict] }, args),
    ).toEqual([]);
    expect(report.unknowns.filter(({ what }) => what.startsWith("bug"))).toEqual([]);
    expect(fitsSchema(JSON.parse(stdout)) ? [] : fitsSchema.errors).toEqual([]);
  });

  test("holds all that the rules read", () => {
    const recording = load(name);
    expect(replay(recording).keys.filter((key) => !recording.entries.has(key))).toEqual([]);
  });

  if (expectation !== "healthy") return;

  test("gives no finding, and is not healthy, with any one observation lost", { timeout: 60_000 }, () => {
    const recording = load(name);
    const answered = replay(recording).keys.filter((key) => recording.entries.get(key)?.read().ok);
    const problems = answered.toSorted().flatMap((key, index) => {
      // One kind of gap for each key keeps this quick. The kinds rotate, so every sort of query meets all three.
      const kind = GAPS[(index + turn) % GAPS.length];
      const lost = { elapsedMs: 0, read: () => gap(kind, "lost") };
      const { report } = replay({ ...recording, entries: new Map(recording.entries).set(key, lost) });
      const mayPass = [...CORROBORATION, UNNEEDED[name]].some((pattern) => pattern?.test(key));
      return [
        ...report.findings.map(({ rule }) => rule),
        ...report.unknowns.map(({ what }) => what).filter((what) => what.startsWith("bug")),
        ...(report.verdict === "healthy" && !mayPass ? ["healthy"] : []),
      ].map((problem) => `${problem}: ${kind} on ${key}`);
    });
    expect(problems).toEqual([]);
  });
});
