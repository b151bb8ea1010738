import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";
import { compareText, isRecord } from "../support/collections.js";
import { UsageError } from "../support/errors.js";
import { GAP_KINDS, type Gap, type Observation, observed } from "./observation.js";

const FORMAT = "meshdx-recording";
const VERSION = 1;
export const MOST_RECORDING_BYTES = 128 * 1024 * 1024;

export interface Entry {
  /** From the start of the recording to this answer. */
  elapsedMs: number;
  read(): Observation<unknown>;
}

/** Everything that a command saw. All that follows collection is a pure function of it. */
export interface Recording<Q> {
  /** The command that asked, such as "diagnose". It says how to read `question`. */
  command: string;
  question: Q;
  capturedAt: string;
  /** The kubeconfig context that was asked. */
  context: string;
  entries: Map<string, Entry>;
}

type StoredEntry = { elapsedMs: number } & ({ blob: string } | Omit<Gap, "ok">);

const hashOf = (blob: string): string => createHash("sha256").update(blob).digest("hex").slice(0, 16);

export function serializeRecording({ entries, ...header }: Recording<unknown>): string {
  const blobs: Record<string, string> = {};
  const store = ({ elapsedMs, read }: Entry): StoredEntry => {
    const observation = read();
    if (!observation.ok) {
      const { ok: _, ...details } = observation;
      return { elapsedMs, ...details };
    }
    const blob = gzipSync(JSON.stringify(observation.value), { level: 9 }).toString("base64");
    blobs[hashOf(blob)] = blob;
    return { elapsedMs, blob: hashOf(blob) };
  };
  const sorted = [...entries].sort(([a], [b]) => compareText(a, b));
  const observations = Object.fromEntries(sorted.map(([key, entry]) => [key, store(entry)]));
  return `${JSON.stringify({ format: FORMAT, version: VERSION, ...header, observationCount: entries.size, observations, blobs }, null, 1)}\n`;
}

export function damagedRecording(name: string, why: string): UsageError {
  return new UsageError(
    `${name} is not a usable recording: ${why}.`,
    "Use a file that --save wrote, whole and unedited. A report from -o json is not a recording.",
  );
}

function parseEntry(stored: unknown, blobs: Record<string, unknown>): Entry | undefined {
  if (!isRecord(stored) || typeof stored.elapsedMs !== "number") return undefined;
  const { elapsedMs, blob: hash, detail, help, peer } = stored;
  if (typeof hash === "string") {
    const blob = blobs[hash];
    if (typeof blob !== "string" || hashOf(blob) !== hash) return undefined;
    const inflate = (): Buffer => gunzipSync(Buffer.from(blob, "base64"), { maxOutputLength: MOST_RECORDING_BYTES });
    return { elapsedMs, read: () => observed<unknown>(JSON.parse(inflate().toString())) };
  }
  const kind = GAP_KINDS.find((known) => known === stored.gap);
  if (!kind || typeof detail !== "string") return undefined;
  const gap: Gap = { ok: false, gap: kind, detail };
  if (typeof help === "string") gap.help = help;
  if (peer === "refused" || peer === "mute") gap.peer = peer;
  return { elapsedMs, read: () => gap };
}

/** Checks the envelope and every blob's hash. The command that owns `question` checks that. */
export function parseRecording(text: string, name: string): Recording<unknown> {
  let file: unknown;
  try {
    file = JSON.parse(text);
  } catch {
    throw damagedRecording(name, text.trim() === "" ? "it is empty" : "it is not complete JSON in UTF-8");
  }
  if (!isRecord(file) || file.format !== FORMAT) throw damagedRecording(name, `it lacks "format": "${FORMAT}"`);
  if (typeof file.version === "number" && file.version > VERSION) {
    throw new UsageError(
      `${name} has recording format ${file.version}, and this meshdx reads up to ${VERSION}.`,
      "Upgrade meshdx.",
    );
  }
  const { command, question, capturedAt, context, observations, blobs } = file;
  if (file.version !== VERSION) throw damagedRecording(name, "its version is not a known number");
  if (typeof command !== "string" || typeof context !== "string" || !isRecord(question)) {
    throw damagedRecording(name, "it does not say what was asked");
  }
  if (typeof capturedAt !== "string" || !/^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(capturedAt) || !Date.parse(capturedAt)) {
    throw damagedRecording(name, "capturedAt is not a UTC time such as 2026-01-31T12:00:00Z");
  }
  if (!isRecord(observations) || !isRecord(blobs)) throw damagedRecording(name, "it holds no observations");
  // A lost observation would read as one that was never asked for, which is "not checked" and lets a verdict be healthy.
  if (Object.keys(observations).length !== file.observationCount)
    throw damagedRecording(name, "observations were removed from it or added");
  const entries = new Map<string, Entry>();
  for (const [key, stored] of Object.entries(observations)) {
    const entry = parseEntry(stored, blobs);
    if (!entry) throw damagedRecording(name, `the observation "${key}" is damaged`);
    entries.set(key, entry);
  }
  return { command, question, capturedAt, context, entries };
}
