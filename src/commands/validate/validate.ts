import { examineChange } from "../../diagnosis/change.js";
import type { Examination } from "../../diagnosis/examination.js";
import { Evidence } from "../../evidence/evidence.js";
import type { Change } from "../../evidence/manifest.js";
import type { Recording } from "../../evidence/recording.js";
import { type ExitCode, UsageError } from "../../support/errors.js";
import { type ClusterFlags, withCluster } from "../cluster.js";
import type { Host } from "../host.js";
import { checkNamespace } from "../names.js";
import { leniencyOf, printReport, type ReportFlags } from "../reporting.js";
import { readManifests } from "./manifests.js";

export interface ValidateFlags extends ClusterFlags, ReportFlags {
  filename?: string[];
  offline?: boolean;
  complete?: boolean;
  maxPods: number;
  mesh?: Change["mesh"];
  meshNamespace?: string;
}

export async function validate(files: readonly string[], flags: ValidateFlags, host: Host): Promise<ExitCode> {
  const { filename = [], offline = false, complete = false, maxPods, mesh, meshNamespace, context } = flags;
  const paths = [...filename, ...files];
  if (paths.length === 0) throw new UsageError("No file was given.", "Pass -f FILE, -f FOLDER, or -f - for a pipe.");
  if (complete && !offline)
    throw new UsageError("--complete needs --offline.", "With a cluster, what the files lack is looked for there.");
  const leniency = await leniencyOf(flags);
  return withCluster(flags, host, async (cluster) => {
    const namespace = checkNamespace(offline ? (flags.namespace ?? "default") : cluster.namespace);
    const change: Change = {
      manifests: await readManifests(paths, namespace, cluster.redactor),
      offline,
      complete,
      maxPods,
      mesh,
      meshNamespace: meshNamespace && checkNamespace(meshNamespace),
      context,
    };
    const asked = { command: "validate", question: change };
    const { recording, result } = offline
      ? judgedAlone(asked)
      : // A slow helm at the other end of a pipe does not count against the deadline.
        await cluster.record(asked.command, change, (evidence) => examineChange(change, evidence), Date.now());
    const source = {
      type: offline ? "files" : "live",
      capturedAt: recording.capturedAt,
      context: recording.context,
    } as const;
    try {
      return await printReport(result, source, leniency, flags, host);
    } finally {
      cluster.save(recording);
    }
  });
}

/** With an empty recording, so that nothing can reach for a kubeconfig. */
function judgedAlone(asked: { command: string; question: Change }): {
  recording: Recording<Change>;
  result: Examination;
} {
  const recording = { ...asked, capturedAt: new Date().toISOString(), context: "", entries: new Map() };
  return { recording, result: examineChange(asked.question, new Evidence(recording)) };
}
