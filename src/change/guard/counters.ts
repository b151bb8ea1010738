import { mapTogether, optional } from "../../evidence/attempt.js";
import { envoyStats } from "../../evidence/envoy/admin.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Watch } from "../../evidence/watch.js";
import { subscribed } from "../../mesh/envoy/sync.js";
import { countsOf } from "../../mesh/istio/nack/signs.js";
import { adminOf, hasProxy, isProxyRunning, proxyId, proxyStatus } from "../../mesh/istio/proxy.js";
import { samplePods } from "../../mesh/kube/pods.js";
import type { ObjectRef } from "../../mesh/kube/refs.js";
import { proxyRef } from "../../rules/envoy/call-subjects.js";
import { groupBy, sum } from "../../support/collections.js";
import { holdingsOf } from "../holdings.js";

/** One process's count of the updates of one type, or of the calls that its policy has decided. */
export interface Tally {
  /** Another process of the same proxy has another. */
  key: string;
  owner: ObjectRef;
  accepted: number;
  rejected: number;
}

export function sampledPods(
  watch: Watch,
  isWanted: (pod: Pod) => boolean,
  evidence: Evidence,
): { pod: Pod; owner: ObjectRef }[] {
  return (optional(() => holdingsOf(watch, evidence)) ?? []).flatMap(({ workloads }) =>
    workloads.flatMap(({ ref, pods }) =>
      samplePods(pods.filter(isWanted), watch.sweeps[0]?.maxPods ?? 1).map((pod) => ({ pod, owner: ref })),
    ),
  );
}

/** A proxy whose stats cannot be read is left out here, and the rules report it. */
export function updatesOf(watch: Watch, evidence: Evidence): Tally[] {
  const ofEnvoys = mapTogether(watch.envoys, (envoy) =>
    (optional(() => subscribed(envoy, evidence)) ?? []).map(({ type, name, accepted, rejected }) => ({
      key: `${envoy.name} ${type} ${name}`,
      owner: proxyRef(envoy),
      accepted,
      rejected,
    })),
  );
  const pods = sampledPods(watch, (pod) => hasProxy(pod) && isProxyRunning(pod), evidence);
  const ofPods = mapTogether(pods, ({ pod, owner }) => {
    const stats = evidence.maybe(envoyStats(adminOf(pod)));
    const process = `${proxyId(pod)} ${pod.metadata.creationTimestamp} ${proxyStatus(pod)?.restartCount}`;
    return stats
      ? (["lds", "cds"] as const).map((type) => ({ key: `${process} ${type}`, owner, ...countsOf(type, { stats }) }))
      : [];
  });
  return [...ofEnvoys, ...ofPods].flat();
}

/** What each has counted since the sample before. One that is new, or counts less than it did, has only begun. */
export function growthOf(now: readonly Tally[], before: readonly Tally[]): Tally[] {
  const earlier = new Map(before.map((each) => [each.key, each]));
  return now.flatMap((each) => {
    const { accepted, rejected } = earlier.get(each.key) ?? each;
    const growth = { ...each, accepted: each.accepted - accepted, rejected: each.rejected - rejected };
    return growth.accepted < 0 || growth.rejected < 0 || growth.accepted + growth.rejected === 0 ? [] : [growth];
  });
}

export interface NackCount {
  rejected: number;
  pushes: number;
  owners: ObjectRef[];
}

/** Of the growths of some samples, oldest first. Rejections in just one, with only acceptances after it, were mended. */
export function nacksIn(growths: readonly Tally[]): NackCount {
  const counted = [...groupBy(growths, ({ key }) => key).values()].flatMap((series) => {
    const rejecting = series.filter(({ rejected }) => rejected > 0);
    return rejecting.length === 1 && series.at(-1)?.rejected === 0 ? [] : rejecting;
  });
  return {
    rejected: sum(counted.map(({ rejected }) => rejected)),
    pushes: sum(growths.map(({ accepted, rejected }) => accepted + rejected)),
    owners: counted.map(({ owner }) => owner),
  };
}
