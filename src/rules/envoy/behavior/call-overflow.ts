import { seenAs } from "../../../mesh/envoy/call.js";
import { clusterStats, isRising, statOf } from "../../../mesh/envoy/counters.js";
import { answerText } from "../../../mesh/envoy/route-words.js";
import { within } from "../../../mesh/envoy/trace/types.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { defineRule, only } from "../../rule.js";
import { legs, refAt, wholeOf } from "../call-subjects.js";

export const callOverflow = defineRule({
  id: "envoy/call-overflow",
  axis: "behavior",
  stage: "endpoints",
  stream: "cds",
  views: ["held"],
  page: {
    title: "The cluster's circuit breaker turns calls away",
    cause:
      "More calls are in flight or waiting than a threshold allows, so Envoy answers 503 with the flag UO. A threshold of 0 allows none.",
    fix: "Raise the threshold, or find why the backend is slow.",
  },
  subjects: only(legs, ({ leg }) => !leg.ending),
  check({ question, proxy, leg, trace, scope }, evidence) {
    if (!leg.cluster) return [];
    const priority = trace.route?.value.route?.priority;
    const limits = leg.cluster.value.circuit_breakers?.thresholds?.find((each) => each.priority === priority) ?? {};
    const fields = trace.isHttp ? (["max_requests", "max_pending_requests"] as const) : (["max_connections"] as const);
    const shut = fields.find((field) => limits[field] === 0);
    const counters = trace.isHttp
      ? clusterStats(leg, "upstream_rq_pending_overflow", "upstream_rq_active_overflow")
      : clusterStats(leg, "upstream_cx_overflow");
    const count = statOf(proxy, counters, evidence);
    const ending = { status: trace.isHttp ? 503 : undefined, flag: "UO" };
    const isOnlyCause = count >= statOf(proxy, clusterStats(leg, "upstream_rq_503"), evidence);
    const isConfirmed = count > 0 && sawOneOf(question, isOnlyCause ? seenAs(ending) : ["UO"]);
    if (!shut && !isConfirmed && !isRising(proxy, counters, evidence)) return [];
    return [
      {
        culprit: refAt(within(leg.cluster, limits, "circuit_breakers"), proxy),
        message: `${shut ? "Calls" : "Some calls"} get ${answerText(ending)}, because the circuit breaker of cluster ${leg.name} ${shut ? `has a ${shut} of 0` : "overflows"}.`,
        effect: "fails",
        scopes: [shut ? wholeOf(scope) : scope],
        seenAs: seenAs(ending),
        evidence: count > 0 ? [{ source: proxy.name, detail: `overflows so far: ${count}` }] : [],
        help: shut
          ? "Raise it: 0 allows none, and does not mean no limit."
          : "Raise the thresholds, or find why the backend is slow.",
      },
    ];
  },
});
