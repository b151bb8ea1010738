import { healthyShare } from "../../change/backends.js";
import { describeUnread } from "../../change/history/plan-objects.js";
import type { SourceObject } from "../../change/sources.js";
import type { Version } from "../../change/version.js";
import { fullName } from "../../mesh/kube/refs.js";
import { listOf, percent, plural, printable } from "../../support/text.js";
import { sanitized } from "../style.js";
import { columns } from "../table.js";
import { section } from "./rollback-text.js";

export interface Pruned {
  dryRun: boolean;
  removed: string[];
  leftovers: string[];
  kept: number;
  damaged: unknown[];
}

const text = (lines: readonly string[]): string => `${lines.map(printable).join("\n")}\n`;
const table = (rows: string[][]): string[] => columns(sanitized(rows));

function healthyIn({ backends }: Version): string {
  const share = healthyShare(backends);
  return share === undefined ? "-" : percent(share);
}

/** A version without its bulk. */
export function summaryOf(version: Version): object {
  const { id, recordedAt, by, note, context, scope, verdict, isAccepted, errors, unknowns, backends } = version;
  const facts = { verdict, isAccepted, errors, unknowns, healthyShare: healthyShare(backends) };
  return { id, recordedAt, by, note, context, scope, ...facts };
}

export function versionsText(versions: readonly Version[]): string {
  if (versions.length === 0) return "The history has no version. Add one with: meshdx history record\n";
  const rows = versions.map((version) => {
    const { id, scope, context, by, verdict, isAccepted, note = "" } = version;
    return [id, scope, context || "-", by, verdict, isAccepted ? "yes" : "no", healthyIn(version), note];
  });
  return text(table([["ID", "SCOPE", "CONTEXT", "BY", "VERDICT", "ACCEPTED", "ENDPOINTS", "NOTE"], ...rows]));
}

function objectRow({ ref, withheld }: SourceObject): string[] {
  const remarks = [ref.managedBy, withheld.length > 0 && `without ${listOf(withheld)}`];
  return [fullName(ref), remarks.filter(Boolean).join("; ")];
}

export function versionText(version: Version): string {
  const { id, scope, context, recordedAt, by, note, verdict, isAccepted, errors, backends, objects, content } = version;
  const facts = [
    ["version", id],
    ["scope", `${scope}${context && `, context ${context}`}`],
    ["recorded", `${recordedAt} by ${by}`],
    ...(note ? [["note", note]] : []),
    ["verdict", verdict],
    ["accepted", isAccepted ? "yes" : "no"],
    ["endpoints", healthyIn(version)],
  ];
  const backendRows = backends.map(({ entrance, share, name, health }) => [
    entrance,
    percent(share),
    name,
    health ? `${health.healthy} of ${health.wanted} healthy` : "not seen",
  ]);
  const servedRows = Object.entries(content.holders).map(([name, { resources, versions }]) => [
    name,
    plural(Object.keys(resources).length, "resource"),
    Object.entries(versions)
      .map((pair) => pair.join(" "))
      .join(", "),
  ]);
  return text([
    ...table(facts),
    ...section(
      "Errors:",
      errors.map(({ rule, culprit, message }) => `[${rule}] ${fullName(culprit)}: ${message}`),
    ),
    ...section("Unknown:", version.unknowns),
    ...section("Backends:", table(backendRows)),
    ...section("Objects:", table(objects.filter(({ isUnread }) => !isUnread).map(objectRow))),
    ...section("Not readable:", objects.filter(({ isUnread }) => isUnread).map(describeUnread)),
    ...section("Served:", table(servedRows)),
  ]);
}

export function prunedText({ dryRun, removed, leftovers, kept, damaged }: Pruned): string {
  const unread = damaged.length > 0 ? `, and ${damaged.length} that cannot be read` : "";
  return text([
    ...[...removed, ...leftovers].map((name) => `${dryRun ? "would remove" : "removed"} ${name}`),
    `${dryRun ? "Would keep" : "Kept"} ${plural(kept, "version")}${unread}.`,
  ]);
}
