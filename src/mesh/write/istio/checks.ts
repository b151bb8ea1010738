import type { Place } from "../place.js";
import { checkEnvoyFilter } from "./envoy-filter.js";
import { checkDestinationRule, checkGateway, checkServiceEntry, checkSidecar } from "./networking.js";
import { checkAuthorizationPolicy, checkPeerAuthentication, checkRequestAuthentication } from "./security.js";
import { checkVirtualService } from "./virtual-service.js";

const CHECKS = new Map<string, (root: Place) => void>([
  ["VirtualService", checkVirtualService],
  ["DestinationRule", checkDestinationRule],
  ["Gateway", checkGateway],
  ["ServiceEntry", checkServiceEntry],
  ["Sidecar", checkSidecar],
  ["EnvoyFilter", checkEnvoyFilter],
  ["AuthorizationPolicy", checkAuthorizationPolicy],
  ["PeerAuthentication", checkPeerAuthentication],
  ["RequestAuthentication", checkRequestAuthentication],
]);

const NEED_SPEC = ["VirtualService", "DestinationRule", "Gateway", "Sidecar"];

/** The checks of istiod's validator, and the CRDs' rules in CEL, that people most often fail. */
export function checkIstioObject(root: Place): undefined {
  for (const label of root.each("spec.selector.matchLabels.*", "spec.workloadSelector.*.*"))
    if (label.text?.includes("*")) label.mustBe("a label's exact value, with no *", undefined, "schema");
  const kind = root.at("kind").text ?? "";
  if (NEED_SPEC.includes(kind) && !root.at("spec").isSet) root.at("spec").refuse("is required");
  CHECKS.get(kind)?.(root);
}
