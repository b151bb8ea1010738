import { examine } from "../diagnosis/diagnose.js";
import type { Question, Target } from "../evidence/question.js";
import { type ExitCode, UsageError } from "../support/errors.js";
import { parseCall, parseStatus } from "./call-target.js";
import { type Cluster, type ClusterFlags, withCluster } from "./cluster.js";
import type { Host } from "./host.js";
import { checkNamespace, kindOf, parseService, parseWorkload, refuseMistypedKind } from "./names.js";
import { leniencyOf, printReport, type ReportFlags } from "./reporting.js";

export interface DiagnoseFlags extends ClusterFlags, ReportFlags {
  from?: string;
  method?: string;
  header?: string[];
  status?: string;
  filename?: string[];
  maxPods: number;
  mesh?: "linkerd" | "istio";
  meshNamespace?: string;
}

type QuestionFlags = Omit<DiagnoseFlags, keyof ReportFlags>;

function parseTarget(text: string, { method, header = [], status }: QuestionFlags, cluster: Cluster): Target {
  const kind = kindOf(text);
  if (!kind) {
    refuseMistypedKind(text);
    return parseCall(text, method, header, cluster.redactor);
  }
  if (method !== undefined || header.length > 0 || status !== undefined) {
    throw new UsageError(
      `-X, -H and --status describe one call, and ${text} names none.`,
      "Type the call itself, as in http://web/books.",
    );
  }
  return kind === "Service"
    ? parseService(text, cluster.namespace)
    : { type: "workload", ...parseWorkload(text, cluster.namespace) };
}

export function questionOf(text: string, flags: QuestionFlags, cluster: Cluster): Question {
  const { maxPods, mesh, meshNamespace, context } = flags;
  const target = parseTarget(text, flags, cluster);
  // A TCP connection that was "open" has no status to explain.
  const seen =
    target.type === "call" && target.protocol === "tcp" && flags.status === "open" ? undefined : flags.status;
  const status = target.type === "call" && seen !== undefined ? parseStatus(seen, target.protocol) : undefined;
  const from = flags.from === undefined ? undefined : parseWorkload(flags.from, cluster.namespace);
  const namespace = checkNamespace(
    from?.namespace ?? (target.type === "call" ? cluster.namespace : (flags.namespace ?? target.namespace)),
  );
  return {
    target,
    from,
    namespace,
    status,
    maxPods,
    mesh,
    meshNamespace: meshNamespace && checkNamespace(meshNamespace),
    context,
  };
}

export async function diagnose(target: string, flags: DiagnoseFlags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  return withCluster(flags, host, async (cluster) => {
    const question = questionOf(target, flags, cluster);
    const { recording, result } = await (flags.filename
      ? (await import("./diagnose-files.js")).recordWithFiles(question, flags.filename, cluster)
      : cluster.record("diagnose", question, (evidence) => examine(question, evidence)));
    const source = { type: "live" as const, capturedAt: recording.capturedAt, context: recording.context };
    try {
      return await printReport(result, source, leniency, flags, host);
    } finally {
      cluster.save(recording);
    }
  });
}
