import { damagedRecording, type Recording } from "../../evidence/recording.js";
import type { Timed, WatchEvent } from "../../inspect/watch/happenings.js";
import { Timeline } from "../../inspect/watch/timeline.js";
import { toJson, toYaml } from "../../render/data.js";
import { eventText } from "../../render/linkerd/event-text.js";
import { recordingLabel } from "../../render/wording.js";
import { EXIT, type ExitCode } from "../../support/errors.js";
import type { Host } from "../host.js";
import type { ViewFormat } from "./replay.js";

/** The one observation in the recording of a watch. */
export const JOURNAL_KEY = "watch";

export async function printEvents(events: readonly WatchEvent[], output: ViewFormat, host: Host): Promise<void> {
  const render = (event: WatchEvent): string =>
    output === "json"
      ? toJson(event, 0)
      : output === "yaml"
        ? `---\n${toYaml(event)}`
        : eventText(event, host.terminal);
  if (events.length > 0) await host.out(events.map(render).join(""));
}

export function exitCodeOf(events: readonly WatchEvent[]): ExitCode {
  const last = events.at(-1);
  return last?.type === "summary" ? EXIT[last.verdict] : EXIT.unknown;
}

export async function replayWatch(
  recording: Recording<unknown>,
  file: string,
  output: ViewFormat,
  host: Host,
): Promise<ExitCode> {
  const timeline = new Timeline();
  let events: WatchEvent[];
  try {
    const journal = recording.entries.get(JOURNAL_KEY)?.read();
    events = (journal?.ok ? (journal.value as Timed[]) : []).flatMap((happening) => timeline.apply(happening) ?? []);
  } catch {
    events = [];
  }
  if (events.at(-1)?.type !== "summary") throw damagedRecording(file, "its timeline is damaged");
  const { capturedAt, context } = recording;
  if (output === "text") await host.out(`${recordingLabel({ source: { type: "recording", capturedAt, context } })}\n`);
  await printEvents(events, output, host);
  return exitCodeOf(events);
}
