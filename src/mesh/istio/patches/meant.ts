import { isSlipFor, nearest } from "../../../support/nearest.js";
import type { Place } from "../../envoy/trace/types.js";
import { portNumbers } from "../../kube/pods.js";
import { servicePort } from "../../kube/services.js";
import { hostHeaderOf, hostOf } from "../call.js";
import { parseClusterName } from "../declared.js";
import type { Hop } from "../hops.js";
import { isMeantFor } from "../hosts.js";
import type { Miss } from "./funnel.js";
import type { Patch } from "./patch.js";
import { startsWith } from "./paths.js";

// A patch that matches nothing may be waiting for a Service, a port or a filter that this proxy does not have. It is a
// fault of this call only where what it says points at the call.

export const CONTEXTS = { outbound: "SIDECAR_OUTBOUND", inbound: "SIDECAR_INBOUND", gateway: "GATEWAY" };

/** Whether the call passes through this part of the hop's config. */
export function isOnPath({ resource, path }: Pick<Place, "resource" | "path">, { trace }: Hop): boolean {
  const passed = [trace.chain, trace.route ?? trace.host, ...trace.legs.map(({ cluster }) => cluster)];
  return passed.some((place) => {
    if (place?.resource !== resource) return false;
    // A listener's own fields, and a table's or a virtual host's, bear on all that is in it.
    const fork = path.findIndex((step, index) => step !== place.path[index]);
    const isBeside = fork >= 0 && /^(default_)?filter_chains?$/.test(String(path[fork]));
    return startsWith(path, place.path) || !(isBeside || typeof path[fork] === "number");
  });
}

/** The host in the name of a cluster or a virtual host, or in a domain. */
function hostNamedBy({ match: { cluster, routeConfiguration } }: Patch): string | undefined {
  const { name, domainName } = routeConfiguration?.vhost ?? {};
  const written = cluster?.name ?? cluster?.service ?? name ?? domainName;
  return /^inbound\|/.test(written ?? "") ? undefined : written?.split("|").at(-1)?.replace(/:\d*$/, "");
}

function hostsAt({ call, trace }: Hop): string[] {
  const routed = trace.legs.flatMap(({ name }) => parseClusterName(name)?.host ?? []);
  const authority = trace.arrival.request?.authority.replace(/:\d+$/, "");
  return [hostOf(call), hostHeaderOf(call.target), ...(authority ? [authority] : []), ...routed];
}

/** Undefined where its match names no host. */
export function namesCallsHost(patch: Patch, hop: Hop, miss?: Miss): boolean | undefined {
  const written = hostNamedBy(patch);
  if (written === undefined) return undefined;
  const existing = miss?.candidates.flatMap(({ names }) => names.map((name) => name.replace(/^.*\||:\d+$/g, ""))) ?? [];
  const label = (host: string): string => host.split(".")[0] ?? "";
  const isSlip = (host: string): boolean =>
    isSlipFor(written, host, existing) &&
    (label(written) === label(host) || isSlipFor(label(written), label(host), []));
  return hostsAt(hop).some(
    (host) => written === host || (!existing.includes(written) && (isMeantFor(written, host) || isSlip(host))),
  );
}

/** The Service's port and the pod's, which are easily taken for each other. */
function portsOf({ call, trace, link, pod }: Hop): number[] {
  const { destination, target } = call;
  const forwarded = "service" in destination ? servicePort(destination.service, target.port)?.targetPort : undefined;
  return [
    target.port,
    trace.arrival.port,
    ...(link?.branch.name ? [link.branch.name.port] : []),
    ...(forwarded === undefined ? [] : portNumbers(pod, forwarded)),
    ...trace.legs.flatMap(({ endpoints = [] }) => endpoints.flatMap(({ port }) => port ?? [])),
  ];
}

/** Envoy once took envoy.router for envoy.filters.http.router, and Istio no longer does. */
const isOldNameOf = (written: string, name: string): boolean =>
  /^envoy\./.test(written) && written.split(".").at(-1) === name.split(".").at(-1);

/** What the call passes has these names for the part that missed. */
function namesOnPath({ candidates }: Miss, hop: Hop): string[] {
  return candidates.flatMap(({ site, names }) => (isOnPath(site, hop) ? names : []));
}

export function closestTo(miss: Miss, hop: Hop): string | undefined {
  const passed = namesOnPath(miss, hop);
  const [only, another] = new Set(passed);
  return (
    passed.find((name) => isOldNameOf(miss.wanted, name)) ??
    (another === undefined ? only : nearest(miss.wanted, passed))
  );
}

export function isMissMeant(patch: Patch, miss: Miss, hop: Hop): boolean {
  const isAimed = (patch.filter.spec.workloadSelector ?? patch.filter.spec.targetRefs) !== undefined;
  // One for every proxy and every side is there for the callers, if it is for this call at all.
  if (!isAimed && hop.role === "inbound" && patch.match.context !== CONTEXTS.inbound) return false;
  const passed = namesOnPath(miss, hop);
  const byHost = namesCallsHost(patch, hop, miss);
  if (!miss.candidates.some(({ site }) => isOnPath(site, hop))) return false;
  if (byHost !== undefined) return byHost;
  const existing = miss.candidates.flatMap(({ names }) => names);
  if (passed.some((name) => isOldNameOf(miss.wanted, name) || isSlipFor(miss.wanted, name, existing))) return true;
  // A patch for a whole namespace may well name a port or a filter that only some of its proxies have.
  const port = /(?:^|[|._])(\d+)\|*$/.exec(miss.wanted)?.[1];
  if (port !== undefined) return isAimed && portsOf(hop).includes(Number(port));
  if (isAimed && portsOf(hop).includes(patch.match.listener?.portNumber ?? 0)) return true;

  return isAimed && /subFilter/.test(miss.field);
}
