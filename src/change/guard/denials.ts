import { flatMapTogether, optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Watch } from "../../evidence/watch.js";
import { hasProxy, isProxyRunning } from "../../mesh/istio/proxy.js";
import { deniedBy, statTotal } from "../../mesh/istio/security/stats.js";
import { fullName, shortName } from "../../mesh/kube/refs.js";
import { inbound, ofCallers } from "../../mesh/linkerd/counters.js";
import { readProxy } from "../../mesh/linkerd/held.js";
import { proxyRuns } from "../../mesh/linkerd/proxy.js";
import type { Draft } from "../../rules/rule.js";
import { groupBy, sum } from "../../support/collections.js";
import { percent, plural } from "../../support/text.js";
import { sampledPods, type Tally } from "./counters.js";

const LEAST_DENIALS = 10;

function decisionsOf(pod: Pod, evidence: Evidence): Pick<Tally, "accepted" | "rejected"> | undefined {
  if (hasProxy(pod))
    return {
      accepted: statTotal([pod], (name) => name.endsWith("rbac.allowed"), evidence),
      rejected: deniedBy([pod], evidence),
    };
  const metrics = readProxy(pod, evidence);
  const filter = ofCallers(pod);
  return metrics && { accepted: inbound.admissions(filter)(metrics), rejected: inbound.denials(filter)(metrics) };
}

/** The calls that each proxy has admitted and denied. One that cannot be read is left out, and the rules report it. */
export function admissionsOf(watch: Watch, evidence: Evidence): Tally[] {
  const pods = sampledPods(watch, (pod) => (hasProxy(pod) ? isProxyRunning(pod) : proxyRuns(pod)), evidence);
  return flatMapTogether(pods, ({ pod, owner }) => {
    const decisions = optional(() => decisionsOf(pod, evidence));
    const { namespace, name, creationTimestamp } = pod.metadata;
    return decisions ? [{ key: `${namespace} ${name} ${creationTimestamp}`, owner, ...decisions }] : [];
  });
}

/** Each workload's calls since it began to deny some in every sample. So a long calm does not thin out an outage. */
export function streaksAfter(streaks: readonly Tally[], growths: readonly Tally[]): Tally[] {
  return [...groupBy(growths, ({ owner }) => fullName(owner))].flatMap(([key, grown]) => {
    const all = [...grown, ...streaks.filter((each) => each.key === key)];
    const total = (count: "accepted" | "rejected"): number => sum(all.map((each) => each[count]));
    return grown.some(({ rejected }) => rejected > 0)
      ? [{ key, owner: grown[0].owner, accepted: total("accepted"), rejected: total("rejected") }]
      : [];
  });
}

export const deniedShare = ({ accepted, rejected }: Tally): number => rejected / (accepted + rejected);

export const isPast = (streak: Tally, limit: number): boolean =>
  streak.rejected >= LEAST_DENIALS && deniedShare(streak) > limit;

export function denialDraft(streak: Tally): Draft {
  const { owner, accepted, rejected } = streak;
  return {
    culprit: owner,
    effect: "fails",
    message: `The policy of ${shortName(owner)} turns away ${percent(deniedShare(streak))} of its calls.`,
    evidence: [
      { source: "its proxies", detail: `denied ${rejected} of the last ${plural(accepted + rejected, "call")}` },
    ],
    help: "Take back the change, or give a denied call to meshdx diagnose, which names the policy.",
    kubectl: ["get", "pods"],
  };
}
