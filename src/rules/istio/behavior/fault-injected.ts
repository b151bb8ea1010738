import { durationMs } from "../../../evidence/envoy/messages.js";
import { seenAs } from "../../../mesh/envoy/call.js";
import { faultsOf } from "../../../mesh/envoy/facts.js";
import { fractionOf } from "../../../mesh/envoy/trace/matchers.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { objectBehind } from "../../../mesh/istio/origin.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import { formatDuration } from "../../../support/duration.js";
import { percent } from "../../../support/text.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { hops } from "../subjects.js";
import { ownerOf, refuseDoubtful } from "../wording.js";

const SEEN_AS_SLOW = ["timeout", "504", "DeadlineExceeded", "DI", "UT"];

export const faultInjected = defineRule({
  id: "istio/fault-injected",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["held"],
  page: {
    title: "A fault is injected into the call",
    cause:
      "The route aborts or delays all or a share of its calls, as in a test that was left on. An abort is an error. A delay is a warning, unless the call was seen to time out. With no call named, both are warnings.",
    fix: "Remove the fault, or match it on a header that only the test sends.",
  },
  subjects: hops,
  check(hop, evidence) {
    const { call, trace } = hop;
    return faultsOf(trace).flatMap((fault): Draft[] => {
      const { abort, delay } = fault.value;
      const [aborted, delayed] = [
        abort ? fractionOf(abort.percentage) : 0,
        delay?.fixed_delay ? fractionOf(delay.percentage) : 0,
      ];
      if (aborted + delayed === 0) return [];
      const statuses =
        aborted > 0 ? seenAs({ status: abort?.http_status ?? 200, flag: "FI" }, abort?.grpc_status) : SEEN_AS_SLOW;
      refuseDoubtful(hop, statuses);
      const [status] = call.target.protocol === "grpc" || abort?.grpc_status ? statuses.slice(1) : statuses;
      const calls = (share: number): string => (share === 1 ? "every call" : `${percent(share)} of the calls`);
      const action =
        aborted > 0
          ? `aborts ${calls(aborted)} with ${status} FI`
          : `holds ${calls(delayed)} for ${formatDuration(durationMs(delay?.fixed_delay ?? "0s"))}`;
      const fails = call.origin === "named" && (aborted > 0 || sawOneOf(call, statuses));
      return [
        {
          culprit:
            objectBehind(hop, fault, evidence, `.fault.${aborted > 0 ? "abort" : "delay"}`) ?? ownerOf(hop, evidence),
          effect: fails ? "fails" : "later",
          seenAs: statuses,
          message: `On this route ${proxyName(hop)} ${action}, as an injected fault.`,
          evidence: [
            fromProxies(hop.pods, "the route's fault filter is configured, and this request meets its conditions"),
          ],
          help: "Remove the fault, or match it on a header that only the test sends.",
        },
      ];
    });
  },
});
