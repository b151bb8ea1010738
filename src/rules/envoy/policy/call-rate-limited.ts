import type { Messages } from "../../../evidence/envoy/messages.js";
import { seenAs } from "../../../mesh/envoy/call.js";
import { isRising, statOf } from "../../../mesh/envoy/counters.js";
import { answerText } from "../../../mesh/envoy/route-words.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { defineRule, expand } from "../../rule.js";
import { refAt, traces } from "../call-subjects.js";

const LOCAL_LIMIT = /^envoy\.extensions\.filters\.(http|network)\.local_ratelimit\./;

export const callRateLimited = defineRule({
  id: "envoy/call-rate-limited",
  axis: "policy",
  stage: "route",
  views: ["held"],
  page: {
    title: "A local rate limit turns calls away",
    cause:
      "Its token bucket is empty, so Envoy answers 429 with the flag RL, or as a network filter closes the connection.",
    fix: "Raise max_tokens and tokens_per_fill, or slow the caller down.",
  },
  subjects: expand(traces, (traced) =>
    traced.trace.filters.flatMap((use) => (LOCAL_LIMIT.test(use.type) ? [{ ...traced, use }] : [])),
  ),
  check({ question, proxy, use }, evidence) {
    const place = use.override ?? use.config;
    const limit: Messages["envoy.extensions.filters.http.local_ratelimit.v3.LocalRateLimit"] = place.value;
    const { stat_prefix: prefix, token_bucket: bucket, status } = limit;
    const counter = use.isHttp ? `${prefix}.http_local_rate_limit.enforced` : `local_rate_limit.${prefix}.rate_limited`;
    const count = statOf(proxy, [counter], evidence);
    const ending = { status: use.isHttp ? 429 : undefined, flag: "RL" };
    const statuses = status ? ["RL"] : [...seenAs(ending), "ResourceExhausted"];
    if (count === 0 || !(sawOneOf(question, statuses) || isRising(proxy, [counter], evidence))) return [];
    const rate = `${bucket?.tokens_per_fill ?? 1} every ${bucket?.fill_interval}`;
    return [
      {
        culprit: refAt({ ...place, path: [...place.path, "token_bucket"] }, proxy),
        message: `Calls beyond ${rate} get ${status?.code ?? answerText(ending)} from the local rate limit.`,
        effect: "fails",
        seenAs: statuses,
        evidence: [{ source: proxy.name, detail: `${counter} is ${count}` }],
        help: "Raise max_tokens and tokens_per_fill, or slow the caller down.",
      },
    ];
  },
});
