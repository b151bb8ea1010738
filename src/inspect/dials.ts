import { optional } from "../evidence/attempt.js";
import type { Service } from "../evidence/kube-objects.js";
import type { Asker } from "../evidence/linkerd/apis.js";
import { type Destination, resolveHost } from "../mesh/kube/dns.js";
import { namesOf } from "../mesh/kube/refs.js";
import {
  chosenPorts,
  findService,
  fqdnOf,
  isHeadless,
  parseAuthority,
  type ServiceAddress,
  servicePort,
  servicesIn,
  tcpServicePorts,
} from "../mesh/kube/services.js";
import { askerOf, type Call, type Caller } from "../mesh/linkerd/call.js";
import { anyCaller, callersOf } from "../mesh/linkerd/callers.js";
import type { Install } from "../mesh/linkerd/install.js";
import { hostPort, isIP } from "../support/ip.js";
import { suggestion } from "../support/nearest.js";
import { listOf } from "../support/text.js";
import type { AuthorityTarget } from "./inquiry.js";
import { requestTo, type Setting } from "./setting.js";

const USUAL_DOMAIN = "cluster.local";

/** One port of the target, as one caller asks about it. */
export interface Dial {
  /** The full name, or the IP that was typed. */
  host: string;
  /** What GetProfile and the outbound API are asked about: for svc/NAME its ClusterIP, as by a sidecar. */
  askedHost: string;
  port: number;
  asker: Asker;
  /** Present when Kubernetes has a Service there. */
  call?: Call & { destination: { service: Service } };
}

function hostOf({ service, hostname }: { service: Service; hostname?: string }, domain: string): string {
  return `${hostname ? `${hostname}.` : ""}${fqdnOf(service.metadata, domain)}`;
}

/** Completes a short name as a pod's DNS would, since the controllers take only full ones. */
function fullHost({ host }: AuthorityTarget, { inquiry: { namespace }, install, evidence }: Setting): string {
  const domain = install?.clusterDomain ?? USUAL_DOMAIN;
  if (isIP(host) || host.includes(".svc.")) return host;
  if (host.endsWith(".svc")) return `${host}.${domain}`;
  const found = install && resolveHost(host, namespace, domain, evidence);
  if (found?.via) return fqdnOf(found.via.metadata, domain);
  if (found?.type === "missing") return fqdnOf(found, domain);
  if (found && "service" in found) return hostOf(found, domain);
  const [name = "", inNamespace = namespace, extra] = host.split(".");
  return found || extra ? host : fqdnOf({ name, namespace: inNamespace }, domain);
}

/** The Service behind a host, with a remark on whatever keeps calls from reaching it. */
function serviceAt(host: string, port: number, install: Install, setting: Setting): Service | undefined {
  const { evidence, remarks, inquiry } = setting;
  if (isIP(host)) {
    const found = optional(() => resolveHost(host, inquiry.namespace, install.clusterDomain, evidence));
    return found?.type === "service" ? found.service : undefined;
  }
  const address: ServiceAddress | undefined = parseAuthority(hostPort(host, port), install.clusterDomain);
  const all = address && remarks.orUnknown(() => servicesIn(address.namespace, evidence));
  if (!address || !all) return undefined;
  const service = findService(address, evidence);
  if (!service) {
    const help = `${suggestion(address.name, namesOf(all))}Check the name and -n.`;
    remarks.problem("unroutable", `Namespace ${address.namespace} has no Service ${address.name}.`, help);
  } else if (service.spec.type === "ExternalName") {
    remarks.notes.push(`Service ${address.name} is a DNS alias, so a proxy asks about ${service.spec.externalName}.`);
    return undefined;
  }
  return service;
}

/** DNS follows an ExternalName before any proxy is involved, so the proxy asks about the Service that it leads to. */
function unaliased(host: string, { inquiry, install, evidence, remarks }: Setting): string {
  if (!install || !host.includes(".svc.")) return host;
  const found = optional(() => resolveHost(host, inquiry.namespace, install.clusterDomain, evidence));
  if (!found?.via || !("service" in found)) return host;
  const target = hostOf(found, install.clusterDomain);
  remarks.notes.push(`Service ${found.via.metadata.name} is a DNS alias for ${target}, which is shown in its place.`);
  return target;
}

function callersOn(
  destination: Destination & { service: Service },
  port: number,
  install: Install,
  setting: Setting,
): Caller[] {
  const { from, inquiry, evidence, remarks } = setting;
  if (from) return callersOf(from, { install, destination, port, maxPods: inquiry.maxPods }, evidence);
  // Only such a Service gives nothing to a caller without a node; any other then gives all its zones.
  const isLocal = destination.service.spec.internalTrafficPolicy === "Local";
  const placed: Destination = isLocal ? destination : { type: "outside", host: "" };
  const caller = anyCaller(install, inquiry.namespace, placed, evidence);
  if (caller.node)
    remarks.notes.push(`internalTrafficPolicy is Local, so this is what node ${caller.node} gets. Add --from.`);
  return [caller];
}

function dialsOn(typedHost: string, port: number, setting: Setting): Dial[] {
  const host = unaliased(typedHost, setting);
  const { inquiry, install, from, remarks } = setting;
  const service = install && serviceAt(host, port, install, setting);
  if (!install || !service) {
    const [pod] = from?.pods ?? [];
    const name = pod?.metadata.name ?? (inquiry.from?.kind === "Pod" ? inquiry.from.name : undefined);
    return [
      { host, askedHost: host, port, asker: { namespace: inquiry.namespace, pod: name, node: pod?.spec.nodeName } },
    ];
  }
  const { hostname } = parseAuthority(hostPort(host, port), install.clusterDomain) ?? {};
  const destination = { type: isHeadless(service) ? "headless" : "service", service, hostname } as const;
  if (!isHeadless(service) && !servicePort(service, port)) {
    const ports = listOf(tcpServicePorts(service).map((each) => String(each.port)));
    const message = `Service ${service.metadata.name} has no TCP port ${port}.`;
    remarks.problem("unroutable", message, `It has ${ports || "none"}.`);
  }
  const clusterIp = inquiry.target.type === "service" && !isHeadless(service) ? service.spec.clusterIP : undefined;
  // The outbound API knows Services, and no pod's hostname.
  const byName = setting.view === "policy" && hostname ? fqdnOf(service.metadata, install.clusterDomain) : host;
  const label = hostPort(host, port);
  const shared = { scope: "", origin: "survey", install, label, host, port, destination, http2: false } as const;
  return callersOn(destination, port, install, setting).map((caller) => {
    if (!caller.proxied)
      remarks.notes.push(
        `Calls from ${caller.label} to port ${port} pass no proxy of its own, so it is served nothing.`,
      );
    const request = requestTo(host, setting);
    const call = { ...shared, caller, request, byName: false, maxPods: inquiry.maxPods };
    return { host, askedHost: clusterIp ?? byName, port, asker: askerOf(caller), call };
  });
}

/** A Service without a port stands for all its ports, and a workload for each group of pods that is served differently. */
export function dialsOf(setting: Setting): Dial[] {
  const { inquiry, install, evidence } = setting;
  const { target } = inquiry;
  if (target.type === "workload") return [];
  if (target.type === "authority") return dialsOn(fullHost(target, setting), target.port, setting);
  const service = install && (typeof target.port === "number" ? undefined : findService(target, evidence));
  const isAlias = service?.spec.type === "ExternalName";
  const host = fqdnOf(target, install?.clusterDomain ?? USUAL_DOMAIN);
  return chosenPorts(isAlias ? undefined : service, target.port).flatMap((port) => dialsOn(host, port, setting));
}
