import { flatMapTogether } from "../../../evidence/attempt.js";
import { slicesOf } from "../../../mesh/kube/endpoints.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { findService } from "../../../mesh/kube/services.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { presentFailures } from "../../../mesh/linkerd/deliveries.js";
import { hopsOf, unproxiedAddresses } from "../../../mesh/linkerd/legs.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies, present } from "../../wording.js";
import { legs } from "../subjects.js";
import { answer } from "../wording.js";
import { wrongPort } from "../wrong-port.js";

export const unmeshedEndpointFails = defineRule({
  id: "linkerd/unmeshed-endpoint-fails",
  axis: "behavior",
  stage: "server",
  stream: "get",
  views: ["declared", "held"],
  page: {
    title: "The caller's proxy cannot connect to an endpoint that has no proxy",
    cause:
      "Over HTTP/1 such an endpoint stays `ready` in the balancer however dead it is, and each call sent there gets 502 if refused or 504 if unanswered. The caller's proxy has counted those for this address and logged why.",
    fix: "Correct the port or the hand-written address, or open the network to it.",
  },
  subjects: only(legs, ({ call }) => call.caller.proxied),
  check(leg, evidence) {
    const { call, label } = leg;
    const handOvers = unproxiedAddresses(leg, evidence).flatMap((address) =>
      call.caller.pods.map((pod) => ({ pod, address })),
    );
    const failing = flatMapTogether(handOvers, (handOver) =>
      presentFailures(call, handOver, evidence)
        .slice(-1)
        .map(({ cause }) => ({ ...handOver, cause })),
    );
    const [first] = failing;
    const hop = hopsOf(leg, evidence).hops.find(({ address }) => address === first?.address);
    const service = leg.address && findService(leg.address, evidence);
    const culprit = hop ? topOwner(hop.pod, evidence) : service && refOf(service);
    if (!first || !culprit) return [];
    const isRefused = first.cause === "refused";
    const slices = service && !hop ? slicesOf(service, evidence).map((slice) => refOf(slice, "endpoints")) : [];
    const { declared, ...draft } =
      hop && isRefused
        ? wrongPort(leg, hop, evidence)
        : {
            declared: undefined,
            culprit,
            alternatives: slices,
            help: "Check that the address is current, and that no NetworkPolicy or firewall is in the way.",
          };
    return [
      {
        ...draft,
        effect: "fails",
        seenAs: isRefused ? ["502", "Unavailable"] : SEEN_AS.timedOut,
        message: `${listOf(unique(failing.map(({ address }) => address)))} behind ${label} ${isRefused ? "refuses connections" : "does not answer"}, so the caller's proxy answers calls sent there with ${isRefused ? answer(call, "502", "Unavailable") : answer(call, "504", "DeadlineExceeded")}.`,
        evidence: present(
          fromProxies(
            [first.pod],
            `logs ${isRefused ? "Connection refused" : "a connect timeout"} for ${first.address}`,
          ),
          declared,
        ),
      },
    ];
  },
});
