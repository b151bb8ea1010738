import { attempt, mapTogether, unwrap } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Status } from "../../evidence/question.js";
import type { Call } from "../../mesh/istio/call.js";
import { applicationOf, type Counted, countedAt, totalOf } from "../../mesh/istio/counters.js";
import { type Hop, proxyName } from "../../mesh/istio/hops.js";
import { type Journey, journeyOf } from "../../mesh/istio/journey.js";
import { namesOf } from "../../mesh/kube/refs.js";
import { statusName } from "../../mesh/statuses.js";
import { seenFrom } from "../../rules/istio/wording.js";
import { sum, unique } from "../../support/collections.js";
import type { GrpcCode } from "../../support/grpc-codes.js";
import { listOf } from "../../support/text.js";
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
  if (seen.length === 0)
    return undetermined(
      status,
      `no sampled proxy has counted ${kind} from the application. Not excluded: a pod that was not sampled or has restarted, a gateway in front, and config that has changed since`,
    );
  const doubt = hops.flatMap(({ trace }) => trace.stream.doubts)[0];
  const rival = doubt ? doubt.what : hops.map((hop) => loadLimitOn(hop, statusName(status))).find(Boolean);
  return rival
    ? undetermined(status, `the application has answered calls, but ${rival} can give it too`, seen)
    : { answeredBy: "application", evidence: unique(seen) };
}

/** A limit on this hop that gives the status under load, and leaves no count of that. */
function loadLimitOn({ trace }: Hop, status: string): string | undefined {
  return ["429", "ResourceExhausted"].includes(status) && trace.filters.some(({ type }) => type.includes("ratelimit"))
    ? "a rate limit"
    : undefined;
}

/** Who gave the status. The application is named only on a counter, never by elimination. */
export function whoAnswered(calls: readonly Call[], status: Status, evidence: Evidence): Answerer {
  const answer = attempt(() => fromCounters(calls, status, evidence));
  return answer.ok
    ? answer.value
    : undetermined(status, `it depends on ${answer.obstacle.what}, which could not be checked`);
}
