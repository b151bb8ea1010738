import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { somePods } from "../../mesh/kube/pods.js";
import { fromCaller, inbound } from "../../mesh/linkerd/counters.js";
import { dependsOnCaller, type Gate, worstDecision } from "../../mesh/linkerd/gates.js";
import { growth, total } from "../../mesh/linkerd/held.js";
import { policyLabel } from "../../mesh/linkerd/inbound.js";
import { firstServed, servedInbound } from "../../mesh/linkerd/served.js";
import { SEEN_AS } from "../../mesh/linkerd/statuses.js";
import { plural } from "../../support/text.js";
import { type Draft, only } from "../rule.js";
import { fromProxies, present } from "../wording.js";
import { gates } from "./subjects.js";
import { answer } from "./wording.js";

/** The parts that every finding about a refused call shares. */
export function refusal(
  gate: Gate,
  evidence: Evidence,
): Pick<Draft, "effect" | "seenAs" | "evidence"> & { outcome: string } {
  const { call, decision, pods, view, leg } = gate;
  const isUnrouted = decision.outcome === "no-route";
  const isClosed = decision.outcome === "closed" || decision.outcome === "wrong-protocol";
  const counter = (isUnrouted ? inbound.unrouted : inbound.denials)(fromCaller(call, gate.hops[0]));
  const counts = optional(() => total(pods, counter, evidence));
  const streamed = optional(() =>
    firstServed(call.install, (replica) => servedInbound(view, replica, evidence), evidence),
  );
  const agrees =
    streamed && optional(() => worstDecision(leg, gate.hops[0], streamed).decision.outcome) === decision.outcome;
  const closes =
    call.caller.proxied && !leg.routing.opaque
      ? `closes the connection, which the caller sees as ${answer(call, "502", "Unavailable")}`
      : "closes the connection";
  const act = isUnrouted
    ? `answers ${answer(call, "404", "NotFound")}`
    : isClosed
      ? closes
      : `answers ${answer(call, "403", "PermissionDenied")}`;
  const scope = pods.length < gate.podCount && pods.length < call.maxPods ? ` in ${somePods(pods, gate.podCount)}` : "";
  return {
    outcome: `the server's proxy${scope} ${act}`,
    // A workload's old calls do not show that it still needs the destination.
    effect: call.origin === "named" || growth(pods, counter, evidence).count > 0 ? "fails" : "later",
    seenAs: isUnrouted ? SEEN_AS.noRoute : isClosed ? SEEN_AS.closed : SEEN_AS.denied,
    evidence: present(
      agrees
        ? {
            source: "inbound policy",
            detail: `the stream for ${policyLabel(streamed)} on port ${view.port} gives the same answer`,
          }
        : undefined,
      counts?.count
        ? fromProxies(counts.pods, `has turned this caller away ${plural(counts.count, "time")}`)
        : undefined,
    ),
  };
}

/** Says what comes of a fault in policy objects. */
export type PolicyFault = (cause: string) => Pick<Draft, "effect" | "seenAs" | "message">;

export const withoutEffect: PolicyFault = (cause) => ({ effect: "inert", message: `${cause}.` });

/** A fault in policy objects fails a call that is refused, and is otherwise only config without effect. */
export function policyFault(
  gate: Gate,
  cause: string,
  evidence: Evidence,
): Pick<Draft, "effect" | "seenAs" | "message"> {
  if (gate.decision.outcome === "allowed" || gate.call.origin === "survey" || dependsOnCaller(gate))
    return withoutEffect(cause);
  const { outcome, effect, seenAs } = refusal(gate, evidence);
  return { effect, seenAs, message: `${cause}, so ${outcome}.` };
}

/** Gates where a policy object without effect matters: the call is turned away, or no call is named. */
export const doubtfulGates = only(
  gates,
  ({ decision, call }) =>
    (decision.outcome !== "allowed" && decision.outcome !== "wrong-protocol") || call.origin === "survey",
);

export const REFUSAL_SYMPTOMS = [
  "linkerd/request-denied",
  "linkerd/inbound-no-route",
  "linkerd/server-protocol-mismatch",
];
