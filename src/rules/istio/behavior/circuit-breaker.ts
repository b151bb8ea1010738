import { mapTogether } from "../../../evidence/attempt.js";
import type { Messages } from "../../../evidence/envoy/messages.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { type Leg, within } from "../../../mesh/envoy/trace/types.js";
import { branchesOf } from "../../../mesh/istio/branches.js";
import { totalOf } from "../../../mesh/istio/counters.js";
import { policySource } from "../../../mesh/istio/destination-rules.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { objectBehind } from "../../../mesh/istio/origin.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { plural } from "../../../support/text.js";
import { defineRule, expand } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { hops } from "../subjects.js";
import { answers, ownerOf, seenFrom } from "../wording.js";

/** Istio lifts every limit to this where none is set. */
const UNLIMITED = 2 ** 32 - 1;
/** A pool this small can be full one moment and empty the next, so it is looked at twice. */
const TINY = 4;

interface Full {
  pod: Pod;
  limit: number;
  noun: string;
}

/** Istio hides Envoy's overflow counters, so the pool is compared with its limits. Each proxy has a pool of its own. */
function fullPool({ pods, trace }: Hop, leg: Leg, evidence: Evidence): Full | undefined {
  const { max_requests = UNLIMITED, max_connections = UNLIMITED, max_pending_requests = UNLIMITED } = thresholdsOf(leg);
  // HTTP/1 requests wait for a connection, and are refused only once their queue is full too.
  const queuesForEver = trace.isHttp && max_pending_requests === UNLIMITED;
  const found = mapTogether(pods, (pod): Full[] => {
    const active = (stat: string): number => totalOf({ pods: [pod], cluster: leg.name }, stat, evidence);
    if (trace.isHttp && active("rq_active") >= max_requests) return [{ pod, limit: max_requests, noun: "request" }];
    const busy = trace.isHttp ? Math.min(active("cx_active"), active("rq_active")) : active("cx_active");
    return busy >= max_connections && !queuesForEver && !trace.arrival.request?.http2
      ? [{ pod, limit: max_connections, noun: "connection" }]
      : [];
  });
  return found.flat()[0];
}

const thresholdsOf = ({ cluster }: Leg): Messages["envoy.config.cluster.v3.CircuitBreakers.Thresholds"] =>
  cluster?.value.circuit_breakers?.thresholds?.[0] ?? {};

function lowestLimit(leg: Leg): number {
  const { max_requests = UNLIMITED, max_connections = UNLIMITED, max_pending_requests = UNLIMITED } = thresholdsOf(leg);
  return Math.min(max_requests, max_connections, max_pending_requests);
}

const limitedLegs = expand(hops, (hop) =>
  hop.trace.legs.flatMap((leg) =>
    lowestLimit(leg) < UNLIMITED && !leg.ending ? [{ scope: hop.scope, hop, leg }] : [],
  ),
);

export const circuitBreaker = defineRule({
  id: "istio/circuit-breaker",
  axis: "behavior",
  stage: "endpoints",
  stream: "cds",
  views: ["held"],
  page: {
    title: "The connection pool is full",
    cause:
      "A DestinationRule's `connectionPool` limits the requests and connections that each proxy has open to a host, at both ends. Past it, calls get 503 UO at once. The finding needs a pool that is seen to be full, or `--status UO`.",
    fix: "Raise the limits to fit the caller's concurrency, or make the calls shorter.",
  },
  subjects: limitedLegs,
  check({ hop, leg }, evidence) {
    const { call, trace, link } = hop;
    const ending = { status: trace.isHttp ? 503 : undefined, flag: "UO" };
    const seenAs = seenFrom(hop, ending);
    // The same rule limits both ends, and the caller's pool is the first to refuse.
    const before = link?.branch;
    if (before?.hop && before.leg && lowestLimit(before.leg) <= lowestLimit(leg)) return [];
    const isSuspect =
      sawOneOf(call, seenAs) ||
      (lowestLimit(leg) <= TINY && totalOf({ pods: hop.pods, cluster: leg.name }, "cx_active", evidence) > 0);
    const full = fullPool(hop, leg, evidence) ?? (isSuspect ? fullPool(hop, leg, evidence.later()) : undefined);
    if (!leg.cluster || (!full && !sawOneOf(call, ["UO"]))) return [];
    const branch = branchesOf(hop, evidence).find((each) => each.leg === leg);
    const setting =
      (branch && policySource(branch, "connectionPool", evidence)) ??
      objectBehind(hop, within(leg.cluster, undefined, "circuit_breakers"), evidence, ".trafficPolicy.connectionPool");
    const limit = full ? plural(full.limit, full.noun) : `as few as ${plural(lowestLimit(leg), "call")}`;
    return [
      {
        culprit: setting ?? ownerOf(hop, evidence),
        effect: "fails",
        seenAs,
        message: `The pool for ${branch?.label ?? call.label} allows ${limit} at a time, and past that ${proxyName(hop)} ${answers(call, ending)}.`,
        evidence: [
          full
            ? fromProxies([full.pod], `the pool of ${leg.name} is full now`)
            : fromProxies(hop.pods, `${leg.name} has that limit, and only a limit gives UO`),
        ],
        help: "Raise the limits to fit the load.",
      },
    ];
  },
});
