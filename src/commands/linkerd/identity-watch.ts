import { setTimeout as sleep } from "node:timers/promises";
import type { Report } from "../../diagnosis/report.js";
import { Evidence } from "../../evidence/evidence.js";
import type { IdentityQuestion } from "../../evidence/linkerd/identity-question.js";
import { damagedRecording, type Entry, type Recording } from "../../evidence/recording.js";
import { type IdentityChange, IdentityTimeline } from "../../inspect/identity-timeline.js";
import { identityChangeText } from "../../render/linkerd/identity-text.js";
import { recordingLabel } from "../../render/wording.js";
import { groupBy } from "../../support/collections.js";
import { EXIT, type ExitCode } from "../../support/errors.js";
import type { Cluster } from "../cluster.js";
import { type Host, Interrupted } from "../host.js";
import { sourceOf } from "../replay.js";
import type { ViewFormat } from "./replay.js";
import { streamed } from "./tap-output.js";

export const IDENTITY_COMMAND = "linkerd identity";
/** --save keeps the latest samples that changed something, so that a long watch holds constant memory. */
const MOST_SAVED_SAMPLES = 20;

export interface WatchFlags {
  output: ViewFormat;
  save?: string;
  /** Milliseconds. */
  interval: number;
  duration?: number;
}

type Sample = Recording<IdentityQuestion>;

export function liveSource(at: number): Report["source"] {
  return { type: "live", capturedAt: new Date(at).toISOString(), context: "" };
}

function print(changes: readonly IdentityChange[], output: ViewFormat, host: Host): Promise<void> {
  const render = (change: IdentityChange): string =>
    output === "text" ? identityChangeText(change, host.terminal) : streamed(change, output);
  return host.out(changes.map(render).join(""));
}

/** Each key starts with its sample's time. */
function joined(samples: readonly Sample[]): Map<string, Entry> {
  return new Map(
    samples.flatMap(({ capturedAt, entries }) => [...entries].map(([key, entry]) => [`${capturedAt} ${key}`, entry])),
  );
}

/** No API streams certificates, so this asks again and again. It exits with the last sample's verdict. */
export async function watchIdentity(
  question: IdentityQuestion,
  { output, save, interval, duration }: WatchFlags,
  cluster: Cluster,
  host: Host,
): Promise<ExitCode> {
  const timeline = new IdentityTimeline(question);
  const endsAt = Date.now() + (duration ?? Number.POSITIVE_INFINITY);
  const kept: Sample[] = [];
  try {
    for (let isLast = false; !isLast && !host.interrupt.aborted; ) {
      isLast = Date.now() >= endsAt;
      const judge = (evidence: Evidence) => timeline.view(liveSource(evidence.now), evidence);
      const { recording, result } = await cluster.record(IDENTITY_COMMAND, question, judge, Date.now());
      const changes = timeline.advance(result);
      if (changes.length > 0) {
        if (kept.push(recording) > (save === undefined ? 1 : MOST_SAVED_SAMPLES)) kept.shift();
        await print(changes, output, host);
      }
      isLast ||= Date.now() >= endsAt;
      const pauseMs = Math.ceil(Math.min(interval, endsAt - Date.now()));
      if (!isLast) await sleep(pauseMs, undefined, { signal: host.interrupt }).catch(() => {});
    }
  } catch (error) {
    if (!(error instanceof Interrupted) || kept.length === 0) throw error;
  } finally {
    if (kept[0]) cluster.save({ ...kept[0], entries: joined(kept) });
  }
  return EXIT[timeline.verdict];
}

export async function replayWatch(recording: Sample, name: string, output: ViewFormat, host: Host): Promise<ExitCode> {
  const samples = groupBy(recording.entries, ([key]) => key.split(" ", 1)[0] ?? "");
  if (samples.size === 0 || [...samples.keys()].some((time) => !/^\d{4}-[\dT:.-]+Z$/.test(time) || !Date.parse(time)))
    throw damagedRecording(name, "its samples are missing or damaged");
  host.err(`${recordingLabel({ source: sourceOf(recording) })}\n`);
  const timeline = new IdentityTimeline(recording.question);
  for (const capturedAt of [...samples.keys()].sort()) {
    const entries = new Map(samples.get(capturedAt)?.map(([key, entry]) => [key.slice(capturedAt.length + 1), entry]));
    const view = timeline.view(sourceOf({ ...recording, capturedAt }), new Evidence({ capturedAt, entries }));
    await print(timeline.advance(view), output, host);
  }
  return EXIT[timeline.verdict];
}
