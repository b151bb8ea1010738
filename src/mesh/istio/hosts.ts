import type { Evidence } from "../../evidence/evidence.js";
import type { DestinationRule, ServiceEntry, VirtualService } from "../../evidence/istio/objects.js";
import type { Service, ServicePort } from "../../evidence/kube-objects.js";
import { onceFor, unique } from "../../support/collections.js";
import { isSlipFor } from "../../support/nearest.js";
import type { Config } from "../envoy/config.js";
import { oldestFirst } from "../kube/refs.js";
import { findService, portField, servicePort, tcpServicePorts } from "../kube/services.js";
import { BLACK_HOLE, PASSTHROUGH } from "./branches.js";
import type { Call } from "./call.js";
import { meshConfigOf } from "./control-plane.js";
import {
  type ClusterName,
  coveringIn,
  entriesCovering,
  fullHost,
  isExportedTo,
  parseClusterName,
  serviceNameOf,
  writtenHosts,
} from "./declared.js";
import type { Hop } from "./hops.js";
import { journeyOf } from "./journey.js";

// Hosts as the registry declares them, beside what a proxy holds of them.

/** The Service or ServiceEntry that declares a host. */
export function registrantOf(host: string, call: Call, evidence: Evidence): Service | ServiceEntry | undefined {
  const name = serviceNameOf(host, call.install);
  return (name && findService(name, evidence)) ?? entriesFor(host, call, evidence)[0];
}

/** Those that the caller may see come first. */
export function entriesFor(host: string, call: Call, evidence: Evidence): ServiceEntry[] {
  const entries = entriesCovering(host, call, evidence);
  const isHidden = (entry: ServiceEntry): number =>
    Number(!isExportedTo(entry, call.caller.namespace, meshConfigOf(call.install, evidence)));
  return entries.sort((a, b) => isHidden(a) - isHidden(b));
}

export const isService = (registrant: Service | ServiceEntry): registrant is Service => registrant.kind === "Service";

export function portsOf(registrant: Service | ServiceEntry): number[] {
  return isService(registrant)
    ? tcpServicePorts(registrant).map(({ port }) => port)
    : (registrant.spec.ports ?? []).flatMap(({ number }) => number ?? []);
}

export const holdsHost = ({ config }: Hop, { host, port }: ClusterName): boolean =>
  config.find("cds", `outbound|${port}||${host}`) !== undefined;

/** Whether any cluster of the proxy is for this host. */
export const knowsHost = ({ config }: Hop, host: string): boolean => hostsIn(config).has(host);

const hostsIn = onceFor(
  (config: Config) => new Set(config.all("cds").flatMap(({ name }) => parseClusterName(name)?.host ?? [])),
);

const strangersTo = onceFor((_: Config) => new WeakMap<object, unknown[]>());

/** The objects that can have been meant for a host: those that may cover it, and those with a host that the proxy does not know. */
export function meantNear<T extends VirtualService | DestinationRule>(
  objects: readonly T[],
  host: string,
  hop: Hop,
): T[] {
  const known = strangersTo(hop.config);
  const isStrange = (object: T): boolean =>
    writtenHosts(object).some((each) => !knowsHost(hop, fullHost(each, object, hop.call.install)));
  if (!known.has(objects)) known.set(objects, objects.filter(isStrange));
  return oldestFirst(unique([...coveringIn(objects, host, hop.call.install), ...(known.get(objects) as T[])]));
}

/** Under REGISTRY_ONLY, what no host claims ends in a virtual host or a cluster that exists to refuse it. */
export function isBlackHoled({ trace }: Hop): boolean {
  return trace.host?.value.name === "block_all" || trace.legs.some(({ name }) => name === BLACK_HOLE);
}

export const isPassedThrough = ({ trace }: Hop): boolean => trace.legs.some(({ name }) => name === PASSTHROUGH);

/** Whether `written`, which names nothing that exists, was meant for `host`: web in another namespace, web.shop, or a slip. */
export function isMeantFor(written: string, host: string): boolean {
  const [name = "", ...rest] = written.split(".");
  const [wanted = "", ...wantedRest] = host.split(".");
  if (rest.length === 0) return name === wanted || isSlipFor(name, wanted, [wanted]);
  return host.startsWith(`${written}.`) || (rest.join() === wantedRest.join() && isSlipFor(name, wanted, [wanted]));
}

/** How istiod reads a Service's port: by its appProtocol, else by its name's first word. Undefined where it sniffs. */
export function declaredProtocol({ appProtocol, name = "" }: ServicePort): "http" | "http2" | "tcp" | undefined {
  const word =
    (appProtocol?.replace("kubernetes.io/h2c", "http2") ?? name)
      .toLowerCase()
      .replace(/^grpc-web.*/, "grpc")
      .split("-")[0] ?? "";
  if (word === "http" || word === "http2" || word === "grpc") return word === "http" ? "http" : "http2";
  return ["tcp", "tls", "https", "mongo", "mysql", "redis"].includes(word) ? "tcp" : undefined;
}

export function protocolField(service: Service, port: number): string {
  return portField(service, port, servicePort(service, port)?.appProtocol ? "appProtocol" : "name");
}

/** Whether a proxy further on ends the calls that this hop lets through. */
export function failsBehind(hop: Hop, evidence: Evidence): boolean {
  return journeyOf(hop.call, evidence).hops.some(
    (each) => each.ok && each.value.scope.startsWith(hop.scope) && each.value.link && each.value.trace.ending,
  );
}
