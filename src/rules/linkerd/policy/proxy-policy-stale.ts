import { somePods } from "../../../mesh/kube/pods.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { fromCaller, inbound } from "../../../mesh/linkerd/counters.js";
import { growth } from "../../../mesh/linkerd/held.js";
import { authorizationLabel } from "../../../mesh/linkerd/inbound.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies, restart } from "../../wording.js";
import { gates } from "../subjects.js";

export const proxyPolicyStale = defineRule({
  id: "linkerd/proxy-policy-stale",
  axis: "policy",
  stage: "server",
  stream: "inbound",
  views: ["declared", "held"],
  isOfTransit: true,
  page: {
    title: "A proxy is denying a call that the policy admits",
    cause:
      "The policy admits this identity on this route from any address, and yet the proxy's count of denials for that identity and route grew between two samples. It holds an older policy.",
    fix: "Restart that pod, and check the policy controller that it listened to.",
  },
  subjects: only(
    gates,
    ({ call, decision }) =>
      call.origin !== "survey" &&
      call.caller.pods.length > 0 &&
      call.caller.identity !== undefined &&
      decision.outcome === "allowed",
  ),
  check({ call, pods, podCount, view, decision: { route, authorization } }, evidence) {
    // Where addresses matter, the denials may be those of another pod with the same identity.
    if (!authorization?.networks.some(({ cidr, except = [] }) => cidr.endsWith("/0") && except.length === 0)) return [];
    const denied = growth(
      pods,
      inbound.denials({ ...fromCaller(call, view), route_name: route?.name ?? "" }),
      evidence,
    );
    const [pod] = denied.pods;
    if (!pod) return [];
    const owner = topOwner(pod, evidence);
    return [
      {
        culprit: owner,
        effect: "fails",
        seenAs: route ? SEEN_AS.denied : SEEN_AS.closed,
        message: `The proxy in ${somePods(denied.pods, podCount)} is denying ${call.caller.label}, though ${authorizationLabel(authorization)} admits it.`,
        evidence: [fromProxies(denied.pods, `denials of this identity grew by ${denied.text}`)],
        help: "It holds an old policy: restart it.",
        kubectl: restart(owner, denied.pods, podCount),
      },
    ];
  },
});
