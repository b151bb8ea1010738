import { flatMapTogether } from "../../evidence/attempt.js";
import { type HostState, hostStates } from "../../evidence/envoy/admin.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { sum } from "../../support/collections.js";
import type { Branch } from "./branches.js";
import { PASSTHROUGH } from "./branches.js";
import type { Hop } from "./hops.js";
import { adminOf } from "./proxy.js";

// Istio hides most of Envoy's stats, but the admin port counts requests and connections for each host of each cluster.

/** A cluster as some pods' proxies count it. */
export interface Counted {
  pods: readonly Pod[];
  cluster: string;
  /** Only these of its hosts. A passthrough cluster holds whatever was dialled. */
  ips?: readonly string[];
  port?: number;
}

export function hostsOf({ pods, cluster, ips, port }: Counted, evidence: Evidence): HostState[] {
  const hosts = flatMapTogether(pods, (pod) => evidence.need(hostStates(adminOf(pod))).get(cluster) ?? []);
  return hosts.filter((host) => (ips?.includes(host.ip) ?? true) && (port ?? host.port) === host.port);
}

export function totalOf(counted: Counted, stat: string, evidence: Evidence): number {
  return sum(hostsOf(counted, evidence).map(({ stats }) => stats[stat] ?? 0));
}

/** How much a counter rose over one window. One that is still zero is not sampled again. */
export function growthOf(counted: Counted, stat: string, evidence: Evidence): number {
  const before = totalOf(counted, stat, evidence);
  return before === 0 ? 0 : Math.max(0, totalOf(counted, stat, evidence.later()) - before);
}

/** The cluster by which a hop's proxies reach their own application. */
export function applicationOf({ role, pods, trace }: Hop): Counted | undefined {
  const [leg] = trace.legs;
  return role === "inbound" && leg
    ? { pods, cluster: leg.name, port: leg.name.includes(PASSTHROUGH) ? trace.arrival.port : undefined }
    : undefined;
}

export function countedAt({ hop, leg }: Branch): Counted | undefined {
  return hop && leg && { pods: hop.pods, cluster: leg.name };
}
