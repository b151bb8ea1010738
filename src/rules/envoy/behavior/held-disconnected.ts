import { XDS_TYPES } from "../../../evidence/envoy/resources.js";
import { isConnected, subscribed } from "../../../mesh/envoy/sync.js";
import { defineRule } from "../../rule.js";
import { proxies, proxyRef } from "../call-subjects.js";

export const heldDisconnected = defineRule({
  id: "envoy/held-disconnected",
  axis: "behavior",
  stage: "control-plane",
  views: ["held"],
  explains: ["envoy/held-stale", "envoy/held-warming", "envoy/call-no-listener"],
  isOfTransit: true,
  page: {
    title: "Envoy is not connected to its xDS server",
    cause: "It goes on with the config that it has. Endpoints that come or go, and every other change, pass it by.",
    fix: "Check the server, and the address, HTTP/2 and TLS of the bootstrap's cluster for it.",
  },
  subjects: proxies,
  check({ proxy }, evidence) {
    if (isConnected(proxy, evidence) !== false) return [];
    const hasHad = subscribed(proxy, evidence).some(({ accepted }) => accepted > 0);
    return [
      {
        culprit: proxyRef(proxy, "dynamic_resources"),
        message: `Envoy is not connected to its xDS server, ${hasHad ? "so no change reaches it" : "and has never had config from it"}.`,
        effect: hasHad ? "later" : "inert",
        causesErrors: true,
        // An Envoy that has had its listeners does not lack one for this reason.
        scopes: hasHad ? XDS_TYPES.map((type) => `${type}/`) : undefined,
        evidence: [{ source: proxy.name, detail: "its stats showed no connection in two samples" }],
        help: "Check the server, and the address, HTTP/2 and TLS of the bootstrap's cluster for it.",
      },
    ];
  },
});
