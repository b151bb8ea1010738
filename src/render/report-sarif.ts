import { createHash } from "node:crypto";
import manifest from "../../package.json" with { type: "json" };
import type { Finding, Report } from "../diagnosis/report.js";
import { fullName, type ObjectRef } from "../mesh/kube/refs.js";
import { RULES } from "../rules/index.js";
import type { RuleInfo } from "../rules/rule.js";
import { present } from "../rules/wording.js";
import { toJson } from "./data.js";
import { plain } from "./report-markdown.js";
import { sanitized } from "./style.js";
import { place, symptomsOf } from "./wording.js";

// SARIF 2.1.0, as GitHub's code scanning reads it.

/** A file's URI, or undefined for a name that is no file's. */
export type UriOf = (file: string) => string | undefined;

/** In SARIF's plain text, {0} is a placeholder and [text](target) is a link. */
function messageOf(...paragraphs: string[]): { text: string; markdown: string } {
  const braced = paragraphs.map((each) => each.replace(/[{}]/g, "$&$&"));
  return { text: braced.join("\n").replace(/\](?=\()/g, "\\]"), markdown: braced.map(plain).join("\n\n") };
}

function locationOf(ref: ObjectRef, uriOf: UriOf): object {
  const uri = ref.file === undefined ? undefined : uriOf(ref.file);
  // GitHub drops a result without a file, so an object that is in none gets a path made of its name.
  const standIn = ["objects", ...present(ref.namespace), ref.kind, ref.name].map((part) =>
    encodeURIComponent(part).replace(/^\.*$/, "_$&"),
  );
  return {
    physicalLocation: {
      artifactLocation: { uri: uri ?? standIn.join("/") },
      region: { startLine: (uri && ref.line) || 1 },
    },
    logicalLocations: [
      { name: ref.name, fullyQualifiedName: present(fullName(ref), ref.field).join(", "), kind: "resource" },
    ],
  };
}

function descriptorOf({ id, axis, page }: RuleInfo): object {
  return {
    id,
    shortDescription: { text: page.title },
    fullDescription: { text: page.cause },
    help: { text: `${page.cause}\n\nFix: ${page.fix}`, markdown: `${page.cause}\n\n**Fix:** ${page.fix}` },
    properties: { tags: [axis] },
  };
}

/** Of the rule, the object and the field, so that it outlives a change of lines or of wording. */
function fingerprinter(): (finding: Finding) => string {
  const seen = new Map<string, number>();
  return ({ rule, culprit }) => {
    const hash = createHash("sha256")
      .update(JSON.stringify([rule, culprit.group, fullName(culprit), culprit.field]))
      .digest("hex")
      .slice(0, 32);
    seen.set(hash, (seen.get(hash) ?? 0) + 1);
    return `${hash}:${seen.get(hash)}`;
  };
}

export function reportSarif(unsafe: Report, uriOf: UriOf): string {
  const report = sanitized(unsafe);
  const raised = new Set(report.findings.map(({ rule }) => rule));
  const rules = RULES.filter(({ id }) => raised.has(id));
  const fingerprintOf = fingerprinter();
  const results = report.findings.map((finding) => ({
    ruleId: finding.rule,
    ruleIndex: rules.findIndex(({ id }) => id === finding.rule),
    level: finding.severity,
    message: messageOf(
      finding.message,
      `At: ${place(finding.culprit)}`,
      ...finding.evidence.map(({ source, detail }) => `Seen: ${source}: ${detail}`),
      ...symptomsOf(finding).map(({ message }) => `Then: ${message}`),
      ...present(finding.help, finding.command),
    ),
    locations: [locationOf(finding.culprit, uriOf)],
    relatedLocations: finding.alternatives.map((ref, index) => ({
      id: index + 1,
      ...locationOf(ref, uriOf),
      message: messageOf(`Or: ${place(ref)}`),
    })),
    partialFingerprints: { "culprit/v1": fingerprintOf(finding) },
  }));
  const notifications = [
    ...report.unknowns.map(({ what, why, help }) => ({
      level: "warning",
      message: messageOf(`Unknown: ${what}: ${why}`, help),
    })),
    ...report.notChecked.map(({ what, why }) => ({
      level: "note",
      message: messageOf(`Not checked: ${what}: ${why}`),
    })),
    ...report.notes.map((note) => ({ level: "note", message: messageOf(note) })),
  ];
  const run = {
    tool: { driver: { name: "meshdx", version: manifest.version, rules: rules.map(descriptorOf) } },
    // With an unknown, the lack of a result does not mean that an earlier one was mended.
    invocations: [{ executionSuccessful: report.unknowns.length === 0, toolExecutionNotifications: notifications }],
    results,
    properties: { verdict: report.verdict, subject: report.subject },
  };
  return toJson({ $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] });
}
