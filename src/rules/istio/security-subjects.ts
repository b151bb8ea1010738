import { unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Call } from "../../mesh/istio/call.js";
import type { End } from "../../mesh/istio/ends.js";
import type { Hop } from "../../mesh/istio/hops.js";
import { proxyName } from "../../mesh/istio/hops.js";
import { hopsBefore, type Journey, journeyOf } from "../../mesh/istio/journey.js";
import type { Link } from "../../mesh/istio/links.js";
import { isMutual } from "../../mesh/istio/links.js";
import { asksWhoCalls, type Denial, denialAt } from "../../mesh/istio/security/denial.js";
import type { Limit } from "../../mesh/istio/security/rate-limits.js";
import { type Draft, expand, only } from "../rule.js";
import { type EndedHop, hops } from "./subjects.js";
import { answers, refuseDoubtful, seenFrom } from "./wording.js";

// Subjects of the rules about policy and identity.

/** The hop sees a caller that only stands in for the real one, and its rules ask who calls. */
export function restsOnStandIn(hop: Hop): boolean {
  return hop.call.caller.isAssumed && !hopsBefore(hop).some(({ role }) => role === "gateway") && asksWhoCalls(hop);
}

export type DeniedHop = EndedHop & { denial: Denial };

/** With no call named a denial that works as written is no finding, and only a TCP port can have another kind. */
export const deniedHops = expand(hops, (hop, evidence): DeniedHop[] => {
  const { ending, isHttp } = hop.trace;
  if (ending?.why !== "denied" || restsOnStandIn(hop) || (hop.call.origin !== "named" && isHttp)) return [];
  return [{ ...hop, ending, denial: denialAt(hop, evidence) }];
});

export const deniedCalls = only(deniedHops, ({ call }) => call.origin === "named");

export type ClosedHop = EndedHop & { link: Link };

/** The hop, if it is a sidecar that closes the connection before any filter sees it. */
export function asClosed(hop: Hop): ClosedHop[] {
  const {
    role,
    link,
    trace: { ending },
  } = hop;
  return role === "inbound" && link && ending && ["no-chain", "handshake"].includes(ending.why)
    ? [{ ...hop, link, ending }]
    : [];
}

export const closedHops = expand(hops, asClosed);

/** The parts of a finding about a call that a hop turns away, and the words for how it does. */
export function refusalBy(hop: EndedHop): { outcome: string; common: Pick<Draft, "effect" | "seenAs"> } {
  const seenAs = seenFrom(hop, hop.ending);
  refuseDoubtful(hop, seenAs);
  return { outcome: `${proxyName(hop)} ${answers(hop.call, hop.ending)}`, common: { effect: "fails", seenAs } };
}

/** A change takes a moment to reach every proxy, so what only they hold counts once it has outlasted a second look. */
export function lasts(call: Call, evidence: Evidence, isThere: (journey: Journey) => boolean): boolean {
  return isThere(journeyOf(call, evidence.later()));
}

export function endingLasts({ call, ending, role }: EndedHop, evidence: Evidence): boolean {
  return lasts(call, evidence, (journey) =>
    journey.hops.map(unwrap).some((hop) => hop.role === role && hop.trace.ending?.why === ending.why),
  );
}

/** What a failed handshake looks like to a caller with or without a proxy. */
export const SEEN_AS_HANDSHAKE = ["503", "Unavailable", "reset", "UF", "URX", "UC"];

export const HANDSHAKE_SYMPTOMS = ["istio/endpoints-unreachable", "istio/endpoints-ejected", "istio/cluster-empty"];

/** What the caller sees of a rate limit. */
export function statusesOf({ status, isResourceExhausted }: Limit, hop: Hop): string[] {
  return isResourceExhausted ? [String(status), "ResourceExhausted", "RL"] : seenFrom(hop, { status, flag: "RL" });
}

/** Whether the call needs the certificates of these pods. A workload that is itself the target needs its own. */
export function usesMtls({ call }: End, pods: readonly Pod[], evidence: Evidence): boolean {
  const isTheirs = ({ tls, branch, pods: behind }: Link): boolean =>
    isMutual(tls) && [...branch.senders, ...behind].some((pod) => pods.includes(pod));
  return !call || journeyOf(call, evidence).links.some((link) => !link.ok || isTheirs(link.value));
}
