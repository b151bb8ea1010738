import { envoyStats, type HostState, hostStates } from "../../evidence/envoy/admin.js";
import { adminOf, type PlainEnvoy } from "../../evidence/envoy/proxy.js";
import type { Evidence } from "../../evidence/evidence.js";
import { sum } from "../../support/collections.js";
import { inStatName } from "./subscriptions.js";
import { read } from "./sync.js";
import { membersOf } from "./trace/endpoints.js";
import type { Leg } from "./trace/types.js";
import { usableEndpoints } from "./trace/upstream.js";

// What an Envoy has counted since it started. A file has counted nothing.

export function statOf(proxy: PlainEnvoy, names: readonly string[], evidence: Evidence): number {
  const admin = adminOf(proxy);
  const stats = admin && read(envoyStats(admin), evidence);
  return sum(names.map((name) => Number(stats?.get(name) ?? 0)));
}

export function clusterStats({ name, cluster }: Leg, ...suffixes: string[]): string[] {
  return suffixes.map((suffix) => `cluster.${inStatName(cluster?.value.alt_stat_name ?? name)}.${suffix}`);
}

export function isRising(proxy: PlainEnvoy, names: readonly string[], evidence: Evidence): boolean {
  const first = statOf(proxy, names, evidence);
  return first > 0 && statOf(proxy, names, evidence.later()) > first;
}

/** The balancer's record of each endpoint that takes this leg's calls. */
export function usedHosts(proxy: PlainEnvoy, leg: Leg, evidence: Evidence): HostState[] {
  const admin = adminOf(proxy);
  const states = admin && read(hostStates(admin), evidence);
  const used = new Set(usableEndpoints(leg).map(({ host, port }) => `${host} ${port}`));
  const clusters = membersOf(leg.cluster?.value ?? {}) ?? [leg.name];
  return clusters.flatMap((name) => states?.get(name) ?? []).filter(({ ip, port }) => used.has(`${ip} ${port}`));
}

/** The counters of the answers that Envoy gives in an upstream's place, by their status. */
export const OWN_ANSWERS: Record<string, string[]> = {
  403: ["ext_authz.denied", "ext_authz.error"],
  429: ["ratelimit.over_limit"],
  502: ["upstream_cx_protocol_error"],
  503: [
    "upstream_cx_none_healthy",
    "upstream_rq_pending_failure_eject",
    "upstream_rq_pending_overflow",
    "upstream_rq_active_overflow",
    "upstream_cx_destroy_remote_with_active_rq",
    "upstream_rq_rx_reset",
    "upstream_rq_maintenance_mode",
  ],
  504: ["upstream_rq_timeout", "upstream_rq_per_try_timeout"],
};
