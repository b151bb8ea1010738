import { existsSync } from "node:fs";
import { baselineOf, errorKey, errorsIn } from "../../change/harm.js";
import type { Version } from "../../change/version.js";
import { STRICT } from "../../diagnosis/leniency.js";
import type { Report } from "../../diagnosis/report.js";
import { toReport } from "../../diagnosis/verdict.js";
import type { Baseline } from "../../evidence/gate.js";
import { listOfEach, oneOf, shape, text } from "../../evidence/question-shape.js";
import { MOST_RECORDING_BYTES, parseRecording } from "../../evidence/recording.js";
import { uniqueBy } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { listOf } from "../../support/text.js";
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

export function baselineFrom(...versions: Version[]): Baseline {
  // An error of the control plane is in each namespace's version, and is one error.
  const errors = versions.flatMap(({ errors }, index) =>
    errors.filter(
      (error) => !versions.slice(0, index).some((other) => other.errors.map(errorKey).includes(errorKey(error))),
    ),
  );
  const unknowns = versions.flatMap(({ unknowns }) => unknowns);
  return baselineOf(`version ${listOf(versions.map(({ id }) => id))}`, errors, unknowns);
}

/** A file, or else a version of the history. */
export async function readBaseline(
  reference: string,
  versions: () => Promise<Version[]>,
): Promise<{ baseline: Baseline; version?: Version }> {
  if (!existsSync(reference) && !/[./]/.test(reference)) {
    const all = await versions();
    const version = pickVersion(all, reference, "the history of this scope");
    // Files can span namespaces, and each of those has a latest version.
    const taken = reference === "latest" ? uniqueBy(all, ({ scope }) => scope) : [version];
    return { baseline: baselineFrom(...taken), version };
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
