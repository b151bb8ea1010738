import type { Evidence } from "../../../evidence/evidence.js";
import { list } from "../../../evidence/kube-queries.js";
import type { RateLimitPolicy } from "../../../evidence/linkerd/objects.js";
import { RATE_LIMITS } from "../../../evidence/linkerd/resources.js";
import { namesOf, refOf, shortName } from "../../../mesh/kube/refs.js";
import type { Gate } from "../../../mesh/linkerd/gates.js";
import { policyLabel } from "../../../mesh/linkerd/inbound.js";
import { serversIn } from "../../../mesh/linkerd/inbound-declared.js";
import type { Flaw } from "../../../mesh/linkerd/route-objects.js";
import { isSlipFor } from "../../../support/nearest.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { gates } from "../subjects.js";

function flawOf(
  { spec, status }: RateLimitPolicy,
  { policy, view }: Gate,
  evidence: Evidence,
): (Flaw & { help: string }) | undefined {
  const { name } = spec.targetRef;
  if (name !== policy.name) {
    const isSlip = isSlipFor(name, policy.name, namesOf(serversIn(view.pod.metadata.namespace, evidence)));
    return isSlip
      ? {
          field: "spec.targetRef.name",
          why: `its target, Server ${name}, does not exist`,
          help: `The closest name is ${policy.name}.`,
        }
      : undefined;
  }
  if (!["detect", "http1", "http2"].includes(policy.protocol)) {
    return {
      field: "spec.targetRef",
      why: `the Server's protocol is ${policy.protocol}, which carries no rate limit`,
      help: "Set the Server's proxyProtocol to HTTP/2 or unknown.",
    };
  }
  const refused = status?.conditions?.find(({ type, status: value }) => type === "Accepted" && value === "False");
  return (
    refused && {
      field: "spec.targetRef",
      why: `its status is Accepted=False (${refused.reason})`,
      help: "A Server takes one rate limit, the oldest: merge them.",
    }
  );
}

export const rateLimitIgnored = defineRule({
  id: "linkerd/rate-limit-ignored",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared"],
  explains: ["linkerd/rate-limited"],
  page: {
    title: "A rate limit meant for the Server is not in force",
    cause:
      "Its target is misspelt, an older limit already holds that Server, or the Server's `proxyProtocol` is `gRPC`, `opaque` or `TLS`, none of which carries a limit.",
    fix: "Correct `targetRef`, merge the limits, or change the Server's protocol.",
  },
  subjects: only(gates, ({ policy, call }) => policy.server !== undefined && call.protocol !== "tcp"),
  check(gate, evidence) {
    const { policy, view } = gate;
    return evidence.need(list(RATE_LIMITS, view.pod.metadata.namespace)).flatMap((limit) => {
      const flaw = flawOf(limit, gate, evidence);
      if (!flaw) return [];
      return [
        {
          culprit: refOf(limit, flaw.field),
          alternatives: present(policy.rateLimit?.source, policy.server),
          effect: "inert",
          message: `${shortName(refOf(limit))} is not in force on ${policyLabel(policy)}, so it limits no call.`,
          evidence: [fromKubernetes(flaw.why)],
          help: flaw.help,
        },
      ];
    });
  },
});
