import type { Place } from "../place.js";
import { checkSomeOf } from "../values.js";
import { checkRe2 } from "./values.js";

const MATCHED_BY: Record<string, string> = {
  LISTENER: "listener",
  FILTER_CHAIN: "listener",
  NETWORK_FILTER: "listener",
  HTTP_FILTER: "listener",
  ROUTE_CONFIGURATION: "routeConfiguration",
  VIRTUAL_HOST: "routeConfiguration",
  HTTP_ROUTE: "routeConfiguration",
  CLUSTER: "cluster",
};
const MANAGER = "envoy.filters.network.http_connection_manager";

function checkFilterMatch(filter: Place, applyTo: string): void {
  checkSomeOf(filter, ["name"]);
  const inner = filter.at("subFilter");
  if (!inner.isSet) return;
  if (applyTo !== "HTTP_FILTER") inner.refuse("cannot be set unless applyTo is HTTP_FILTER");
  checkSomeOf(inner, ["name"]);
  if (![MANAGER, "envoy.http_connection_manager"].includes(filter.at("name").text || MANAGER))
    filter.at("name").mustBe("the connection manager's, to match a subFilter", MANAGER);
}

function checkPatch(entry: Place): void {
  const [match, patch] = [entry.at("match"), entry.at("patch")];
  const applyTo = entry.at("applyTo").text ?? "";
  if (match.at("context").text === "WAYPOINT") return;
  for (const required of [entry.at("applyTo"), patch, ...(patch.isSet ? [patch.at("operation")] : [])])
    if (!required.isSet || required.text === "INVALID") required.refuse("is required");
  if (patch.at("operation").isSet && patch.at("operation").text !== "REMOVE" && !patch.at("value").isSet)
    patch.at("value").refuse("is required, unless the operation is REMOVE");
  checkRe2(match.at("proxy").at("proxyVersion"));
  const expected = Object.hasOwn(MATCHED_BY, applyTo) ? MATCHED_BY[applyTo] : undefined;
  for (const written of match.each("listener", "routeConfiguration", "cluster"))
    if (expected && written.key !== expected)
      written.refuse(`cannot be set with applyTo ${applyTo}, which is matched by ${expected}`);
  if (expected === "listener")
    for (const filter of match.each("listener.filterChain.filter")) checkFilterMatch(filter, applyTo);
}

export function checkEnvoyFilter(root: Place): void {
  for (const entry of root.each("spec.configPatches.*")) checkPatch(entry);
}
