import type { AxisResult, Finding, IgnoreLine, Report } from "../diagnosis/report.js";
import { fullName, type ObjectRef } from "../mesh/kube/refs.js";
import type { StreamName } from "../rules/rule.js";
import { capitalize, listOf, plural } from "../support/text.js";

// Phrases that the text, Markdown and JUnit reports share.

const STREAM_NAMES: Partial<Record<StreamName, string>> = {
  get: "Get",
  "get-profile": "GetProfile",
  outbound: "outbound policy",
  inbound: "inbound policy",
};

const XDS_PARTS: Partial<Record<StreamName, string>> = {
  lds: "routing: ",
  rds: "routing: ",
  cds: "discovery: ",
  eds: "discovery: ",
};

export const AXIS_MARKS: Record<AxisResult["status"], string> = {
  ok: "✓",
  error: "✗",
  warning: "!",
  unknown: "?",
  "not-checked": "-",
};

export function axisDetail({ status, detail }: AxisResult): string {
  return status === "not-checked" ? `not checked: ${detail}` : detail;
}

export function axisAndStream({ axis, stream }: Finding): string {
  const part = axis === "behavior" && stream ? (XDS_PARTS[stream] ?? "") : "";
  return stream ? `${axis} (${part}${STREAM_NAMES[stream] ?? stream.toUpperCase()})` : axis;
}

export function place(ref: ObjectRef): string {
  const file = ref.file === undefined ? "" : `${ref.file}${ref.line === undefined ? "" : `:${ref.line}`}: `;
  return `${file}${fullName(ref)}${ref.field ? `, ${ref.field}` : ""}`;
}

export function recordingLabel({ source }: Pick<Report, "source">): string | undefined {
  return source.type === "recording"
    ? `A recording made at ${source.capturedAt}, not the cluster as it is now.`
    : undefined;
}

export function uncheckedCausesNote({ uncheckedCauses }: Finding): string | undefined {
  return uncheckedCauses.length > 0 ? `A deeper cause could not be checked: ${listOf(uncheckedCauses)}.` : undefined;
}

export function answererLine({ answeredBy, answeredByEvidence = [] }: Report): string | undefined {
  if (!answeredBy) return undefined;
  const who = answeredBy === "undetermined" ? "Who answered is undetermined" : `The ${answeredBy} answered`;
  return answeredByEvidence.length > 0 ? `${who}: ${answeredByEvidence.join("; ")}.` : `${who}.`;
}

export function ignoredLine({ ignored: { findings, unknowns } }: Report): string | undefined {
  const counts = [
    ...(findings > 0 ? [`${plural(findings, "finding")} ignored`] : []),
    ...(unknowns > 0 ? [`${plural(unknowns, "unknown")} allowed`] : []),
  ];
  return counts.length > 0 ? counts.join(", ") : undefined;
}

export function symptomsOf({ explains }: Finding): Finding[] {
  return explains.flatMap((symptom) => [symptom, ...symptomsOf(symptom)]);
}

/** The two lines that a sweep's report starts with. */
export function summaryLines({ summary, unknowns }: Report): string[] {
  if (!summary) return [];
  const { meshes, namespaces, services, workloads, pods, objects, errors, warnings } = summary;
  const found = [plural(errors, "error"), plural(warnings, "warning"), plural(unknowns.length, "unknown")];
  const covered = [
    plural(services, "Service"),
    `${plural(workloads, "meshed workload")} (${plural(pods, "pod")})`,
    plural(objects, "mesh object"),
  ];
  return [
    `${found.join(", ")}.`,
    `${listOf(meshes.map(capitalize))} in ${plural(namespaces.length, "namespace")}: ${listOf(covered)}.`,
  ];
}

/** Only where that is more than the finding's own words say. */
export function affectsLine({ affects }: Finding): string | undefined {
  const { culprits = [], services = [], workloads = [], pods = 0 } = affects ?? {};
  const some = (names: string[]): string =>
    listOf(
      names.map((name) => name.replace(/^\S+ /, "")),
      4,
    );
  const parts = [
    ...(culprits.length > Math.max(1, workloads.length)
      ? [`${plural(culprits.length, "object")} alike (${some(culprits)})`]
      : []),
    ...(workloads.length > 1
      ? [`${plural(workloads.length, "workload")} with ${plural(pods, "pod")} (${some(workloads)})`]
      : pods > 1 && workloads.length === 0
        ? [plural(pods, "pod")]
        : []),
    ...(services.length > 1 ? [`${plural(services.length, "Service")} (${some(services)})`] : []),
  ];
  return parts.length > 0 ? parts.join("; ") : undefined;
}

export const unusedIgnoreText = ({ file, line, entry }: IgnoreLine): string =>
  `Line ${line} of ${file}, ${entry}, no longer matches anything.`;

/** What each line of --ignore-file let pass, and why. */
export function ignoreReasons({ ignored: { lines = [] } }: Report): string[] {
  return lines.flatMap(({ entry, reason, findings }) =>
    findings > 0 && reason ? [`Ignored ${entry}: ${reason}`] : [],
  );
}

export const unusedIgnores = ({ ignored: { lines = [] } }: Report): IgnoreLine[] =>
  lines.filter(({ isUnused }) => isUnused);

export const EXPECTED = { met: "ok", unmet: "error", unknown: "unknown" } as const;

export function rollbackLine({ guard }: Report): string | undefined {
  const { version, why } = guard?.rollback ?? {};
  return why && (version ? `Go back to version ${version}. ${why}` : `No version to go back to. ${why}`);
}
