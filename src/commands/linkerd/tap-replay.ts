import { attempt } from "../../evidence/attempt.js";
import { Evidence } from "../../evidence/evidence.js";
import { isTapQuestion } from "../../evidence/linkerd/tap-question.js";
import { splitTapRecording } from "../../evidence/linkerd/tap-recording.js";
import { damagedRecording } from "../../evidence/recording.js";
import { TapSession } from "../../inspect/tap-session.js";
import { summarize } from "../../inspect/tap-summary.js";
import { tapScopeOf } from "../../mesh/linkerd/tap-scope.js";
import { recordingLabel } from "../../render/wording.js";
import { sourceOf } from "../replay.js";
import type { Replay } from "./replay.js";
import { TapOutput } from "./tap-output.js";

export const replayTap: Replay = async (recording, name, format, host) => {
  const { question } = recording;
  if (!isTapQuestion(question)) throw damagedRecording(name, "its question is damaged");
  const output = new TapOutput(question, format, host);
  const before = new Evidence(recording);
  const scope = attempt(() => tapScopeOf(question, before));
  if (!scope.ok) return output.blocked(scope.obstacle);
  const parts = splitTapRecording(recording);
  if (!parts) throw damagedRecording(name, "its tap stream is missing or damaged");
  host.err(`${recordingLabel({ source: sourceOf(recording) })}\n`);
  const { openedAt, capture, after } = parts;
  const session = new TapSession(scope.value, openedAt);
  for (const step of capture.steps) await output.lines(session.step(step));
  await output.lines(session.close(capture.durationMs));
  return output.summary(summarize(scope.value, session.tally, capture, { before, after: new Evidence(after) }));
};
