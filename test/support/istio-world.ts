import { readFileSync } from "node:fs";
import { examine } from "../../src/diagnosis/diagnose.js";
import { STRICT } from "../../src/diagnosis/leniency.js";
import { toReport } from "../../src/diagnosis/verdict.js";
import { Evidence } from "../../src/evidence/evidence.js";
import { gap, observed } from "../../src/evidence/observation.js";
import { parseRecording } from "../../src/evidence/recording.js";

// An Istio mesh for rule tests: a real recording, as it is or with some answers changed in memory. A changed one is
// constructed, and shows only that a rule agrees with our reading of Istio.

class World {
  recording = "healthy.operator";
  changes = [];
  asks = [];
  comparesViews = false;
  laterByMs = 0;
}

export const recorded = (name: string) => (world) => {
  world.recording = name.includes(".") ? name : `${name}.operator`;
};

/** `change` edits the stored value in place, or returns another. With `fromSample` it applies to second looks only. */
export const edit =
  (key: RegExp, change, fromSample = 0) =>
  (world) =>
    world.changes.push({
      key,
      fromSample,
      apply: (answer) => (answer.ok ? observed(change(answer.value) ?? answer.value) : answer),
    });

export const lose =
  (key: RegExp, kind = "timeout") =>
  (world) =>
    world.changes.push({ key, fromSample: 0, apply: () => gap(kind, "by the test") });

/** Judges the recording as if it had been made this much later. */
export const after = (ms: number) => (world) => {
  world.laterByMs = ms;
};

export const ask = (change) => (world) => world.asks.push(change);

export const saw = (status: number | string) =>
  ask((question) => {
    question.status =
      typeof status === "number"
        ? { type: "http", code: status }
        : /^[A-Z]+$/.test(status)
          ? { type: "envoy-flag", flag: status }
          : { type: status };
  });

/** Adds an object to the lists of its kind, in the caller's namespace unless `metadata` says otherwise. */
export const declare =
  (kind: string, name: string, spec, metadata = {}) =>
  (world) => {
    const plural = `${kind.toLowerCase().replace(/(?<![aeiou])y$/, "ie")}s`;
    const apiVersion = `${/Auth/.test(kind) ? "security" : "networking"}.istio.io/v1`;
    const add = (answer, { namespace }) => {
      const object = {
        apiVersion,
        kind,
        spec,
        metadata: {
          name,
          namespace,
          creationTimestamp: "2030-01-01T00:00:00Z",
          labels: {},
          annotations: {},
          ...metadata,
        },
      };
      return answer.ok ? observed([...answer.value, object]) : answer;
    };
    world.changes.push({ key: new RegExp(`^list ${plural}\\.\\w+\\.istio\\.io `), fromSample: 0, apply: add });
  };

export function istioWorld(...steps) {
  const world = new World();
  for (const step of steps) step(world);
  const file = new URL(`../recordings/istio/${world.recording}.json`, import.meta.url);
  const { entries, question, ...recording } = parseRecording(readFileSync(file, "utf8"), world.recording);
  const capturedAt = new Date(Date.parse(recording.capturedAt) + world.laterByMs).toISOString();
  for (const change of world.asks) change(question);
  const get = (sampled: string) => {
    const [key, sample = "0"] = sampled.split(" #");
    // What was not sampled again has stayed as it was, and a kind that was never listed has no objects.
    const stored =
      (entries.get(sampled) ?? entries.get(key))?.read() ??
      (key.startsWith("list ") ? observed([]) : key.startsWith("get ") ? observed(null) : undefined);
    const changes = world.changes.filter((change) => change.key.test(key) && Number(sample) >= change.fromSample);
    const answer = stored && changes.reduce((value, { apply }) => apply(value, question), stored);
    return answer && { elapsedMs: Number(sample) * 1000, read: () => answer };
  };
  const isLopsided = world.changes.length > 0 && !world.comparesViews;
  return { question, capturedAt, isLopsided, evidence: new Evidence({ capturedAt, entries: { get } }) };
}

/** These set one view against another, so a change that a test makes to one view alone would raise them. */
const COMPARING = /^istio\/(proxy-stale|endpoints-stale|replica-stale|replicas-disagree)$/;

/** For a test that means the views to part. */
export const comparingViews = (world) => {
  world.comparesViews = true;
};

export function examineIstioWorld(...steps) {
  const { question, capturedAt, isLopsided, evidence } = istioWorld(...steps);
  const whole = examine(question, evidence);
  const runs = whole.runs.filter(
    ({ rule, outcome }) => !(isLopsided && COMPARING.test(rule.id) && "drafts" in outcome),
  );
  const examination = { ...whole, runs };
  return { examination, report: toReport(examination, { type: "recording", capturedAt, context: "world" }, STRICT) };
}
