import type { Examination } from "../diagnosis/examination.js";
import type { Leniency } from "../diagnosis/leniency.js";
import type { Report } from "../diagnosis/report.js";
import { toReport } from "../diagnosis/verdict.js";
import { toJson, toYaml } from "../render/data.js";
import { reportJunit } from "../render/report-junit.js";
import { reportMarkdown } from "../render/report-markdown.js";
import { reportSarif } from "../render/report-sarif.js";
import { reportText } from "../render/report-text.js";
import type { Terminal } from "../render/style.js";
import { CannotTellError, EXIT, type ExitCode, UsageError } from "../support/errors.js";
import { capitalize } from "../support/text.js";
import { uriOf } from "./files.js";
import type { Host } from "./host.js";
import { parseIgnore, readIgnoreFile } from "./ignore-file.js";
import { reportWithKubeconfig } from "./pasted.js";

export type ReportFormat = "text" | "json" | "yaml" | "junit" | "markdown" | "sarif";

export interface ReportFlags {
  output: ReportFormat;
  ignore?: string[];
  ignoreFile?: string;
  allowUnknown?: string[];
  failOn: "error" | "warning";
  kubeconfig?: string;
}

export async function leniencyOf(
  { ignore = [], ignoreFile, allowUnknown = [], failOn }: ReportFlags,
  { needsReasons = false } = {},
): Promise<Leniency> {
  const allowedUnknowns = allowUnknown.map((what) => what.trim());
  if (allowedUnknowns.includes(""))
    throw new UsageError(
      "--allow-unknown needs a name.",
      "Take it, or its first word, from the brackets of unknown[...].",
    );
  return {
    ignores: [
      ...ignore.map(parseIgnore),
      ...(ignoreFile === undefined ? [] : await readIgnoreFile(ignoreFile, needsReasons)),
    ],
    allowedUnknowns,
    failOn,
  };
}

export function renderReport(
  report: Report,
  { output, failOn }: Pick<ReportFlags, "output" | "failOn">,
  terminal: Terminal,
): string {
  switch (output) {
    case "text":
      return reportText(report, terminal);
    case "json":
      return toJson(report);
    case "yaml":
      return toYaml(report);
    case "sarif":
      return reportSarif(report, uriOf);
    case "junit":
      return reportJunit(report, failOn);
    case "markdown":
      return reportMarkdown(report);
  }
}

/** When nothing at all could be looked at, a person gets one error, and a program gets a report beside it. */
export async function printReport(
  examination: Examination,
  source: Report["source"],
  leniency: Leniency,
  flags: ReportFlags,
  host: Host,
): Promise<ExitCode> {
  const report = toReport(examination, source, examination.blocked ? { ...leniency, allowedUnknowns: [] } : leniency);
  const obstacle = examination.blocked && report.unknowns[0];
  if (!obstacle || flags.output !== "text")
    await host.out(renderReport(reportWithKubeconfig(report, flags.kubeconfig), flags, host.terminal));
  if (obstacle) throw new CannotTellError(`${capitalize(obstacle.why).replace(/\.$/, "")}.`, obstacle.help);
  return EXIT[report.verdict];
}
