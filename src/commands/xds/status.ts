import { mapTogether } from "../../evidence/attempt.js";
import type { PlainEnvoy } from "../../evidence/envoy/proxy.js";
import { Evidence } from "../../evidence/evidence.js";
import { ALL_NAMESPACES } from "../../evidence/kube-queries.js";
import { damagedRecording, type Recording } from "../../evidence/recording.js";
import { type StatusPart, statusView } from "../../inspect/xds/status.js";
import { envoyStatus } from "../../inspect/xds/status-envoy.js";
import { istioStatus } from "../../inspect/xds/status-istio.js";
import { isStatusQuestion, type MeshScope, type StatusQuestion } from "../../inspect/xds/status-question.js";
import { toJson, toYaml } from "../../render/data.js";
import { statusText } from "../../render/xds/status.js";
import { unique } from "../../support/collections.js";
import { CannotTellError, EXIT, type ExitCode, UsageError } from "../../support/errors.js";
import { capitalize } from "../../support/text.js";
import { type Cluster, type ClusterFlags, withCluster } from "../cluster.js";
import type { Host } from "../host.js";
import { checkNamespace, parseWorkload } from "../names.js";
import type { ReportFlags } from "../reporting.js";
import { proxyAt, proxyInFile } from "./proxy.js";
import { strayServerFlag, type XdsSourceFlags, xdsSource } from "./source.js";

export interface StatusFlags extends ClusterFlags, XdsSourceFlags {
  admin?: string[];
  dump?: string[];
  allNamespaces?: boolean;
  meshNamespace?: string;
  maxPods: number;
  output: "text" | "json" | "yaml";
}

const COMMAND = "xds status";

function partsOf(question: MeshScope | { envoys: PlainEnvoy[] }, evidence: Evidence): StatusPart[] {
  return "envoys" in question
    ? mapTogether(question.envoys, (proxy) => envoyStatus(proxy, evidence))
    : istioStatus(question, evidence);
}

async function envoysOf(flags: StatusFlags, cluster: Cluster, host: Host): Promise<PlainEnvoy[]> {
  const source = await xdsSource(flags, host);
  const files = await Promise.all(unique(flags.dump ?? []).map((path) => proxyInFile(path, source, cluster.redactor)));
  return [...unique(flags.admin ?? []).map((address) => proxyAt(address, source)), ...files];
}

function scopeOf(word: string | undefined, flags: StatusFlags, cluster: Cluster): MeshScope {
  const { maxPods, allNamespaces } = flags;
  const common = { maxPods, meshNamespace: flags.meshNamespace && checkNamespace(flags.meshNamespace) };
  if (allNamespaces) return { ...common, namespace: ALL_NAMESPACES };
  const namespace = checkNamespace(cluster.namespace);
  const workload = word === undefined ? undefined : parseWorkload(word, namespace);
  if (workload || flags.namespace !== undefined)
    return { ...common, namespace: workload?.namespace ?? namespace, workload };
  return { ...common, namespace: ALL_NAMESPACES, fallback: namespace };
}

function checkFlags(word: string | undefined, flags: StatusFlags): void {
  const namesEnvoys = Boolean(flags.admin ?? flags.dump);
  if (namesEnvoys && (word !== undefined || flags.allNamespaces))
    throw new UsageError(
      "--admin and --dump name Envoys outside a mesh, and take no workload and no -A.",
      "Leave one of them out.",
    );
  if (!namesEnvoys && (flags.xds ?? flags.bootstrap ?? flags.protocol ?? strayServerFlag(flags)) !== undefined)
    throw new UsageError("No Envoy was named.", "Add --admin HOST:PORT, or --dump FILE.");
  if (flags.allNamespaces && word !== undefined)
    throw new UsageError("A workload is in one namespace, so it takes no -A.", "Use -n NAMESPACE.");
}

/** When no proxy could be looked at, a person gets one error, and a program gets the view beside it. */
async function printStatus(parts: readonly StatusPart[], output: StatusFlags["output"], host: Host): Promise<ExitCode> {
  const view = statusView(parts);
  const obstacle = view.proxies.length === 0 && view.unknowns.length === 1 ? view.unknowns[0] : undefined;
  if (output !== "text") await host.out(output === "json" ? toJson(view) : toYaml(view));
  else if (!obstacle) await host.out(statusText(view, host.terminal));
  if (obstacle) throw new CannotTellError(`${capitalize(obstacle.why).replace(/\.$/, "")}.`, obstacle.help);
  return EXIT[view.verdict];
}

export async function xdsStatus(word: string | undefined, flags: StatusFlags, host: Host): Promise<ExitCode> {
  checkFlags(word, flags);
  return withCluster(flags, host, async (cluster) => {
    const asked =
      flags.admin || flags.dump ? { envoys: await envoysOf(flags, cluster, host) } : scopeOf(word, flags, cluster);
    // The rest of an Envoy's source holds credentials.
    const question: StatusQuestion =
      "envoys" in asked ? { envoys: asked.envoys.map(({ name, isFile, xds }) => ({ name, isFile, xds })) } : asked;
    const since = flags.dump ? Date.now() : undefined;
    const { recording, result } = await cluster.record(
      COMMAND,
      question,
      (evidence) => partsOf(asked, evidence),
      since,
    );
    try {
      return await printStatus(result, flags.output, host);
    } finally {
      cluster.save(recording);
    }
  });
}

export function replayStatus(
  recording: Recording<unknown>,
  file: string,
  { output }: ReportFlags,
  host: Host,
): Promise<ExitCode> {
  const { question } = recording;
  if (!isStatusQuestion(question)) throw damagedRecording(file, "its question is damaged");
  if (output !== "text" && output !== "json" && output !== "yaml")
    throw new UsageError(`A recording of ${COMMAND} has no ${output} output.`, "Use -o text, json or yaml.");
  return printStatus(partsOf(question, new Evidence(recording)), output, host);
}
