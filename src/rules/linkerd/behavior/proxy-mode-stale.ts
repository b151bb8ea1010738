import { mapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { balancerBuiltAt, outbound } from "../../../mesh/linkerd/counters.js";
import { growth, persistently, type Reading, readProxies } from "../../../mesh/linkerd/held.js";
import { allIntents } from "../../../mesh/linkerd/intent.js";
import { profilesFor } from "../../../mesh/linkerd/profile-declared.js";
import type { Routing } from "../../../mesh/linkerd/routing.js";
import { defineRule, only } from "../../rule.js";
import { proxiedRoutings } from "../subjects.js";
import { fromProxies, intentList, restart } from "../wording.js";

/** A destination's stack is dropped after 5s without a connection; the rest is slack for clocks and whole-second timestamps. */
const STACK_IDLE_MS = 7000;

/** Why this pod's proxy is known to run in the mode that the config no longer asks for. */
function proofOfOldMode(
  { call, mode }: Routing,
  { pod, metrics }: Reading,
  profileCreatedAt: number | undefined,
  evidence: Evidence,
): string | undefined {
  const counters = [outbound.profileRequests(call), outbound.policyRequests(call)] as const;
  const [wanted, old] = mode === "profile" ? counters : [counters[1], counters[0]];
  // An idle proxy has no mode: its next call follows the present config, whatever its old series say.
  const isLive = ({ metrics: sample }: Reading): boolean => outbound.endpoints(call)(sample) > 0;
  if (old(metrics) === 0 || !isLive({ pod, metrics })) return undefined;
  const builtAt = balancerBuiltAt(metrics, call);
  if (profileCreatedAt && builtAt && builtAt > profileCreatedAt + STACK_IDLE_MS && wanted(metrics) > 0)
    return undefined;

  const grown = growth([pod], old, evidence);
  if (grown.count > 0) return `calls counted in the other mode grew by ${grown.text}`;
  if (persistently([pod], isLive, evidence).length === 0 || growth([pod], wanted, evidence).count > 0) return undefined;
  const predatesProfile = profileCreatedAt !== undefined && builtAt !== undefined && builtAt < profileCreatedAt;
  if (wanted(metrics) > 0 && !predatesProfile) return undefined;
  if (outbound.openConnections(call)(metrics) > 0) return "an open connection keeps its old stack alive";
  return predatesProfile && evidence.now - profileCreatedAt > STACK_IDLE_MS
    ? "its balancer is older than the profile, and still live"
    : undefined;
}

export const proxyModeStale = defineRule({
  id: "linkerd/proxy-mode-stale",
  axis: "behavior",
  stage: "caller",
  stream: "get-profile",
  views: ["declared", "held"],
  page: {
    title: "The caller's proxy still runs in the other mode",
    cause:
      "A proxy chooses between the ServiceProfile and outbound policy when it first calls a destination, and keeps that choice until it has had no connection to it for 5s. Under steady traffic, or with one open connection, creating or deleting a profile does not switch it, while both streams look right. The mode shows only in which metrics count its requests.",
    fix: "Restart those pods, or pause their calls for 5s.",
  },
  subjects: only(proxiedRoutings, ({ opaque, refusal }) => !opaque && !refusal),
  check(routing, evidence) {
    const { call, service, mode } = routing;
    const { ref, pods, podCount, label } = call.caller;
    const intents = allIntents(call, service, evidence);
    if (!ref || intents.length === 0) return [];
    const [profile] =
      mode === "profile" ? profilesFor(call.install, service.metadata, call.caller.namespace, evidence) : [];
    const createdAt = profile && Date.parse(profile.metadata.creationTimestamp);
    const proofs = mapTogether(readProxies(pods, evidence), (reading) => ({
      pod: reading.pod,
      proof: proofOfOldMode(routing, reading, createdAt, evidence),
    }));
    const stale = proofs.flatMap(({ pod, proof }) => (proof ? [{ pod, proof }] : []));
    if (stale.length === 0) return [];
    const stalePods = stale.map(({ pod }) => pod);
    return [
      {
        culprit: ref,
        alternatives: [...stalePods.map((pod) => refOf(pod)), ...intents.map((intent) => intent.ref)],
        effect: "inert",
        exposesFailure: true,
        message: `The proxy in ${somePods(stalePods, podCount)} of ${label} has called ${call.label} since before the profile was ${mode === "profile" ? "made, and still ignores it" : "removed, and still ignores routes and annotations"}: it goes without ${intentList(intents)}.`,
        evidence: stale.slice(0, 3).map(({ pod, proof }) => fromProxies([pod], proof)),
        help: "Restart it, or pause its calls for 5s: a proxy picks its mode only when it wakes.",
        kubectl: restart(ref, stalePods, podCount),
      },
    ];
  },
});
