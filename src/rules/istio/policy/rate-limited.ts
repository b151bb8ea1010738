import { flatMapTogether } from "../../../evidence/attempt.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { patchBehind } from "../../../mesh/istio/patches/behind.js";
import { limitsOn, loadOn } from "../../../mesh/istio/security/rate-limits.js";
import { formatDuration } from "../../../support/duration.js";
import { Unmodelled } from "../../../support/errors.js";
import { plural } from "../../../support/text.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { statusesOf } from "../security-subjects.js";
import { hops } from "../subjects.js";
import { answers, ownerOf } from "../wording.js";

export const rateLimited = defineRule({
  id: "istio/rate-limited",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  page: {
    title: "A local rate limit is turning calls away",
    cause:
      "Each proxy keeps a token bucket of its own, and answers 429 or closes the connection once it is empty. Istio hides the filter's counters unless `proxyStatsMatcher` includes them, so meshdx also compares what the caller's proxy sent with what this one passed on. It is a finding if calls are turned away between two samples, or have been and `--status` fits. Where calls come about as fast as the limit allows and nothing counts refusals, it is a finding with such a `--status`, and unknown without. A limit that is not reached is no finding, nor is any limit when no call is named.",
    fix: "Raise the limit, or slow the caller down.",
  },
  subjects: only(hops, ({ call, trace }) => call.origin === "named" && !trace.ending),
  check(hop, evidence) {
    return flatMapTogether(limitsOn(hop), (limit): Draft[] => {
      const { status, perFill, fillMs, burst } = limit;
      const seenAs = statusesOf(limit, hop);
      const load = loadOn(hop, limit, seenAs, evidence);
      const size = `${plural(perFill, status ? "request" : "connection")} in ${formatDuration(fillMs)}${burst === perFill ? "" : ` (${burst} at once)`}`;
      if (load.state === "near" && !hop.call.status)
        throw new Unmodelled(
          "rate limit",
          `${proxyName(hop)} has a limit of ${size} and ${load.seen}; Istio hides whether it turns any away`,
          "Pass --status with what the caller saw.",
        );
      if (load.state !== "over") return [];
      const isExhausted = limit.isResourceExhausted && hop.call.target.protocol === "grpc";
      return [
        {
          culprit: patchBehind(hop, limit.bucket, evidence) ?? ownerOf(hop, evidence),
          effect: "fails",
          seenAs,
          message: `Calls exceed a limit of ${size} in each pod, over which ${proxyName(hop)} ${isExhausted ? "answers ResourceExhausted" : answers(hop.call, { status })}.`,
          evidence: [fromProxies(hop.pods, load.seen)],
          help: "Raise max_tokens and tokens_per_fill, or slow the callers down. The bucket is shared by all of them.",
        },
      ];
    });
  },
});
