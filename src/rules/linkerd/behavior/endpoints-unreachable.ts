import { somePods } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { findService } from "../../../mesh/kube/services.js";
import { unansweredBalancers } from "../../../mesh/linkerd/balancers.js";
import { usableAddresses } from "../../../mesh/linkerd/legs.js";
import { PROXY_CONTAINER } from "../../../mesh/linkerd/proxy.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes, fromProxies } from "../../wording.js";
import { discoveredLegs } from "../subjects.js";

export const endpointsUnreachable = defineRule({
  id: "linkerd/endpoints-unreachable",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared", "held"],
  explains: ["linkerd/calls-shed", "linkerd/timeout-exceeded"],
  page: {
    title: "The caller's proxy cannot connect to its endpoints",
    cause:
      "In two samples, while the EndpointSlices stood still, the proxy held endpoints as `pending`: known and not connected. The addresses are stale, a NetworkPolicy blocks port 4143, or the TLS handshake fails. With some endpoints still ready it is a warning.",
    fix: "Read the caller's proxy log for `Failed to connect`, which names the address and the error.",
  },
  subjects: only(discoveredLegs, ({ routing }) => routing.mode === "profile" || !routing.policy?.breaker),
  check(leg, evidence) {
    const stuck = unansweredBalancers(leg, evidence);
    const [first] = stuck;
    const service = leg.address && findService(leg.address, evidence);
    if (!first || !service) return [];
    const { call } = leg;
    const pods = stuck.map(({ pod }) => pod);
    const isTotal = stuck.some(({ ready, answering }) => ready + answering === 0);
    return [
      {
        culprit: call.caller.ref ?? refOf(service),
        alternatives: [refOf(service)],
        effect: isTotal ? "fails" : "later",
        seenAs: SEEN_AS.hangs,
        message: `The proxy in ${somePods(pods, call.caller.podCount)} of ${call.caller.label} cannot connect to ${isTotal ? `any endpoint of ${leg.label}, so its calls fail fast` : `some endpoints of ${leg.label}, so the others carry their load`}.`,
        evidence: [
          fromProxies([first.pod], `holds ${first.pending} pending and ${first.ready} ready, in two samples`),
          fromKubernetes(`it has ${plural(usableAddresses(leg, evidence).length, "ready endpoint")}`),
        ],
        help: 'Look for "Failed to connect" in its log: a dead address means stale discovery, a timeout a NetworkPolicy, and a TLS error a certificate.',
        kubectl: ["logs", first.pod.metadata.name, "-c", PROXY_CONTAINER, "--tail=50"],
      },
    ];
  },
});
