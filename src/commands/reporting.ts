import type { Examination } from "../diagnosis/examination.js";
import type { Ignore, Leniency } from "../diagnosis/leniency.js";
import type { Report } from "../diagnosis/report.js";
import { toReport } from "../diagnosis/verdict.js";
import { toJson, toYaml } from "../render/data.js";
import { reportJunit } from "../render/report-junit.js";
import { reportMarkdown } from "../render/report-markdown.js";
import { reportText } from "../render/report-text.js";
import type { Terminal } from "../render/style.js";
import { findRules } from "../rules/index.js";
import { CannotTellError, EXIT, type ExitCode, UsageError } from "../support/errors.js";
import { capitalize } from "../support/text.js";
import { readText } from "./files.js";
import type { Host } from "./host.js";
import { kindOf } from "./names.js";

export type ReportFormat = "text" | "json" | "yaml" | "junit" | "markdown";

export interface ReportFlags {
  output: ReportFormat;
  ignore?: string[];
  ignoreFile?: string;
  allowUnknown?: string[];
  failOn: "error" | "warning";
}

const MOST_IGNORE_FILE_BYTES = 1024 * 1024;

function parseIgnore(text: string): Ignore[] {
  const [, rule = "", kind, namespace, name] =
    /^([^=\s]+)\s*(?:=\s*([A-Za-z.]+)\/(?:([^/\s]+)\/)?([^/\s]+))?$/.exec(text.trim()) ?? [];
  if (rule === "")
    throw new UsageError(
      `"${text}" is not RULE or RULE=KIND/[NAMESPACE/]NAME.`,
      "Take both from a finding, as in linkerd/no-route=HTTPRoute/shop/books.",
    );
  const culprit = kind && name ? { kind: kindOf(`${kind}/`) ?? kind, namespace, name } : undefined;
  return findRules(rule).map(({ id }) => ({ rule: id, culprit }));
}

async function readIgnoreFile(path: string): Promise<Ignore[]> {
  const lines = (await readText(path, MOST_IGNORE_FILE_BYTES)).split(/\r\n|\r|\n/);
  return lines.flatMap((line, index) => {
    const entry = line.replace(/#.*/, "").trim();
    try {
      return entry === "" ? [] : parseIgnore(entry);
    } catch (error) {
      // The line is not quoted, in case this is the wrong file and holds secrets.
      const help = error instanceof UsageError ? error.help : undefined;
      throw new UsageError(`Line ${index + 1} of ${path} is not a known RULE or RULE=KIND/[NAMESPACE/]NAME.`, help);
    }
  });
}

export async function leniencyOf({
  ignore = [],
  ignoreFile,
  allowUnknown = [],
  failOn,
}: ReportFlags): Promise<Leniency> {
  const allowedUnknowns = allowUnknown.map((what) => what.trim());
  if (allowedUnknowns.includes(""))
    throw new UsageError(
      "--allow-unknown needs a name.",
      "Take it, or its first word, from the brackets of unknown[...].",
    );
  return {
    ignores: [...ignore.flatMap(parseIgnore), ...(ignoreFile === undefined ? [] : await readIgnoreFile(ignoreFile))],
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
  if (!obstacle || flags.output !== "text") await host.out(renderReport(report, flags, host.terminal));
  if (obstacle) throw new CannotTellError(`${capitalize(obstacle.why).replace(/\.$/, "")}.`, obstacle.help);
  return EXIT[report.verdict];
}
