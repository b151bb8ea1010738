import type { TapEnd, TapQuestion } from "../../evidence/linkerd/tap-question.js";
import { statusName } from "../../mesh/statuses.js";
import { UsageError } from "../../support/errors.js";
import { parseGrpcCode } from "../../support/grpc-codes.js";
import { splitHostPort } from "../../support/ip.js";
import { parseCall, parseMethod, parseStatus } from "../call-target.js";
import type { Cluster, ClusterFlags } from "../cluster.js";
import { checkNamespace, kindOf, parseService, parseWorkload, refuseMistypedKind } from "../names.js";
import type { ViewFormat } from "./replay.js";

export interface TapFlags extends ClusterFlags {
  output: ViewFormat;
  from?: string;
  to?: string;
  method?: string;
  path?: string;
  status?: string[];
  limit?: number;
  /** Milliseconds. */
  duration?: number;
  watch?: boolean;
  headers?: boolean;
  probes?: boolean;
  maxRps: number;
  maxPods: number;
  meshNamespace?: string;
}

function parseEnd(text: string, namespace: string, cluster: Cluster): TapEnd {
  const named = /^(?:ns|namespaces?)\/(.*)$/is.exec(text)?.[1];
  if (named !== undefined) return { type: "namespace", namespace: checkNamespace(named) };
  const kind = kindOf(text);
  if (kind)
    return kind === "Service" ? parseService(text, namespace) : { type: "workload", ...parseWorkload(text, namespace) };
  refuseMistypedKind(text);
  if (/[/?#@]/.test(text))
    throw new UsageError("Tap takes a host, not a URL.", "Write HOST[:PORT], and give the path to --path.");
  const { host, port } = parseCall(text, undefined, [], cluster.redactor);
  return { type: "host", namespace, host, port: splitHostPort(text).port === undefined ? undefined : port };
}

function parseWantedStatus(text: string): string {
  const word = text.trim().toLowerCase();
  if (/^([1-5]xx|failed|no-response)$/.test(word)) return word;
  if (/^([1-5]\d\d|reset|timeout)$/.test(word) || parseGrpcCode(word)) return statusName(parseStatus(word, "http"));
  throw new UsageError(
    `"${text}" is not a status that tap can show.`,
    "--status takes an HTTP code, a class such as 5xx, a gRPC code's name, reset, timeout or failed.",
  );
}

function parsePath(path: string): string {
  if (!path.startsWith("/")) throw new UsageError("The --path value does not start with /.", "Write --path /books.");
  if (/[?#]/.test(path)) throw new UsageError("--path cannot match a query.", "Leave out the ? and what follows it.");
  return path;
}

function endsOf(target: string | undefined, flags: TapFlags, cluster: Cluster): Pick<TapQuestion, "tapped" | "to"> {
  const { from, to } = flags;
  const namespace = checkNamespace(cluster.namespace);
  if (from !== undefined) {
    if (target !== undefined && to !== undefined)
      throw new UsageError("With --from, the target is the destination, and so is --to.", "Leave one of them out.");
    const caller = parseWorkload(from, namespace);
    const destination = target ?? to;
    return {
      tapped: { type: "workload", ...caller },
      to: destination === undefined ? undefined : parseEnd(destination, caller.namespace, cluster),
    };
  }
  if (target === undefined)
    throw new UsageError("Name what to tap.", "Write deploy/NAME, svc/NAME or ns/NAME, or a caller with --from.");
  const tapped = parseEnd(target, namespace, cluster);
  if (to !== undefined && (tapped.type === "service" || tapped.type === "host"))
    throw new UsageError(`${target} makes no calls, so --to matches none.`, "Tap its workload, as in deploy/NAME.");
  return { tapped, to: to === undefined ? undefined : parseEnd(to, tapped.namespace, cluster) };
}

export function tapQuestionOf(target: string | undefined, flags: TapFlags, cluster: Cluster): TapQuestion {
  const { method, path, status = [], limit, maxRps, maxPods, meshNamespace, context } = flags;
  return {
    method: method === undefined ? undefined : parseMethod(method),
    pathPrefix: path === undefined ? undefined : parsePath(path),
    statuses: status.flatMap((list) => list.split(",")).map(parseWantedStatus),
    ...endsOf(target, flags, cluster),
    watch: flags.watch === true,
    showProbes: flags.probes === true,
    showHeaders: flags.headers === true,
    limit,
    maxRps,
    maxPods,
    meshNamespace: meshNamespace && checkNamespace(meshNamespace),
    context,
  };
}
