import { proxyName } from "../../../mesh/istio/hops.js";
import { Unmodelled } from "../../../support/errors.js";
import { defineRule, only } from "../../rule.js";
import { restsOnStandIn } from "../security-subjects.js";
import { hops } from "../subjects.js";

export const callerUnknown = defineRule({
  id: "istio/caller-unknown",
  axis: "policy",
  stage: "server",
  stream: "lds",
  views: ["held"],
  page: {
    title: "The policy asks who calls, and no caller was named",
    cause:
      "Without `--from`, some meshed pod stands in for the caller. Where a rule for this request reads the caller's identity or address, the call can then be neither healthy nor denied. This rule gives no finding, only the unknown `caller`.",
    fix: "Pass `--from`, or use `svc/NAME` to check the Service for any caller.",
  },
  subjects: only(hops, ({ call }) => call.origin === "named"),
  check(hop) {
    if (!restsOnStandIn(hop)) return [];
    throw new Unmodelled(
      "caller",
      `the policies at ${proxyName(hop)} depend on who calls, and no caller was named`,
      "Pass --from, as in --from deploy/client.",
    );
  },
});
