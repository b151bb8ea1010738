import { flatMapTogether } from "../../../evidence/attempt.js";
import { envoyStats } from "../../../evidence/envoy/admin.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { sum } from "../../../support/collections.js";
import type { Hop } from "../hops.js";
import { adminOf } from "../proxy.js";

// The few of Envoy's stats that Istio leaves visible, and that tell a proxy's answers from an application's.

function valuesOf(pods: readonly Pod[], isWanted: (name: string) => boolean, evidence: Evidence): number[] {
  const stats = flatMapTogether(pods, (pod) => [...evidence.need(envoyStats(adminOf(pod)))]);
  return stats.flatMap(([name, value]) => (isWanted(name) ? [Number(value)] : []));
}

export function statTotal(pods: readonly Pod[], isWanted: (name: string) => boolean, evidence: Evidence): number {
  return sum(valuesOf(pods, isWanted, evidence));
}

/** The calls that these proxies' RBAC filters have turned away, from any caller, since they started. */
export function deniedBy(pods: readonly Pod[], evidence: Evidence): number {
  return statTotal(pods, (name) => name.endsWith("rbac.denied"), evidence);
}

/** By istio_requests_total, whose labels are part of each stat's name. Undefined where telemetry is off. */
export function requestsCounted(
  { pods, role }: Hop,
  labels: Record<string, string>,
  evidence: Evidence,
): number | undefined {
  const has = (name: string, wanted: Record<string, string>): boolean =>
    name.includes("istio_requests_total.") &&
    Object.entries(wanted).every(([key, value]) => `${name}.`.includes(`.${key}.${value}.`));
  const side = { reporter: role === "inbound" ? "destination" : "source" };
  if (valuesOf(pods, (name) => has(name, side), evidence).length === 0) return undefined;
  return statTotal(pods, (name) => has(name, { ...side, ...labels }), evidence);
}
