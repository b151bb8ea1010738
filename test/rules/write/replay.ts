import { readdirSync, readFileSync } from "node:fs";
import { runAll } from "../../../src/diagnosis/examination.js";
import { STRICT } from "../../../src/diagnosis/leniency.js";
import { toReport } from "../../../src/diagnosis/verdict.js";
import { Evidence } from "../../../src/evidence/evidence.js";
import { parseRecording } from "../../../src/evidence/recording.js";
import { VALIDATOR_RULES, WRITE_RULES } from "../../../src/rules/index.js";
import { DAY_MS } from "../../../src/support/duration.js";

const FOLDER = new URL("../../recordings/write/", import.meta.url);
const read = (file: string) => readFileSync(new URL(file, FOLDER), "utf8");

export const RECORDED = readdirSync(FOLDER)
  .filter((file) => !file.endsWith(".case.json"))
  .map((file) => {
    const [scenario, user] = file.split(".");
    const wanted = JSON.parse(read(`${scenario}.case.json`));
    return { name: `${scenario}.${user}`, wanted, expectation: wanted.expectations[user] };
  });

const loaded = new Map();
function load(name: string) {
  if (!loaded.has(name)) {
    const { entries, ...recording } = parseRecording(read(`${name}.json`), name);
    loaded.set(name, { ...recording, answers: new Map([...entries].map(([key, entry]) => [key, entry.read()])) });
  }
  return loaded.get(name);
}

interface Variation {
  /** Gives another observation for a query's key and sample. A sample that was not taken starts as the first. */
  answer?(key: string, sample: number, recorded): unknown;
  change?(change): void;
  /** Asks `check`'s question of the recorded cluster. */
  check?: boolean;
  daysLater?: number;
  /** What rules of other axes found. */
  beside?: unknown[];
}

/** The write axis of a real recording, as it is or with one thing changed. */
export function replay(name: string, { answer, change, check, daysLater = 0, beside = [] }: Variation = {}) {
  const { question, context, answers, capturedAt: recordedAt } = load(name);
  const capturedAt = new Date(Date.parse(recordedAt) + daysLater * DAY_MS).toISOString();
  const keys = new Set<string>();
  const entries = {
    get(sampleKey: string) {
      keys.add(sampleKey);
      const [key, sample = 0] = sampleKey.split(" #");
      const recorded = answers.get(sampleKey) ?? (answer && answers.get(key));
      const observation = answer?.(key, Number(sample), structuredClone(recorded)) ?? recorded;
      return observation && { elapsedMs: 0, read: () => observation };
    },
  };
  const asked = structuredClone(question);
  change?.(asked);
  const evidence = new Evidence({ capturedAt, entries });
  const namespaces = [asked.manifests[0].namespace];
  const runs = check ? runAll(VALIDATOR_RULES, { namespaces }, evidence) : runAll(WRITE_RULES, asked, evidence);
  const examination = {
    subject: name,
    asked: { namesCall: false },
    runs: [...runs, ...beside],
    paths: [],
    notes: [],
    checked: true,
    skipped: {},
  };
  const report = toReport(examination, { type: "recording", capturedAt, context }, STRICT);
  return { report, keys: [...keys], answers };
}

const lineOf = ({ severity, rule, explains }) =>
  `${severity} ${rule.replace("kube/", "")}${explains.length > 0 ? ` > ${explains.map(lineOf).join(", ")}` : ""}`;

/** The findings with their symptoms, then the unknowns. */
export const outline = ({ findings, unknowns }) => [
  ...findings.map(lineOf),
  ...unknowns.map(({ what }) => `unknown ${what.split(" ")[0]}`),
];
