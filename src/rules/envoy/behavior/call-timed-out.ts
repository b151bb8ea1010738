import { clusterStats, isRising, OWN_ANSWERS, statOf } from "../../../mesh/envoy/counters.js";
import { timeoutOf } from "../../../mesh/envoy/facts.js";
import { within } from "../../../mesh/envoy/trace/types.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { formatDuration } from "../../../support/duration.js";
import { defineRule, only } from "../../rule.js";
import { legs, refAt } from "../call-subjects.js";

const SEEN_AS = ["504", "UT", "timeout", "Unavailable", "DeadlineExceeded"];

export const callTimedOut = defineRule({
  id: "envoy/call-timed-out",
  axis: "behavior",
  stage: "server",
  stream: "rds",
  views: ["held"],
  page: {
    title: "The backend is slower than the route's timeout",
    cause: "Envoy gives up and answers 504 with the flag UT. A route that sets no timeout has one of 15 s.",
    fix: "Make the backend faster, or raise the timeout. 0s turns it off, as streams need.",
  },
  subjects: only(legs, ({ leg }) => !leg.ending),
  check({ question, proxy, leg, trace }, evidence) {
    const counters = clusterStats(leg, ...(OWN_ANSWERS[504] ?? []));
    const count = statOf(proxy, counters, evidence);
    if (!trace.route || count === 0) return [];
    // The counters are the cluster's, so without a status they may be about another route's calls.
    const isConfirmed = sawOneOf(
      question,
      SEEN_AS.filter((status) => status !== "Unavailable"),
    );
    if (!isConfirmed && !isRising(proxy, counters, evidence)) return [];
    const isPerTry = statOf(proxy, clusterStats(leg, "upstream_rq_timeout"), evidence) === 0;
    const timeout = isPerTry ? undefined : timeoutOf(trace);
    const retrier = trace.route.value.route?.retry_policy
      ? within(trace.route, trace.route.value.route, "route")
      : trace.host;
    const perTry = retrier?.value?.retry_policy?.per_try_timeout;
    const place = timeout?.place ?? (retrier && perTry && within(retrier, perTry, "retry_policy", "per_try_timeout"));
    if (!place) return [];
    const limit = timeout ? `the timeout of ${formatDuration(timeout.ms)}` : `the ${perTry} that a try may take`;
    return [
      {
        culprit: refAt(place, proxy),
        message: `Calls get 504 UT, because cluster ${leg.name} answers more slowly than ${limit}.`,
        effect: isConfirmed ? "fails" : "later",
        seenAs: SEEN_AS,
        evidence: [{ source: proxy.name, detail: `timeouts on that cluster so far: ${count}` }],
        help: "Make the backend faster, or raise the limit.",
      },
    ];
  },
});
