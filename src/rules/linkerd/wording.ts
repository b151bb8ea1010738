import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Emptiness } from "../../mesh/kube/emptiness.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { emptinessOf } from "../../mesh/linkerd/emptiness.js";
import type { Intent } from "../../mesh/linkerd/intent.js";
import { type Leg, legsOf, targetOf, usableAddresses } from "../../mesh/linkerd/legs.js";
import { describeRequest } from "../../mesh/linkerd/request-match.js";
import { SEEN_AS } from "../../mesh/linkerd/statuses.js";
import { listOf, percent } from "../../support/text.js";
import { emptyService } from "../kube/empty-service.js";
import type { Draft } from "../rule.js";

// Phrases and parts of findings that several rules share.

/** "GET /books", or what stands for it when there is no request. */
export function theCall({ request, protocol, label }: Call): string {
  return request ? describeRequest(request) : protocol === "tcp" ? `a connection to ${label}` : `a call to ${label}`;
}

/** The status as this caller sees it. */
export function answer({ protocol }: Call, http: string, grpc: string): string {
  return protocol === "grpc" ? grpc : http;
}

export const intentList = (intents: readonly Intent[]): string =>
  listOf(
    intents.map(({ what }) => what),
    3,
  );

/** The held symptoms of any leg that cannot be served. */
export const DEAD_LEG_SYMPTOMS = [
  "linkerd/endpoints-silent",
  "linkerd/backend-unresolved",
  "linkerd/calls-shed",
  "linkerd/timeout-exceeded",
];

function isRefusedByGet(leg: Leg, evidence: Evidence): boolean {
  const target = targetOf(leg, evidence);
  return target.type === "unresolvable" && target.why !== "missing";
}

function deadLegOutcome(leg: Leg, evidence: Evidence): string {
  const { call, routing, choice, share } = leg;
  if (call.destination.type === "headless" && routing.mode === "direct") return "DNS has no address for it";
  if (routing.mode === "direct") return "kube-proxy refuses the connection";
  // Get refuses these with InvalidArgument, which is final: unlike an empty leg, this one is not passed over.
  if (isRefusedByGet(leg, evidence))
    return `its ${percent(share)} ${routing.opaque ? "is closed" : `gets ${answer(call, "500", "Internal")}`}, and goes to no other leg`;
  const failure = routing.opaque ? "is closed" : `gets ${answer(call, "504", "DeadlineExceeded")}`;
  const living = legsOf(routing, evidence).filter(
    (other) => other.choice === choice && optional(() => usableAddresses(other, evidence))?.length,
  );
  if (living.length === 0)
    return `each call waits 3s and ${failure}${routing.opaque ? "" : `, and then calls get ${answer(call, "503", "Unavailable")} at once`}`;
  const heirs = listOf(living.map(({ label }) => label));
  return `its ${percent(share)} ${failure} for the first 3s, again after each 5s without calls, and otherwise goes to ${heirs}`;
}

/** Says what share was meant for a leg without endpoints, and what really happens to that share. */
export function deadLeg(leg: Leg, cause: string, evidence: Evidence): Pick<Draft, "message" | "effect" | "seenAs"> {
  // With no call named, a Service that was scaled to zero may be just what was meant.
  const isIdle = leg.call.origin !== "named" && emptinessOf(leg, evidence)?.why === "scaled-to-zero";
  return {
    message: `${cause}: ${deadLegOutcome(leg, evidence)}.`,
    effect: isIdle ? "later" : "fails",
    seenAs: isRefusedByGet(leg, evidence) ? ["500", "Internal", "reset"] : SEEN_AS.noEndpoints,
  };
}

export function emptyLeg(leg: Leg, empty: Emptiness, evidence: Evidence): Draft {
  const target = targetOf(leg, evidence);
  const { call, label, backend, address } = leg;
  const addresses = target.type === "endpoints" ? target.addresses : [];
  const { cause, ...rest } = emptyService(
    empty,
    { label, port: address?.port ?? call.port, addresses, caller: call.caller, source: backend.source },
    evidence,
  );
  return { ...rest, ...deadLeg(leg, cause, evidence) };
}
