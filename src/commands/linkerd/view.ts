import type { Report } from "../../diagnosis/report.js";
import { Evidence } from "../../evidence/evidence.js";
import { damagedRecording, type Recording } from "../../evidence/recording.js";
import { type Inquiry, isInquiry, type ViewName } from "../../inspect/inquiry.js";
import { type Inspection, inspect, type Sections, type View } from "../../inspect/view.js";
import { toJson, toYaml } from "../../render/data.js";
import { CannotTellError, EXIT, type ExitCode } from "../../support/errors.js";
import { capitalize } from "../../support/text.js";
import { type Cluster, withCluster } from "../cluster.js";
import type { Host } from "../host.js";
import { inquiryOf, type ViewFlags } from "./inquiry.js";
import type { Replay, ViewFormat } from "./replay.js";

const SECTIONS: Record<ViewName, () => Promise<Sections>> = {
  endpoints: async () => (await import("../../inspect/endpoints.js")).endpointsSections,
  profile: async () => (await import("../../inspect/profile.js")).profileSections,
  policy: async () => (await import("../../inspect/policy.js")).policySections,
};

/** A Service whose endpoints are in order needs no explaining, so the rules are then not even loaded. */
function needsRules(name: ViewName, { direct }: Inquiry, { verdict, sections }: Inspection): boolean {
  return !direct && sections.length > 0 && (name !== "endpoints" || verdict !== "healthy");
}

async function print(
  name: ViewName,
  recording: Recording<Inquiry>,
  inspection: Inspection,
  type: Report["source"]["type"],
  output: ViewFormat,
  host: Host,
): Promise<ExitCode> {
  const { question, capturedAt, context } = recording;
  const findings = needsRules(name, question, inspection)
    ? (await import("../../inspect/causes.js")).causesOf(question, inspection.sections, new Evidence(recording))
    : [];
  const { verdict, sections, problems, unknowns, notes } = inspection;
  const view: View = {
    schemaVersion: 1,
    verdict: findings.some(({ severity }) => severity === "error") ? "unhealthy" : verdict,
    source: { type, capturedAt, context },
    sections,
    problems,
    findings,
    unknowns,
    notes,
  };
  const obstacle = sections.length === 0 && problems.length === 0 ? unknowns[0] : undefined;
  if (output !== "text") await host.out(output === "json" ? toJson(view) : toYaml(view));
  else if (!obstacle) await host.out((await import("../../render/linkerd/view-text.js")).viewText(view, host.terminal));
  if (obstacle) throw new CannotTellError(`${capitalize(obstacle.why).replace(/\.$/, "")}.`, obstacle.help);
  return EXIT[view.verdict];
}

async function collect(
  name: ViewName,
  inquiry: Inquiry,
  cluster: Cluster,
): Promise<{ recording: Recording<Inquiry>; result: Inspection }> {
  const command = `linkerd ${name}`;
  const sections = await SECTIONS[name]();
  const { recording, result } = await cluster.record(command, inquiry, (evidence) =>
    inspect(name, inquiry, sections, evidence),
  );
  if (!needsRules(name, inquiry, result)) return { recording, result };
  const { causesOf } = await import("../../inspect/causes.js");
  const more = await cluster.record(command, inquiry, (evidence) => causesOf(inquiry, result.sections, evidence));
  return { recording: { ...recording, entries: new Map([...more.recording.entries, ...recording.entries]) }, result };
}

export function show(name: ViewName, target: string, flags: ViewFlags, host: Host): Promise<ExitCode> {
  return withCluster(flags, host, async (cluster) => {
    const inquiry = inquiryOf(name, target, flags, cluster);
    if (inquiry.watch) return (await import("./watch.js")).watch(name, inquiry, flags, cluster, host);
    const { recording, result } = await collect(name, inquiry, cluster);
    try {
      return await print(name, recording, result, "live", flags.output, host);
    } finally {
      cluster.save(recording);
    }
  });
}

export function replayOf(name: ViewName): Replay {
  return async ({ question, ...rest }, file, output, host) => {
    if (!isInquiry(question)) throw damagedRecording(file, "its question is damaged");
    const recording = { ...rest, question };
    if (question.watch) return (await import("./watch-output.js")).replayWatch(recording, file, output, host);
    const inspection = inspect(name, question, await SECTIONS[name](), new Evidence(recording));
    return print(name, recording, inspection, "recording", output, host);
  };
}
