import { mapTogether } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { groupBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { splitHostPort } from "../../support/ip.js";
import { portNumbers } from "../kube/pods.js";
import type { Call } from "./call.js";
import {
  type Client,
  type Decision,
  decideAnyRoute,
  decideConnection,
  decidePlainRequest,
  decideRequest,
  type InboundPolicy,
} from "./inbound.js";
import { declaredInbound, type PodPortView } from "./inbound-declared.js";
import { isAtLeast } from "./install.js";
import { type Hop, hopsOf, type Leg, podsOf } from "./legs.js";
import { OPAQUE_PORTS, portListHas, proxiesInbound } from "./proxy.js";
import type { HttpRequest } from "./request-match.js";
import { declaredOrServed, servedInbound } from "./served.js";

/** The pods of a leg whose proxies decide this call alike. */
export interface Gate {
  scope: string;
  call: Call;
  leg: Leg;
  hops: [Hop, ...Hop[]];
  pods: Pod[];
  /** Of the whole leg. */
  podCount: number;
  /** False for unready pods while others are ready. */
  carriesCall: boolean;
  view: PodPortView;
  policy: InboundPolicy;
  /** The caller's pod that fares worst, as the server sees it. */
  client: Client;
  decision: Decision;
}

export function viewOf({ call }: Leg, { pod, port }: Hop): PodPortView {
  return { install: call.install, pod, port };
}

/** A caller that is only assumed has no address, so one from the pod network stands in. */
export function clientsOf({ call: { caller } }: Leg, hop: Hop): Client[] {
  const ips =
    caller.pods.length > 0
      ? caller.pods.flatMap(({ status }) => status.ips.slice(0, 1))
      : [splitHostPort(hop.address).host];
  return ips.map((ip) => ({ ip, identity: hop.plaintext ? undefined : caller.identity }));
}

/** Whether Get tells callers that this port of the pod is opaque. Only this reading of the list takes port names. */
export function isHintedOpaque({ install, pod, port }: PodPortView): boolean {
  const listed = pod.metadata.annotations[OPAQUE_PORTS] ?? install.opaquePorts;
  return portListHas(listed, port) || listed.split(",").some((name) => portNumbers(pod, name.trim()).includes(port));
}

/** Whether the server's proxy sees only a connection. A meshed caller tells it so whenever either end is opaque. */
export function isConnectionOnly(
  { call, routing }: Leg,
  { pod, port, plaintext }: Hop,
  policy: InboundPolicy,
): boolean {
  const isMeshed = call.caller.proxied && !plaintext;
  if (policy.protocol === "opaque" || call.protocol === "tcp") return true;
  if (
    isMeshed &&
    (isHintedOpaque({ install: call.install, pod, port }) || (routing.opaque && isAtLeast(call.install, 18)))
  )
    return true;
  // TLS gives callers no hint, so a meshed one still brings HTTP, for which such a Server has no route.
  return policy.protocol === "tls" && !(isMeshed && call.request);
}

/** The request as the caller's filters leave it. */
function forwarded(request: HttpRequest, { choice, backend }: Leg, { routes }: InboundPolicy): HttpRequest {
  const filters = [...choice.filters, ...backend.filters].filter((filter) => filter.type === "request-headers");
  const matched = routes.flatMap(({ rules }) =>
    rules.flatMap(({ matches }) => matches.flatMap(({ headers }) => headers)),
  );
  const header = filters
    .flatMap(({ added, set }) => [...added, ...set])
    .find((written) => matched.some(({ name }) => name === written));
  if (header !== undefined) {
    const why = `${choice.label} writes it and an inbound route matches on it, and written values are recorded only as digests`;
    throw new Unmodelled(`header ${header}`, why, "Check that route's match by hand.");
  }
  return {
    ...request,
    headers: request.headers.filter(([name]) => !filters.some(({ removed }) => removed.includes(name))),
  };
}

export function decide(leg: Leg, hop: Hop, policy: InboundPolicy, client: Client): Decision {
  const { request, caller, http2 } = leg.call;
  if (isConnectionOnly(leg, hop, policy)) return decideConnection(policy, client);
  if (!request) return decideAnyRoute(policy, client);
  const arriving = forwarded(request, leg, policy);
  return caller.proxied && !hop.plaintext
    ? decideRequest(policy, arriving, client)
    : decidePlainRequest(policy, arriving, http2, client);
}

export function worstDecision(leg: Leg, hop: Hop, policy: InboundPolicy): { client: Client; decision: Decision } {
  const decisions = clientsOf(leg, hop).map((client) => ({ client, decision: decide(leg, hop, policy, client) }));
  return decisions.reduce((worst, next) =>
    worst.decision.outcome === "allowed" && next.decision.outcome !== "allowed" ? next : worst,
  );
}

function policyOn(view: PodPortView, evidence: Evidence): InboundPolicy {
  return declaredOrServed(
    view.install,
    () => declaredInbound(view, evidence),
    (replica) => servedInbound(view, replica, evidence),
    evidence,
  );
}

/** Pods without a proxy on this port enforce nothing, and are in no gate. */
export const gatesOf = derived((leg: Leg, evidence): Gate[] => {
  const { hops, podCount } = hopsOf(leg, evidence);
  const judged = mapTogether(
    hops.filter(({ pod, port }) => proxiesInbound(pod, port)),
    (hop) => {
      const policy = policyOn(viewOf(leg, hop), evidence);
      return { hop, policy, ...worstDecision(leg, hop, policy) };
    },
  );
  const groups = groupBy(
    judged,
    ({ hop, policy, decision }) =>
      `${hop.ready} ${hop.port} ${hop.plaintext} ${policy.server?.kind} ${policy.name} ${decision.outcome}`,
  );
  return [...groups.values()].map(([{ hop, ...verdict }, ...rest], index) => {
    const members: Gate["hops"] = [hop, ...rest.map((other) => other.hop)];
    const carriesCall = hop.ready || !hops.some(({ ready }) => ready);
    return {
      scope: `${leg.scope}${index}/`,
      call: leg.call,
      leg,
      hops: members,
      pods: podsOf(members),
      podCount,
      carriesCall,
      view: viewOf(leg, hop),
      ...verdict,
    };
  });
});

export function isRefused({ decision: { outcome } }: Gate): boolean {
  return outcome === "denied" || outcome === "closed";
}

/** The policy admits someone, and without --from it cannot be told whether that is the caller. */
export function dependsOnCaller(gate: Gate): boolean {
  return gate.call.caller.pods.length === 0 && isRefused(gate) && gate.decision.candidates.length > 0;
}
