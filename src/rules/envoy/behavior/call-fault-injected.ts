import { faultsOf } from "../../../mesh/envoy/facts.js";
import { fractionOf } from "../../../mesh/envoy/trace/matchers.js";
import { type Ending, within } from "../../../mesh/envoy/trace/types.js";
import { defineRule } from "../../rule.js";
import { checkCertain, endingDraft, traces } from "../call-subjects.js";

export const callFaultInjected = defineRule({
  id: "envoy/call-fault-injected",
  axis: "behavior",
  stage: "route",
  views: ["held"],
  page: {
    title: "The fault filter aborts the call",
    cause: "An injected abort applies to this call, or to a share of its like. The access log has the flag FI.",
    fix: "Remove the abort, or limit it with a header that only tests send.",
  },
  subjects: traces,
  check(subject) {
    return faultsOf(subject.trace).flatMap((fault) => {
      const { abort } = fault.value;
      const share = fractionOf(abort?.percentage);
      if (!abort || share === 0) return [];
      const ending: Ending = {
        why: "fault",
        status: abort.http_status ?? 200,
        grpcStatus: abort.grpc_status,
        flag: "FI",
        detail: `the fault filter injects ${abort.grpc_status === undefined ? "it" : `gRPC status ${abort.grpc_status}`}`,
        place: within(fault, abort, "abort"),
      };
      checkCertain(subject, ending);
      return [
        endingDraft(subject, ending, "Remove the abort, or limit it with a header that only tests send.", [], share),
      ];
    });
  },
});
