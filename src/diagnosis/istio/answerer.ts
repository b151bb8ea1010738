import { attempt, mapTogether, optional, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Labels } from "../../evidence/kube-objects.js";
import type { Status } from "../../evidence/question.js";
import type { Call } from "../../mesh/istio/call.js";
import { applicationOf, type Counted, countedAt, totalOf } from "../../mesh/istio/counters.js";
import { type Hop, proxyName } from "../../mesh/istio/hops.js";
import { type Journey, journeyOf } from "../../mesh/istio/journey.js";
import { hasToken, jwtFilterOn } from "../../mesh/istio/security/jwt-rules.js";
import { limitsOn, loadOn } from "../../mesh/istio/security/rate-limits.js";
import { deniedBy, requestsCounted } from "../../mesh/istio/security/stats.js";
import { namesOf } from "../../mesh/kube/refs.js";
import { statusName } from "../../mesh/statuses.js";
import { statusesOf } from "../../rules/istio/security-subjects.js";
import { seenFrom } from "../../rules/istio/wording.js";
import { present } from "../../rules/wording.js";
import { sum, unique } from "../../support/collections.js";
import { GRPC_CODES, type GrpcCode } from "../../support/grpc-codes.js";
import { listOf, plural } from "../../support/text.js";
import type { Answerer } from "../examination.js";

/** The gRPC codes that Envoy counts as a host's error, as it does a 5xx. */
const GRPC_ERRORS: readonly GrpcCode[] = [
  "Unknown",
  "DeadlineExceeded",
  "Unimplemented",
  "Internal",
  "Unavailable",
  "DataLoss",
];

/** Failures to reach the application, which Envoy counts among that host's errors too. */
const OWN_FAILURES = ["cx_connect_fail", "rq_timeout"];

const DENIALS = ["403", "PermissionDenied"];

/** Envoy answers these itself, for what a typed call does not show. */
const UNCOUNTED = ["408", "413", "426", "431"];

function undetermined(status: Status, why: string, evidence: string[] = []): Answerer {
  const help =
    "Repeat the call, then run this again while it fails. Check that --from is the real caller, or raise --max-pods.";
  return { answeredBy: "undetermined", evidence, unknown: { what: `answered-by ${statusName(status)}`, why, help } };
}

/** The last proxy before each application: its own sidecar or, where it has none, the one that called it. */
function lastProxies({ hops, links }: Journey): Counted[] {
  const sidecars = hops.flatMap((hop) => (hop.ok ? (applicationOf(hop.value) ?? []) : []));
  const callers = links.flatMap((link) =>
    link.ok &&
    link.value.pods.length + link.value.hosts.length > 0 &&
    ["application", "outside"].includes(link.value.receiver)
      ? (countedAt(link.value.branch) ?? [])
      : [],
  );
  return [...sidecars, ...callers];
}

function fromCounters(calls: readonly Call[], status: Status, evidence: Evidence): Answerer {
  const journeys = mapTogether(calls, (call) => journeyOf(call, evidence));
  const hops = journeys.flatMap((journey) => journey.hops.map(unwrap));
  const own = hops.find((hop) => hop.trace.ending && seenFrom(hop, hop.trace.ending).includes(statusName(status)));
  if (own) return { answeredBy: "proxy", evidence: [`at ${proxyName(own)}, ${own.trace.ending?.detail}`] };
  if (status.type === "envoy-flag")
    return {
      ...undetermined(status, "only a proxy sets a response flag, and nothing in the present config explains this one"),
      answeredBy: "proxy",
    };
  if (!("code" in status))
    return undetermined(
      status,
      "no proxy's config or counters explain it. Not excluded: the application, the network, and the caller's own client or timeout",
    );
  const isError = status.type === "http" ? status.code >= 500 : GRPC_ERRORS.includes(status.code);
  const tallies = mapTogether(journeys.flatMap(lastProxies), (counted) => {
    const failures = isError ? sum(OWN_FAILURES.map((stat) => totalOf(counted, stat, evidence))) : 0;
    return { counted, count: totalOf(counted, isError ? "rq_error" : "rq_success", evidence) - failures };
  });
  const kind = isError ? "server errors" : "answers other than a server error";
  const seen = tallies
    .filter(({ count }) => count > 0)
    .map(
      ({ counted, count }) =>
        `the proxy of ${listOf(namesOf(counted.pods))} has counted ${kind} from the application: ${count}`,
    );
  const isAllProxied = journeys.every(({ links }) =>
    links.every((link) => link.ok && ["sidecar", "gateway"].includes(link.value.receiver)),
  );
  const exact = isAllProxied ? countedByStatus(hops, status, evidence) : undefined;
  if (seen.length === 0 || exact === 0)
    return undetermined(
      status,
      `no sampled proxy has counted ${exact === 0 ? statusName(status) : kind} from the application. Not excluded: a pod that was not sampled or has restarted, a gateway in front, and config that has changed since`,
    );
  const doubt = hops.flatMap(({ trace }) => trace.stream.doubts)[0];
  const rival = doubt
    ? `${doubt.what} can give it too`
    : mapTogether(hops, (hop) => rivalOn(hop, statusName(status), evidence)).find(Boolean);
  return rival
    ? undetermined(status, `the application has answered calls, but ${rival}`, seen)
    : { answeredBy: "application", evidence: unique(seen) };
}

/** A filter on this hop that gives the status to some calls, though the present config lets this one pass. */
function rivalOn(hop: Hop, status: string, evidence: Evidence): string | undefined {
  const who = proxyName(hop);
  if (UNCOUNTED.includes(status))
    return `${who} gives it too, to a request that is too large or too slow, and counts none of those`;
  const denied = hop.role !== "outbound" && DENIALS.includes(status) ? deniedBy(hop.pods, evidence) : 0;
  // Istio's metric counts the proxy's denials and the application's alike.
  if (denied > 0 && (requestsCounted(hop, { response_code: status }, evidence) ?? 0) <= denied)
    return `${who} has itself denied ${plural(denied, "call")}, from some caller or under earlier config`;
  if (["401", "Unauthenticated"].includes(status) && jwtFilterOn(hop) && !hasToken(hop))
    return `${who} refuses a bad token with it, and no token was passed with -H`;
  const isReached = limitsOn(hop).some((limit) => {
    const statuses = statusesOf(limit, hop);
    return statuses.includes(status) && loadOn(hop, limit, statuses, evidence).state !== "under";
  });
  return isReached ? `a rate limit at ${who} can give it too` : undefined;
}

/** By Istio's own metric, which has the status. Undefined where some sidecar lacks it. */
function countedByStatus(hops: readonly Hop[], status: Status, evidence: Evidence): number | undefined {
  const sidecars = hops.filter(({ role }) => role === "inbound");
  const label: Labels =
    status.type === "grpc"
      ? { grpc_response_status: String(GRPC_CODES.indexOf(status.code)) }
      : { response_code: statusName(status) };
  const counts = mapTogether(sidecars, (hop) =>
    optional(() => requestsCounted(hop, { ...label, response_flags: "-" }, evidence)),
  );
  return counts.length === 0 || counts.includes(undefined) ? undefined : sum(present(...counts));
}

/** Who gave the status. The application is named only on a counter, never by elimination. */
export function whoAnswered(calls: readonly Call[], status: Status, evidence: Evidence): Answerer {
  const answer = attempt(() => fromCounters(calls, status, evidence));
  return answer.ok
    ? answer.value
    : undetermined(status, `it depends on ${answer.obstacle.what}, which could not be checked`);
}
