import type { Leniency } from "../../diagnosis/leniency.js";
import type { Report } from "../../diagnosis/report.js";
import { type Attempt, attempt } from "../../evidence/attempt.js";
import { typeUrlOf } from "../../evidence/envoy/messages.js";
import { XDS } from "../../evidence/envoy/resources.js";
import { type Served, served } from "../../evidence/envoy/subscription.js";
import { Evidence } from "../../evidence/evidence.js";
import { damagedRecording, type Recording } from "../../evidence/recording.js";
import { asAsked, blockedBy, reportOn, withStatics } from "../../inspect/xds/get-examination.js";
import { type GetQuestion, isGetQuestion, isServed } from "../../inspect/xds/get-question.js";
import { targetOf } from "../../inspect/xds/get-target.js";
import { toJson, toYaml } from "../../render/data.js";
import { reportText } from "../../render/report-text.js";
import { servedBlocks } from "../../render/xds/get-text.js";
import { EXIT, type ExitCode } from "../../support/errors.js";
import { withCluster } from "../cluster.js";
import type { Host } from "../host.js";
import { leniencyOf, printReport, type ReportFlags, renderReport } from "../reporting.js";
import { type GetFlags, questionOf } from "./get-question.js";
import type { XdsSource } from "./source.js";

const COMMAND = "xds get";

type Answer = Attempt<{ subject: string; set: Served }>;

function answerTo(question: GetQuestion, source: XdsSource | undefined, evidence: Evidence): Answer {
  return attempt(() => {
    const { subject, request } = targetOf(question, source, evidence);
    return { subject, set: evidence.need(served("resources", request)) };
  });
}

/** The report's fields, and beside them the resources as a DiscoveryResponse would list them. */
function documentOf(report: Report, { resources, versions, missing }: Served, question: GetQuestion): object {
  const shown = resources.filter(({ type }) => type === (question.type ?? type));
  return {
    ...report,
    versions,
    missing,
    resources: shown.map(({ type, body }) => ({ "@type": typeUrlOf(XDS[type].message), ...body })),
  };
}

async function print(
  { question, capturedAt, context }: Recording<GetQuestion>,
  answer: Answer,
  type: Report["source"]["type"],
  leniency: Leniency,
  flags: ReportFlags,
  host: Host,
): Promise<ExitCode> {
  const source = { type, capturedAt, context };
  if (!answer.ok) return printReport(blockedBy(answer.obstacle, question), source, leniency, flags, host);
  const { subject } = answer.value;
  const set = asAsked(answer.value.set, question);
  const whole = withStatics(set, question);
  const report = reportOn(whole, question, subject, source, leniency);
  const { output } = flags;
  if (output === "text")
    await host.out(
      reportText(report, host.terminal, servedBlocks(question.type ? set : whole, question.type, host.terminal)),
    );
  else if (output === "json" || output === "yaml")
    await host.out((output === "json" ? toJson : toYaml)(documentOf(report, set, question)));
  else await host.out(renderReport(report, flags, host.terminal));
  return EXIT[report.verdict];
}

export async function get(type: string | undefined, names: string[], flags: GetFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  const quiet = { ...host, progress: (text: string) => host.progress(text && "Waiting for the server") };
  return withCluster(flags, quiet, async (cluster) => {
    const { question, source } = await questionOf(type, names, flags, cluster, host);
    if (flags.watch) return (await import("./watch.js")).watch(question, source, leniency, flags, host, cluster);
    const { recording, result } = await cluster.record(COMMAND, question, (evidence) =>
      answerTo(question, source, evidence),
    );
    try {
      return await print(recording, result, "live", leniency, flags, host);
    } finally {
      cluster.save(recording);
    }
  });
}

export function replayGet(
  { question, ...rest }: Recording<unknown>,
  file: string,
  leniency: Leniency,
  flags: ReportFlags,
  host: Host,
): Promise<ExitCode> {
  if (!isGetQuestion(question)) throw damagedRecording(file, "its question is damaged");
  const recording = { ...rest, question };
  const answer = answerTo(question, undefined, new Evidence(recording));
  if (answer.ok && !isServed(answer.value.set)) throw damagedRecording(file, "its resources are damaged");
  return print(recording, answer, "recording", leniency, flags, host);
}
