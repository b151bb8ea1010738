import { sliceAddresses } from "../../../mesh/kube/endpoints.js";
import { both, outbound } from "../../../mesh/linkerd/counters.js";
import { total } from "../../../mesh/linkerd/held.js";
import { allIntents } from "../../../mesh/linkerd/intent.js";
import { plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxiedRoutings } from "../subjects.js";
import { intentList } from "../wording.js";

export const serviceBypassed = defineRule({
  id: "linkerd/service-bypassed",
  axis: "behavior",
  stage: "caller",
  stream: "outbound",
  views: ["declared", "held"],
  page: {
    title: "The caller dials the Service's pods, not the Service",
    cause:
      "Most ingress controllers pick an endpoint themselves. Their proxy then sees a pod's address, and applies none of the Service's routes, retries or timeouts. This caller's proxy has sent requests to these pods, and none to the Service.",
    fix: 'Make it use the Service\'s address (for ingress-nginx, `nginx.ingress.kubernetes.io/service-upstream: "true"`), or run its proxy in ingress mode and set `l5d-dst-override`.',
  },
  subjects: only(proxiedRoutings, ({ call, opaque }) => call.origin === "named" && !opaque),
  check({ call, service }, evidence) {
    const { ref, pods, label, ingressMode } = call.caller;
    const intents = allIntents(call, service, evidence);
    if (!ref || intents.length === 0) return [];
    const viaService = total(
      pods,
      both(outbound.connections(call), outbound.profileRequests(call), outbound.policyRequests(call)),
      evidence,
    );
    const addresses = sliceAddresses({ service, port: call.port, ipv6: call.install.ipv6 }, evidence).map(
      ({ address }) => address,
    );
    const direct = total(pods, outbound.directRequests(addresses), evidence);
    if (viaService.count > 0 || direct.count === 0) return [];
    return [
      {
        culprit: ref,
        alternatives: intents.map((intent) => intent.ref),
        effect: "inert",
        exposesFailure: true,
        message: `${label} dials the pods of ${call.label} and never the Service, so its calls go without ${intentList(intents)}.`,
        evidence: [
          fromProxies(
            direct.pods,
            `has sent ${plural(direct.count, "request")} to their addresses, and none to the Service`,
          ),
        ],
        help: ingressMode
          ? "Have the ingress set l5d-dst-override to the Service's full name and port."
          : "Make it use the Service's address; for ingress-nginx that is the annotation service-upstream.",
      },
    ];
  },
});
