import { existsSync } from "node:fs";
import { baselineOf, errorsIn } from "../../change/harm.js";
import type { Version } from "../../change/version.js";
import { STRICT } from "../../diagnosis/leniency.js";
import type { Report } from "../../diagnosis/report.js";
import { toReport } from "../../diagnosis/verdict.js";
import type { Baseline } from "../../evidence/gate.js";
import { listOfEach, oneOf, shape, text } from "../../evidence/question-shape.js";
import { MOST_RECORDING_BYTES, parseRecording } from "../../evidence/recording.js";
import { UsageError } from "../../support/errors.js";
import { readText } from "../files.js";
import { pickVersion } from "../history/store.js";

const reportShape = shape({
  schemaVersion: oneOf(1),
  findings: listOfEach(
    shape({ rule: text, severity: text, message: text, culprit: shape({ kind: text, name: text }) }),
  ),
  unknowns: listOfEach(shape({ what: text })),
});

async function reportIn(path: string): Promise<Pick<Report, "findings" | "unknowns">> {
  const content = await readText(path, MOST_RECORDING_BYTES);
  if (content.includes('"meshdx-recording"')) {
    const { examineRecording, sourceOf } = await import("../replay.js");
    const recording = parseRecording(content, path);
    return toReport(examineRecording(recording, path), sourceOf(recording), STRICT);
  }
  try {
    const report: unknown = JSON.parse(content);
    if (reportShape(report)) return report as Report;
  } catch {}
  throw new UsageError(
    `${path} is neither a recording nor a whole report in JSON.`,
    "Make one before the change, with: meshdx check --save FILE",
  );
}

export const baselineFrom = ({ id, errors, unknowns }: Version): Baseline =>
  baselineOf(`version ${id}`, errors, unknowns);

/** A file, or else a version of the history. */
export async function readBaseline(
  reference: string,
  versions: () => Promise<Version[]>,
): Promise<{ baseline: Baseline; version?: Version }> {
  if (!existsSync(reference) && !/[./]/.test(reference)) {
    const version = pickVersion(await versions(), reference, "the history of this scope");
    return { baseline: baselineFrom(version), version };
  }
  const { findings, unknowns } = await reportIn(reference);
  return {
    baseline: baselineOf(
      reference,
      errorsIn(findings),
      unknowns.map(({ what }) => what),
    ),
  };
}
