import { optional } from "../../../evidence/attempt.js";
import { durationMs } from "../../../evidence/envoy/messages.js";
import { timeoutOf } from "../../../mesh/envoy/facts.js";
import { type Place, within } from "../../../mesh/envoy/trace/types.js";
import { growthOf, totalOf } from "../../../mesh/istio/counters.js";
import { podsMeantBy } from "../../../mesh/istio/ends.js";
import { type Hop, proxyName } from "../../../mesh/istio/hops.js";
import { objectBehind } from "../../../mesh/istio/origin.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { formatDuration } from "../../../support/duration.js";
import { plural } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxiedBranches } from "../subjects.js";
import { answers, ownerOf } from "../wording.js";

const SEEN_AS = ["504", "UT", "Unavailable", "DeadlineExceeded"];

/** The limit that a slow answer meets first. */
function limitOf({ trace }: Hop): { ms: number; place: Place; field: string } | undefined {
  const whole = timeoutOf(trace);
  const perTry = trace.route?.value.route?.retry_policy?.per_try_timeout;
  const ms = durationMs(perTry ?? "0s");
  if (trace.route && ms > 0 && ms < (whole?.ms ?? Infinity))
    return {
      ms,
      place: within(trace.route, perTry, "route", "retry_policy", "per_try_timeout"),
      field: ".retries.perTryTimeout",
    };
  return whole && { ...whole, field: ".timeout" };
}

export const timeoutExceeded = defineRule({
  id: "istio/timeout-exceeded",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["held"],
  page: {
    title: "Calls take longer than the route's timeout",
    cause:
      "The proxy gives up and answers 504 UT. Envoy counts timeouts by endpoint, so it is an error where that count is rising or `--status` says so, and a warning where most calls so far have timed out.",
    fix: "Raise the timeout, or find out why the application is slow.",
  },
  subjects: proxiedBranches,
  check(branch, evidence) {
    const { hop, leg, call, label } = branch;
    const limit = limitOf(hop);
    const counted = { pods: hop.pods, cluster: leg.name };
    const timeouts = limit && !leg.ending ? totalOf(counted, "rq_timeout", evidence) : 0;
    if (!limit || timeouts === 0) return [];
    const requests = totalOf(counted, "rq_total", evidence);
    const isNow = sawOneOf(call, SEEN_AS) || growthOf(counted, "rq_timeout", evidence) > 0;
    if (!isNow && timeouts * 2 < requests) return [];
    return [
      {
        culprit: objectBehind(hop, limit.place, evidence, limit.field) ?? ownerOf(hop, evidence),
        alternatives: (optional(() => podsMeantBy(branch, evidence)) ?? []).map((pod) => topOwner(pod, evidence)),
        // Among many calls, a few are meant to meet their timeout.
        effect: isNow && !(call.panel && timeouts * 2 < requests) ? "fails" : "later",
        seenAs: SEEN_AS,
        message: `Calls to ${label} ${isNow ? "take" : "have taken"} longer than the route's ${formatDuration(limit.ms)}, and then ${proxyName(hop)} ${answers(call, { status: 504, flag: "UT" })}.`,
        evidence: [fromProxies(hop.pods, `${timeouts} of ${plural(requests, "request")} to ${label} timed out`)],
        help: "Raise the timeout, or find out why the application is slow.",
      },
    ];
  },
});
