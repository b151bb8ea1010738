import { examineEnvoy } from "../../diagnosis/envoy/examine.js";
import type { Examination } from "../../diagnosis/examination.js";
import { optional } from "../../evidence/attempt.js";
import { ENVOY_COMMAND, type EnvoyQuestion } from "../../evidence/envoy/question.js";
import type { Evidence } from "../../evidence/evidence.js";
import { entrancesOf, listenerLabel } from "../../mesh/envoy/passage.js";
import { dumpOf } from "../../mesh/envoy/sync.js";
import { type ExitCode, UsageError } from "../../support/errors.js";
import { canonicalIp, isIP } from "../../support/ip.js";
import { listOf } from "../../support/text.js";
import { parseCall, parseStatus } from "../call-target.js";
import { type Cluster, withCluster } from "../cluster.js";
import type { DiagnoseFlags } from "../diagnose.js";
import type { Host } from "../host.js";
import { kindOf } from "../names.js";
import { leniencyOf, printReport } from "../reporting.js";
import { proxyAt, proxyInFile } from "./proxy.js";
import { type XdsSourceFlags, xdsSource } from "./source.js";

export interface EnvoyFlags extends XdsSourceFlags {
  admin?: string;
  dump?: string;
  listener?: string;
  sourceIp?: string;
  clientIdentity?: string[];
}

type Flags = DiagnoseFlags & EnvoyFlags;

async function questionOf(text: string, flags: Flags, { redactor }: Cluster, host: Host): Promise<EnvoyQuestion> {
  const { admin, dump, listener, sourceIp, clientIdentity: identity } = flags;
  if (admin === undefined && dump === undefined)
    throw new UsageError(
      "Those flags describe one Envoy, and none was named.",
      "Add --admin HOST:PORT, or --dump FILE.",
    );
  if (kindOf(text))
    throw new UsageError(
      `${text} is in Kubernetes, and --admin and --dump read one Envoy.`,
      "Type a call, as in http://localhost:10000/books.",
    );
  if (sourceIp !== undefined && !isIP(sourceIp))
    throw new UsageError("--source-ip is not an IP address.", "Write one such as 10.0.0.7.");
  // The call comes first: a match on a credential is run against it while the config is redacted.
  const target = parseCall(text, flags.method, flags.header ?? [], redactor);
  if (identity && target.scheme !== "https")
    throw new UsageError("--client-identity needs a call over TLS.", "Write the URL with https://.");
  const seen = target.scheme === "tcp" && flags.status === "open" ? undefined : flags.status;
  const status = seen === undefined ? undefined : parseStatus(seen, target.protocol);
  const source = await xdsSource(flags, host);
  const proxy = admin === undefined ? await proxyInFile(dump ?? "", source, redactor) : proxyAt(admin, source);
  return { target, status, proxy, listener, sourceIp: sourceIp && canonicalIp(sourceIp), identity };
}

/** A name that no listener has, not even a warming or rejected one, is a slip and no fault of the Envoy's. */
function checkListener(question: EnvoyQuestion, evidence: Evidence): void {
  const dump = optional(() => dumpOf(question.proxy, evidence));
  if (!dump || !/^[^:]*\D[^:]*$/.test(question.listener ?? "")) return;
  const known = [...dump.resources, ...dump.warming, ...dump.rejections.flatMap(({ resource }) => resource ?? [])];
  const listeners = known.filter((each) => each.type === "lds");
  if (listeners.length > 0 && entrancesOf(question, listeners).length === 0)
    throw new UsageError(
      `This Envoy has no TCP listener ${question.listener}.`,
      `It has ${listOf(listeners.map(listenerLabel), 10)}.`,
    );
}

export async function diagnoseEnvoy(target: string, flags: Flags, host: Host): Promise<ExitCode> {
  const leniency = await leniencyOf(flags);
  return withCluster(flags, host, async (cluster) => {
    const question = await questionOf(target, flags, cluster, host);
    const { name, isFile, xds } = question.proxy;
    const judge = (evidence: Evidence): Examination => {
      const examination = examineEnvoy(question, evidence);
      checkListener(question, evidence);
      return examination;
    };
    const stored = { ...question, proxy: { name, isFile, xds } };
    const { recording, result } = await cluster.record(ENVOY_COMMAND, stored, judge, isFile ? Date.now() : undefined);
    const source = {
      type: isFile ? ("files" as const) : ("live" as const),
      capturedAt: recording.capturedAt,
      context: "",
    };
    try {
      return await printReport(result, source, leniency, flags, host);
    } finally {
      cluster.save(recording);
    }
  });
}
