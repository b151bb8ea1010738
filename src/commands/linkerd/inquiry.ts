import type { Inquiry, ViewName, WorkloadTarget } from "../../inspect/inquiry.js";
import { UsageError } from "../../support/errors.js";
import { canonicalIp, isIP, splitHostPort } from "../../support/ip.js";
import { parseCall } from "../call-target.js";
import type { Cluster, ClusterFlags } from "../cluster.js";
import { checkNamespace, kindOf, parseService, parseWorkload, refuseMistypedKind } from "../names.js";
import type { ViewFormat } from "./replay.js";

export interface ViewFlags extends ClusterFlags {
  output: ViewFormat;
  from?: string;
  replica?: string;
  destination?: string;
  policy?: string;
  method?: string;
  path?: string;
  header?: string[];
  watch?: true;
  /** Milliseconds. */
  duration?: number;
  maxPods: number;
  meshNamespace?: string;
}

const FORMS = "Write svc/NAME[:PORT], or an authority such as web.shop.svc.cluster.local:80.";

function parseWorkloadPort(text: string, namespace: string): WorkloadTarget {
  const colon = text.indexOf(":");
  const workload = parseWorkload(colon < 0 ? text : text.slice(0, colon), namespace);
  return {
    type: "workload",
    ...workload,
    port: colon < 0 ? undefined : parseService(`svc/x${text.slice(colon)}`, namespace).port,
  };
}

function parseTarget(view: ViewName, text: string, namespace: string, cluster: Cluster): Inquiry["target"] {
  const kind = kindOf(text);
  if (kind === "Service") return parseService(text, namespace);
  if (kind && view === "policy") return parseWorkloadPort(text, namespace);
  if (kind) throw new UsageError(`meshdx linkerd ${view} asks about a Service, and ${text} is a workload.`, FORMS);
  refuseMistypedKind(text);
  // The target is not quoted, since a URL can hold a password.
  if (/[/@?#]/.test(text)) throw new UsageError("The target is neither svc/NAME nor HOST[:PORT].", FORMS);
  const { host, port = 80 } = splitHostPort(text.toLowerCase());
  if (Number.isNaN(port)) throw new UsageError("The target's port is not a number from 1 to 65535.", FORMS);
  if (isIP(host) && view === "endpoints")
    throw new UsageError(
      "Get takes a name, and no IP address.",
      `See what is there with: meshdx linkerd profile ${text}`,
    );
  if (isIP(host)) return { type: "authority", host: canonicalIp(host), port };
  try {
    parseCall(`http://${host}`, undefined, [], cluster.redactor);
  } catch {
    throw new UsageError("The target is not a valid host name or IP address.", FORMS);
  }
  return { type: "authority", host: host.replace(/\.$/, ""), port };
}

function parseRequest({ method, path, header }: ViewFlags, cluster: Cluster): Inquiry["request"] {
  if (method === undefined && path === undefined && header === undefined) return undefined;
  if (path !== undefined && !path.startsWith("/"))
    throw new UsageError("--path does not start with a slash.", "Write it as in --path /books/1.");
  const call = parseCall(`http://host${path ?? "/"}`, method, header ?? [], cluster.redactor);
  return { method: call.method, path: call.path, query: call.query, headers: call.headers };
}

function checkDirect(view: ViewName, { target, from }: Inquiry, flags: ViewFlags): void {
  const refuse = (what: string, help: string): never => {
    throw new UsageError(`${what} needs Kubernetes, which --destination and --policy leave alone.`, help);
  };
  if (view === "policy" && flags.policy === undefined)
    throw new UsageError("--destination alone does not reach the policy API.", "Add --policy HOST:PORT.");
  if (flags.replica !== undefined) refuse("--replica", "Give that replica's own address.");
  if (target.type !== "authority" && typeof target.port === "string") refuse("A port's name", "Give its number.");
  if (target.type !== "workload") return;
  if (target.kind !== "Pod" || target.port === undefined) refuse("Finding pods and ports", "Write pod/NAME:PORT.");
  if (from) refuse("The identity and address of --from", "Leave --from out, and read the authorizations.");
}

export function inquiryOf(view: ViewName, text: string, flags: ViewFlags, cluster: Cluster): Inquiry {
  const { destination, policy, replica, maxPods, meshNamespace, context, watch } = flags;
  if (flags.duration !== undefined && !watch) throw new UsageError("--duration ends a watch.", "Add --watch.");
  const direct = (destination ?? policy) === undefined ? undefined : { destination, policy };
  const usual = checkNamespace(direct ? (flags.namespace ?? "default") : cluster.namespace);
  const target = parseTarget(view, text, usual, cluster);
  const from = flags.from === undefined ? undefined : parseWorkload(flags.from, usual);
  const home = target.type === "authority" ? /([^.]+)\.svc(\.|$)/.exec(target.host)?.[1] : target.namespace;
  const inquiry = {
    target,
    from,
    namespace: checkNamespace(from?.namespace ?? flags.namespace ?? home ?? usual),
    request: parseRequest(flags, cluster),
    replica,
    direct,
    maxPods,
    meshNamespace: meshNamespace && checkNamespace(meshNamespace),
    context,
    watch,
  };
  if (direct) checkDirect(view, inquiry, flags);
  return inquiry;
}
