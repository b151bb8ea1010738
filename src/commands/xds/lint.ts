import { resolve } from "node:path";
import { examineConfig } from "../../diagnosis/envoy/lint.js";
import type { Examination } from "../../diagnosis/examination.js";
import type { Leniency } from "../../diagnosis/leniency.js";
import { uniqueBy } from "../../support/collections.js";
import { type ExitCode, UsageError } from "../../support/errors.js";
import { listOf } from "../../support/text.js";
import type { Host } from "../host.js";
import { leniencyOf, printReport, type ReportFlags } from "../reporting.js";
import { type Document, readDocuments } from "./documents.js";
import { gather } from "./lint-sets.js";

export interface LintFlags extends ReportFlags {
  complete?: boolean;
}

export function examineDocuments(documents: readonly Document[], isWhole: boolean, leniency: Leniency): Examination {
  const { sets, notes, ...options } = gather(documents, isWhole);
  const files = listOf([...new Set(documents.map(({ file }) => file))]);
  const examination = examineConfig(sets, `xds lint ${files}`, { ...options, leniency });
  return { ...examination, notes: [...notes, ...examination.notes] };
}

export async function lintFiles(paths: string[], flags: LintFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  const documents: Document[][] = [];
  for (const path of uniqueBy(paths, (each) => resolve(each))) {
    const found = await readDocuments(path);
    // An empty file is often all that a failed command left, so it must not pass beside a good one.
    if (found.length === 0)
      throw new UsageError(`${path === "-" ? "Standard input" : path} is empty.`, "Check the command that wrote it.");
    documents.push(found);
  }
  const examination = examineDocuments(documents.flat(), flags.complete === true, leniency);
  const source = { type: "files", capturedAt: new Date().toISOString(), context: "" } as const;
  return printReport(examination, source, leniency, flags, host);
}
