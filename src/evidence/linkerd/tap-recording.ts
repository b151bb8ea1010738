import { observed } from "../observation.js";
import type { Entry, Recording } from "../recording.js";
import { isTapCapture, type TapCapture } from "./tap-api.js";

// A tap's recording holds three things: the cluster before the stream, the stream, and the cluster after it.

const STREAM_KEY = "tap stream";
const AFTER = "after ";

export function joinTapRecording<Q>(
  before: Recording<Q>,
  openedAt: number,
  capture: TapCapture,
  after: Recording<Q>,
): Recording<Q> {
  const stream: Entry = { elapsedMs: openedAt - Date.parse(before.capturedAt), read: () => observed(capture) };
  const later = [...after.entries].map(([key, entry]) => [AFTER + key, entry] as const);
  return { ...before, entries: new Map([...before.entries, [STREAM_KEY, stream], ...later]) };
}

/** Undefined when the stream is missing or damaged. */
export function splitTapRecording(
  recording: Recording<unknown>,
): { openedAt: number; capture: TapCapture; after: Recording<unknown> } | undefined {
  const stream = recording.entries.get(STREAM_KEY);
  let kept: ReturnType<Entry["read"]> | undefined;
  try {
    kept = stream?.read();
  } catch {
    return undefined;
  }
  if (!stream || !kept?.ok || !isTapCapture(kept.value)) return undefined;
  const later = [...recording.entries].flatMap(([key, entry]) =>
    key.startsWith(AFTER) ? [[key.slice(AFTER.length), entry] as const] : [],
  );
  return {
    openedAt: Date.parse(recording.capturedAt) + stream.elapsedMs,
    capture: kept.value,
    after: { ...recording, entries: new Map(later) },
  };
}
