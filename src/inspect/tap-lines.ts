import type { Labels } from "../evidence/kube-objects.js";
import type { Status } from "../evidence/question.js";
import type { NameValue } from "../evidence/redactor.js";
import { workloadLabel } from "../mesh/kube/workloads.js";
import { type Install, identityOf } from "../mesh/linkerd/install.js";
import { type Exchange, headerOf, type TapPeer } from "../mesh/linkerd/tap-exchanges.js";
import { statusName } from "../mesh/statuses.js";
import { hostPort } from "../support/ip.js";

export interface LinePeer {
  address: string;
  namespace?: string;
  pod?: string;
  workload?: string;
  /** Absent without mTLS. */
  identity?: string;
}

export interface RequestLine {
  type: "request";
  time: string;
  direction: Exchange["direction"];
  source: LinePeer;
  destination: LinePeer;
  method?: string;
  authority?: string;
  path?: string;
  /** A ServiceProfile's route, or the inbound policy's. Tap does not name an outbound HTTPRoute. */
  route?: string;
  authorization?: string;
  /** An HTTP code, a gRPC code's name, "reset", "no-response", "timeout" (no answer was seen) or "pending" (too young to say). */
  status: string;
  httpStatus?: number;
  failed: boolean;
  /** To the response's headers. */
  latencyMs?: number;
  durationMs?: number;
  /** Set in place of `durationMs` when no end was seen. */
  openForMs?: number;
  proxyError?: string;
  headers: Record<"request" | "response" | "trailers", NameValue[]>;
}

/** The stream ended by itself. */
export interface BreakLine {
  type: "break";
  time: string;
  why: string;
}

export type TapLine = RequestLine | BreakLine;

/** The proxy gave up. Tap does not show what it then told its caller, which is usually 502 or 504. */
const NO_RESPONSE = "no-response";
const OWNER_LABELS = { deployment: "Deployment", statefulset: "StatefulSet", daemonset: "DaemonSet", k8s_job: "Job" };

function linePeer({ ip, port, labels }: TapPeer, identity: string | undefined): LinePeer {
  const [owner] = Object.entries(OWNER_LABELS).flatMap(([label, kind]) =>
    labels[label] ? [workloadLabel({ kind, name: labels[label] })] : [],
  );
  return { address: hostPort(ip, port), namespace: labels.namespace, pod: labels.pod, workload: owner, identity };
}

function policyObject(labels: Labels, prefix: "route" | "authz"): string | undefined {
  const [kind, name] = [labels[`${prefix}_kind`], labels[`${prefix}_name`]];
  return name && kind !== "default" ? `${kind}/${name}` : name;
}

/** A proxy names its peer's identity. Its own follows from its pod's ServiceAccount. */
function identitiesOf({ direction, source, destination }: Exchange, install: Install): (string | undefined)[] {
  const [own, peer] = direction === "inbound" ? [destination, source] : [source, destination];
  if (peer.labels.tls !== "true") return [];
  const { namespace, serviceaccount } = own.labels;
  const ownId = namespace && serviceaccount ? identityOf(install, namespace, serviceaccount) : undefined;
  return direction === "inbound" ? [peer.labels.client_id || undefined, ownId] : [ownId, peer.labels.server_id];
}

export function requestLine(
  exchange: Exchange,
  outcome: Pick<RequestLine, "time" | "status" | "failed">,
  install: Install,
): RequestLine {
  const { direction, source, destination, request, response, end } = exchange;
  const [clientId, serverId] = identitiesOf(exchange, install);
  return {
    type: "request",
    time: outcome.time,
    direction,
    source: linePeer(source, clientId),
    destination: linePeer(destination, serverId),
    method: request?.method,
    authority: request?.authority,
    path: request?.path,
    route: exchange.profileRoute ?? policyObject(destination.labels, "route"),
    authorization: policyObject(destination.labels, "authz"),
    status: outcome.status,
    httpStatus: response?.status,
    failed: outcome.failed,
    latencyMs: response?.latencyMs,
    durationMs: end?.durationMs,
    openForMs: exchange.waitedMs,
    proxyError: headerOf(response?.headers, "l5d-proxy-error"),
    headers: { request: request?.headers ?? [], response: response?.headers ?? [], trailers: end?.trailers ?? [] },
  };
}

/** Once a Server has routes of its own, the kubelet's probes match one of those, and only their agent shows them. */
export function isProbe({ direction, source, request, destination: { labels } }: Exchange): boolean {
  if (direction !== "inbound" || source.labels.tls === "true") return false;
  if (request) return headerOf(request.headers, "user-agent")?.startsWith("kube-probe/") ?? false;
  return labels.route_kind === "default" && labels.route_name === "probe";
}

export function statusWord({ end }: Exchange, status: Status | undefined): string | undefined {
  return end?.answered === false && end.resetCode === undefined ? NO_RESPONSE : status && statusName(status);
}

export function hasStatus({ status, httpStatus, failed }: RequestLine, wanted: string): boolean {
  if (wanted === "failed") return failed;
  if (status === NO_RESPONSE) return [NO_RESPONSE, "reset", "timeout", "5xx", "502", "504"].includes(wanted);
  return (
    wanted === status || (/^\d/.test(wanted) && new RegExp(`^${wanted.replace(/\D/g, ".")}$`).test(`${httpStatus}`))
  );
}
