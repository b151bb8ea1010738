import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { isCutOff, outbound } from "./counters.js";
import { growth, persistently } from "./held.js";
import { type Leg, usableAddresses } from "./legs.js";

export interface Balancer {
  pod: Pod;
  ready: number;
  pending: number;
}

/** The caller's balancers for a leg that hold pending endpoints in two samples. A rollout, which changes the endpoints, gives none. */
export function stuckBalancers(leg: Leg, evidence: Evidence): Balancer[] {
  const { call, address } = leg;
  if (!address) return [];
  const [ready, pending] = [outbound.endpoints(call, "ready", address), outbound.endpoints(call, "pending", address)];
  const stuck = persistently(call.caller.pods, ({ metrics }) => pending(metrics) > 0, evidence);
  const listed = (sample: Evidence): string =>
    usableAddresses(leg, sample)
      .map((each) => each.address)
      .join();
  if (stuck.length === 0 || listed(evidence) !== listed(evidence.later())) return [];
  return stuck.map(({ pod, metrics }) => ({ pod, ready: ready(metrics), pending: pending(metrics) }));
}

/**
 * The stuck balancers that hold an endpoint which has not answered between the samples, and how many have. A server's
 * proxy closes the connection after its own 502, so an endpoint that is reached all the time can be pending in both.
 */
export function unansweredBalancers(leg: Leg, evidence: Evidence): (Balancer & { answering: number })[] {
  return stuckBalancers(leg, evidence).flatMap((balancer) => {
    const answering = usableAddresses(leg, evidence).filter(
      ({ address }) => growth([balancer.pod], outbound.responses([address], {}), evidence).count > 0,
    ).length;
    return balancer.ready + balancer.pending > answering ? [{ ...balancer, answering }] : [];
  });
}

/** The pods whose proxy has no connection to the control plane, in two samples. */
export function cutOffPods(pods: readonly Pod[], evidence: Evidence): Pod[] {
  return persistently(pods, ({ metrics }) => isCutOff(metrics), evidence).map(({ pod }) => pod);
}
