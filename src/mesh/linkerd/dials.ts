import { attempt, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { CallTarget, Question, ServiceTarget } from "../../evidence/question.js";
import { UsageError } from "../../support/errors.js";
import { cidrContains, hostPort, isIP, splitHostPort } from "../../support/ip.js";
import { type Destination, isPublicName, resolveHost } from "../kube/dns.js";
import { fqdnOf, parseAuthority } from "../kube/services.js";
import type { CallingWorkload } from "../kube/workloads.js";
import type { Call } from "./call.js";
import type { Install } from "./install.js";
import { isIngressMode } from "./proxy.js";

// What a target stands for: the host, port and request that a caller dials.

export type Dial = Pick<Call, "origin" | "label" | "host" | "port" | "destination"> &
  Partial<Pick<Call, "protocol" | "http2" | "request" | "byName">>;

export interface Setting {
  question: Question;
  install: Install;
  evidence: Evidence;
}

const OVERRIDE_HEADER = "l5d-dst-override";

function destinationOf(host: string, byName: boolean, { question, install, evidence }: Setting): Destination {
  const outside: Destination = { type: "outside", host };
  // An ingress-mode proxy passes the name to the control plane as it is, with no DNS search path.
  if (byName && !parseAuthority(host.replace(/\.$/, ""), install.clusterDomain)) return outside;
  const resolved = attempt(() => resolveHost(host, question.namespace, install.clusterDomain, evidence));
  // Ruling out every namespace takes rights that most users lack, and a plainly public host does not need them.
  const isPublic = isIP(host) ? !install.clusterNetworks.some((cidr) => cidrContains(cidr, host)) : isPublicName(host);
  return !resolved.ok && isPublic ? outside : unwrap(resolved);
}

export function namedDial(target: CallTarget, from: CallingWorkload | undefined, setting: Setting): Dial {
  const { protocol, scheme, method, path, query, headers } = target;
  const header = (wanted: string): string | undefined => headers.find(([name]) => name === wanted)?.[1];
  // An ingress-mode proxy goes where this header says, whatever was dialled. A sidecar ignores it.
  const override = protocol !== "tcp" && from?.pods.some(isIngressMode) ? header(OVERRIDE_HEADER) : undefined;
  const { host, port = 80 } = override ? splitHostPort(override) : target;
  if (Number.isNaN(port))
    throw new UsageError(`The ${OVERRIDE_HEADER} header is not HOST[:PORT].`, "Pass it as the ingress sends it.");
  const requestHost = splitHostPort(header("host") ?? target.host).host;
  return {
    origin: "named",
    label: hostPort(host, port),
    host,
    port,
    destination: destinationOf(host, override !== undefined, setting),
    protocol,
    http2: protocol === "grpc" || scheme === "h2c",
    request: protocol === "tcp" ? undefined : { method, host: requestHost, path, query, headers },
    byName: override !== undefined,
  };
}

export function serviceDial(
  origin: Call["origin"],
  target: ServiceTarget & { port: number },
  { install, evidence }: Setting,
): Dial {
  const host = fqdnOf(target, install.clusterDomain);
  const destination: Destination = resolveHost(host, target.namespace, install.clusterDomain, evidence);
  return { origin, label: `${target.name}.${target.namespace}:${target.port}`, host, port: target.port, destination };
}
