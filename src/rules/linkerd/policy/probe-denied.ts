import { somePods } from "../../../mesh/kube/pods.js";
import { shortName, withField } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { both, inbound } from "../../../mesh/linkerd/counters.js";
import { type Counter, total } from "../../../mesh/linkerd/held.js";
import { policyLabel } from "../../../mesh/linkerd/inbound.js";
import { blockedProbes } from "../../../mesh/linkerd/kubelet.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { capitalize, plural } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { REFUSAL_SYMPTOMS } from "../refusal.js";
import { allGates } from "../subjects.js";

export const probeDenied = defineRule({
  id: "linkerd/probe-denied",
  axis: "policy",
  stage: "endpoints",
  stream: "inbound",
  views: ["declared", "held"],
  explains: ["linkerd/pods-unready", ...REFUSAL_SYMPTOMS],
  page: {
    title: "The policy turns the kubelet's probes away",
    cause:
      "Linkerd admits HTTP probes by a built-in route. Attaching any route to the Server removes it, and an opaque Server never has it. A Server fixed to HTTP/2 or gRPC drops the probes, which are HTTP/1. The pods then go unready and leave the Service, so callers see 503 or 504, not 403. While the pods are still ready this is a warning.",
    fix: "Add a route for the probe paths, and authorize it for the nodes' networks with a NetworkAuthentication.",
  },
  subjects: allGates,
  check({ view, pods, podCount, hops: [hop], carriesCall }, evidence) {
    const turnedAway = (port: number): Counter => {
      const filter = { target_port: String(port), client_id: "" };
      return both(inbound.denials(filter), inbound.unrouted(filter));
    };
    const blocked = blockedProbes(view, evidence).find(
      ({ isCertain, port }) => isCertain || (!hop.ready && total(pods, turnedAway(port), evidence).count > 0),
    );
    if (!blocked) return [];
    const { path, port, policy, decision } = blocked;
    const route = decision.route?.source ?? policy.routes.find(({ source }) => source)?.source;
    const counts = total(pods, turnedAway(port), evidence);
    const wantsHttp2 = decision.outcome === "wrong-protocol" && policy.server;
    const reason = wantsHttp2
      ? "takes only HTTP/2, and the kubelet speaks HTTP/1"
      : route
        ? `${shortName(route)} has replaced the built-in probe route`
        : `is ${policy.protocol}, and so has no built-in probe route`;
    return [
      {
        culprit: wantsHttp2
          ? withField(wantsHttp2, "spec.proxyProtocol")
          : (route ?? policy.server ?? topOwner(view.pod, evidence)),
        alternatives: present(policy.server),
        effect: !hop.ready && carriesCall ? "fails" : "later",
        seenAs: hop.ready ? undefined : SEEN_AS.noEndpoints,
        message: `${capitalize(policyLabel(policy))} turns away the kubelet's probe of ${path} on port ${port}, so ${somePods(pods, podCount)} ${hop.ready ? "will fail it" : "cannot become ready"}.`,
        evidence: present(
          {
            source: policyLabel(policy),
            detail: reason,
          },
          counts.count > 0
            ? fromProxies(counts.pods, `has turned away ${plural(counts.count, "call")} without identity`)
            : undefined,
        ),
        help: wantsHttp2
          ? "Set its proxyProtocol to unknown, or probe another port."
          : `${route ? `Add a route for ${path}, and authorize` : "Authorize"} the nodes' networks with a NetworkAuthentication.`,
      },
    ];
  },
});
