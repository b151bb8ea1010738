import { examineRound } from "../change/gate/round.js";
import { examineWatch } from "../change/harm.js";
import { examineWithChange } from "../diagnosis/change/with-call.js";
import { examineChange } from "../diagnosis/change.js";
import { examine } from "../diagnosis/diagnose.js";
import { examineEnvoy } from "../diagnosis/envoy/examine.js";
import type { Examination } from "../diagnosis/examination.js";
import type { Report } from "../diagnosis/report.js";
import { examineSweep } from "../diagnosis/sweep/examine.js";
import { isChange } from "../evidence/change-shape.js";
import { ENVOY_COMMAND, isEnvoyQuestion } from "../evidence/envoy/question.js";
import { Evidence } from "../evidence/evidence.js";
import { isGate } from "../evidence/gate.js";
import { isQuestion } from "../evidence/question-shape.js";
import { damagedRecording, MOST_RECORDING_BYTES, parseRecording, type Recording } from "../evidence/recording.js";
import { isSweep } from "../evidence/sweep.js";
import { type Watch, watchShape } from "../evidence/watch.js";
import type { ExitCode } from "../support/errors.js";
import { readText } from "./files.js";
import type { Host } from "./host.js";
import { leniencyOf, printReport, type ReportFlags } from "./reporting.js";

export async function loadRecording(path: string): Promise<Recording<unknown>> {
  return parseRecording(await readText(path, MOST_RECORDING_BYTES), path);
}

export function sourceOf({ capturedAt, context }: Recording<unknown>): Report["source"] {
  return { type: "recording", capturedAt, context };
}

export function examineRecording(recording: Recording<unknown>, name: string): Examination {
  if (recording.command === ENVOY_COMMAND) {
    if (!isEnvoyQuestion(recording.question)) throw damagedRecording(name, "its question is damaged");
    return examineEnvoy(recording.question, new Evidence(recording));
  }
  if (recording.command === "validate") {
    if (!isChange(recording.question)) throw damagedRecording(name, "its question is damaged");
    return examineChange(recording.question, new Evidence(recording));
  }
  if (recording.command === "check") {
    if (!isSweep(recording.question)) throw damagedRecording(name, "its question is damaged");
    return examineSweep(recording.question, new Evidence(recording));
  }
  if (recording.command === "gate") {
    if (!isGate(recording.question)) throw damagedRecording(name, "its question is damaged");
    return examineRound(recording.question, new Evidence(recording)).examination;
  }
  // A breach rests on many samples, and the recording holds the last. So it is judged as `check` would.
  if (recording.command === "guard") {
    const { watch } = recording.question as { watch?: Watch };
    if (!watch || !watchShape(watch)) throw damagedRecording(name, "its question is damaged");
    return examineWatch(watch, new Evidence(recording));
  }
  if (recording.command !== "diagnose")
    throw damagedRecording(name, `this meshdx has no command "${recording.command}"`);
  if (!isQuestion(recording.question)) throw damagedRecording(name, "its question is damaged");
  const { change } = recording.question;
  if (change === undefined) return examine(recording.question, new Evidence(recording));
  if (!isChange(change)) throw damagedRecording(name, "its question is damaged");
  return examineWithChange(recording.question, change, new Evidence(recording));
}

export async function replay(path: string, flags: ReportFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  const recording = await loadRecording(path);
  if (recording.command === "xds get")
    return (await import("./xds/get.js")).replayGet(recording, path, leniency, flags, host);
  if (recording.command === "xds status")
    return (await import("./xds/status.js")).replayStatus(recording, path, flags, host);
  if (recording.command.startsWith("linkerd ")) {
    const exitCode = await (await import("./linkerd/replay.js")).replayLinkerd(recording, path, flags, host);
    if (exitCode !== undefined) return exitCode;
  }
  return printReport(examineRecording(recording, path), sourceOf(recording), leniency, flags, host);
}
