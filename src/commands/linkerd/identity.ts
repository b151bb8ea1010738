import type { Report } from "../../diagnosis/report.js";
import { Evidence } from "../../evidence/evidence.js";
import { withoutToken } from "../../evidence/linkerd/identity-certify.js";
import {
  type CertifyQuestion,
  type IdentityQuestion,
  isIdentityQuestion,
} from "../../evidence/linkerd/identity-question.js";
import { damagedRecording, type Recording } from "../../evidence/recording.js";
import { identityView } from "../../inspect/identity-view.js";
import { toJson, toYaml } from "../../render/data.js";
import { identityText } from "../../render/linkerd/identity-text.js";
import { EXIT, type ExitCode, UsageError } from "../../support/errors.js";
import { type Cluster, type ClusterFlags, withCluster } from "../cluster.js";
import { questionOf } from "../diagnose.js";
import type { Host } from "../host.js";
import { checkNamespace } from "../names.js";
import { sourceOf } from "../replay.js";
import { type CertifyFlags, certifyInputs } from "./certify-inputs.js";
import { IDENTITY_COMMAND, liveSource, replayWatch, type WatchFlags, watchIdentity } from "./identity-watch.js";
import type { Replay, ViewFormat } from "./replay.js";

export interface IdentityFlags extends ClusterFlags, CertifyFlags, WatchFlags {
  from?: string;
  identity?: string;
  watch?: boolean;
  maxPods: number;
  meshNamespace?: string;
}

function checkFlags(target: string | undefined, { identity, from, watch, certify, duration }: IdentityFlags): void {
  if (identity !== undefined && (target ?? from) !== undefined)
    throw new UsageError(
      "A target and --from need Kubernetes, which --identity leaves alone.",
      "Leave them out; --certify takes the identity from the token or from --name.",
    );
  if (watch && certify)
    throw new UsageError("--certify with --watch would issue one certificate after another.", "Use one of them.");
  if (!watch && duration !== undefined)
    throw new UsageError("--duration is for --watch.", "Add --watch; the deadline is --timeout.");
}

function identityQuestionOf(
  target: string | undefined,
  flags: IdentityFlags,
  certify: CertifyQuestion | undefined,
  cluster: Cluster,
): IdentityQuestion {
  const { identity: address, from, watch, maxPods, context } = flags;
  const meshNamespace = flags.meshNamespace && checkNamespace(flags.meshNamespace);
  const common = { certify, watch, maxPods, meshNamespace, context };
  if (address !== undefined) return { address, namespace: "", ...common };
  const named = target ?? from;
  const about = named === undefined ? undefined : questionOf(named, { ...flags, from: target && from }, cluster);
  return { about, namespace: about?.namespace ?? checkNamespace(cluster.namespace), ...common };
}

async function print(
  recording: Recording<IdentityQuestion>,
  source: Report["source"],
  output: ViewFormat,
  host: Host,
): Promise<ExitCode> {
  const view = identityView(recording.question, source, new Evidence(recording));
  await host.out(
    output === "text" ? identityText(view, host.terminal) : output === "json" ? toJson(view) : toYaml(view),
  );
  return EXIT[view.verdict];
}

export async function identity(target: string | undefined, flags: IdentityFlags, host: Host): Promise<ExitCode> {
  checkFlags(target, flags);
  const inputs = await certifyInputs(flags);
  return withCluster(flags, host, async (cluster) => {
    const question = identityQuestionOf(target, flags, inputs?.question, cluster);
    if (flags.watch) return watchIdentity(question, flags, cluster, host);
    const collected = await cluster.record(IDENTITY_COMMAND, question, (evidence) =>
      identityView(question, liveSource(evidence.now), evidence, inputs?.credentials),
    );
    // What is printed is judged afresh from what is saved, so neither can hold the token.
    const recording = inputs ? withoutToken(collected.recording, inputs.credentials.token) : collected.recording;
    try {
      return await print(recording, { ...sourceOf(recording), type: "live" }, flags.output, host);
    } finally {
      cluster.save(recording);
    }
  });
}

export const replayIdentity: Replay = (recording, name, output, host) => {
  const { question } = recording;
  if (!isIdentityQuestion(question)) throw damagedRecording(name, "its question is damaged");
  return question.watch
    ? replayWatch({ ...recording, question }, name, output, host)
    : print({ ...recording, question }, sourceOf(recording), output, host);
};
