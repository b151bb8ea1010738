import { dependsOnCaller } from "../../../mesh/linkerd/gates.js";
import { policyLabel } from "../../../mesh/linkerd/inbound.js";
import { shortIdentity } from "../../../mesh/linkerd/install.js";
import { unique } from "../../../support/collections.js";
import { Unmodelled } from "../../../support/errors.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { gates } from "../subjects.js";

export const callerUnknown = defineRule({
  id: "linkerd/caller-unknown",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  page: {
    title: "The policy admits only some callers, and none was named",
    cause:
      "Without `--from`, a call to such a port can be neither healthy nor denied. This rule gives no finding, only the unknown `caller`, which lists who is admitted.",
    fix: "Pass `--from`, or use `svc/NAME` to check the Service for any caller.",
  },
  subjects: only(gates, ({ call }) => call.origin === "named"),
  check(gate) {
    if (!dependsOnCaller(gate)) return [];
    const { call, decision, policy } = gate;
    const admitted = decision.candidates.flatMap(({ clients, networks }) =>
      clients === "anyone"
        ? networks.map(({ cidr }) => cidr)
        : clients.map((name) => shortIdentity(call.install, name)),
    );
    throw new Unmodelled(
      "caller",
      `${policyLabel(policy)} admits only ${listOf(unique(admitted), 6)}, and no caller was named`,
      "Pass --from, as in --from deploy/client.",
    );
  },
});
