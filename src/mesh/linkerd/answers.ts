import { flatMapTogether, mapTogether, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { LabelFilter } from "../../evidence/metrics.js";
import type { Status } from "../../evidence/question.js";
import { uniqueBy } from "../../support/collections.js";
import { sawOneOf, statusName } from "../statuses.js";
import type { Call } from "./call.js";
import { both, fromCaller, inbound, outbound } from "./counters.js";
import { logClearsProxy } from "./deliveries.js";
import { gatesOf, isConnectionOnly } from "./gates.js";
import { type Counter, growth, type Tally, total } from "./held.js";
import { dialledAddresses, type Hop, hopsOf, legsOf, podsOf, unproxiedAddresses } from "./legs.js";
import { proxiesInbound } from "./proxy.js";
import { routingOf } from "./routing.js";
import { CONNECT_FAILURES, SEEN_AS, statusFilter } from "./statuses.js";

// Who has counted the status that the caller saw: the application, or a proxy.

export interface Witness {
  /** "the proxy of web-1 counted the application's 403". */
  what: string;
  pods: Pod[];
  counter: Counter;
}

export function readyHopsOf(call: Call, evidence: Evidence): Hop[] {
  const hops = flatMapTogether(legsOf(routingOf(call, evidence), evidence), (leg) => hopsOf(leg, evidence).hops);
  return uniqueBy(hops, ({ address }) => address).filter(({ ready }) => ready);
}

/** Where no proxy reads HTTP, none can have made up a status, so one that came back is the application's. */
function unreadWitnesses(call: Call, status: Status, evidence: Evidence): Witness[] {
  const routing = routingOf(call, evidence);
  const legs = legsOf(routing, evidence);
  const gates = legs.flatMap((leg) => gatesOf(leg, evidence));
  if (
    (call.caller.proxied && !routing.opaque) ||
    !gates.every(({ leg, hops, policy }) => isConnectionOnly(leg, hops[0], policy))
  )
    return [];
  const unread = `, where no proxy reads HTTP and so none can give ${statusName(status)}`;
  if (call.caller.proxied) {
    return [
      {
        what: `bytes returned on an opaque port${unread}`,
        pods: call.caller.pods,
        counter: outbound.bytesReturned(legs.flatMap((leg) => dialledAddresses(leg, evidence))),
      },
    ];
  }
  return gates.map(({ pods, hops: [hop] }) => ({
    what: `connections passed on${unread}`,
    pods,
    counter: inbound.connections(fromCaller(call, hop)),
  }));
}

/** Counters that only the application's own answers reach. */
export function applicationWitnesses(call: Call, status: Status, evidence: Evidence): Witness[] {
  const filter = statusFilter(status);
  if (!filter) return [];
  const isAmbiguous = CONNECT_FAILURES.includes(statusName(status));
  const witness = (pods: Pod[], counter: Counter, to: { port: number } | { address: string }): Witness[] => {
    const sure = total(pods, counter, evidence).pods.filter(
      (pod) => !isAmbiguous || logClearsProxy(call, { pod, ...to }, evidence),
    );
    return sure.length > 0 ? [{ what: `${statusName(status)} from the application`, pods: sure, counter }] : [];
  };
  // With no proxy reading HTTP at the far end, whatever the caller's proxy received came from the application.
  const atCaller = (address: string): Witness[] =>
    witness(call.caller.pods, outbound.responses([address], filter), { address });
  const atServer = (hop: Hop): Witness[] => {
    const { pod, port, address } = hop;
    const isUnread = total([pod], inbound.connections(fromCaller(call, hop)), evidence).count > 0;
    const responses = witness([pod], inbound.responses({ ...fromCaller(call, hop), ...filter }), { port });
    return responses.length === 0 && isUnread && !isAmbiguous ? atCaller(address) : responses;
  };
  const unproxied = legsOf(routingOf(call, evidence), evidence).flatMap((leg) => unproxiedAddresses(leg, evidence));
  const proxied = readyHopsOf(call, evidence).filter(({ pod, port }) => proxiesInbound(pod, port));
  return together(
    () => mapTogether(unproxied, atCaller),
    () => mapTogether(proxied, atServer),
    () => unreadWitnesses(call, status, evidence),
  ).flat(2);
}

/** Counters of the proxies' own answers with this status. */
export function proxyWitnesses(call: Call, evidence: Evidence): Witness[] {
  const hops = readyHopsOf(call, evidence);
  const servers = podsOf(hops);
  const atServers = (counter: (filter: LabelFilter) => Counter): Counter =>
    both(
      ...uniqueBy(hops, ({ port, plaintext }) => `${port} ${plaintext}`).map((hop) => counter(fromCaller(call, hop))),
    );
  const witnesses: [readonly string[], Witness][] = [
    [[...SEEN_AS.denied, "reset"], { what: "denials", pods: servers, counter: atServers(inbound.denials) }],
    [SEEN_AS.noRoute, { what: "requests with no inbound route", pods: servers, counter: atServers(inbound.unrouted) }],
    [SEEN_AS.rateLimited, { what: "rate-limited requests", pods: servers, counter: atServers(inbound.rateLimited) }],
    [
      SEEN_AS.timedOut,
      {
        what: "route timeouts",
        pods: call.caller.pods,
        counter: both(outbound.profileTimeouts(call), outbound.policyTimeouts(call)),
      },
    ],
    [
      SEEN_AS.noEndpoints,
      {
        what: "requests with no ready endpoint",
        pods: call.caller.pods,
        counter: both(outbound.shedRequests(call), outbound.profileErrors(call)),
      },
    ],
    [["reset"], { what: "refused connections", pods: call.caller.pods, counter: outbound.refusedConnections(call) }],
  ];
  return witnesses.flatMap(([statuses, witness]) => (sawOneOf(call, statuses) ? [witness] : []));
}

export function counted(witnesses: readonly Witness[], evidence: Evidence): Witness[] {
  return flatMapTogether(witnesses, (witness) =>
    total(witness.pods, witness.counter, evidence).count > 0 ? [witness] : [],
  );
}

/**
 * Whether what a counter counts is happening now: it grows between two samples, or the caller has just seen its status
 * and the application has never given that status. `text` says which.
 */
export function happening(
  call: Call,
  { pods, counter }: Omit<Witness, "what">,
  seenAs: readonly string[],
  evidence: Evidence,
): (Tally & { text: string }) | undefined {
  const soFar = total(pods, counter, evidence);
  if (soFar.count === 0) return undefined;
  if (
    call.status &&
    sawOneOf(call, seenAs) &&
    counted(applicationWitnesses(call, call.status, evidence), evidence).length === 0
  ) {
    return { ...soFar, text: `${soFar.count} so far, and no ${statusName(call.status)} from the application` };
  }
  const added = growth(pods, counter, evidence);
  return added.count > 0 ? added : undefined;
}
