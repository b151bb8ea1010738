import { flatMapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { balancerBuiltAt, outbound } from "./counters.js";
import { growth, persistently, type Reading, readProxies } from "./held.js";
import { profilesFor } from "./profile-declared.js";
import type { Routing } from "./routing.js";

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

/** The caller's pods whose proxy has not followed the last change between a profile and outbound policy. */
export function podsInOldMode(routing: Routing, evidence: Evidence): { pod: Pod; proof: string }[] {
  const { call, mode } = routing;
  const { install, destination, caller } = call;
  const [profile] =
    mode === "profile" && "service" in destination
      ? profilesFor(install, destination.service.metadata, caller.namespace, evidence)
      : [];
  const createdAt = profile && Date.parse(profile.metadata.creationTimestamp);
  return flatMapTogether(readProxies(caller.pods, evidence), (reading) => {
    const proof = proofOfOldMode(routing, reading, createdAt, evidence);
    return proof ? [{ pod: reading.pod, proof }] : [];
  });
}
