import type { JsonObject } from "../../../evidence/envoy/messages.js";
import type { Resource, XdsType } from "../../../evidence/envoy/resources.js";
import { unique } from "../../../support/collections.js";
import { Funnel, type Reach } from "./funnel.js";
import { narrowClusters, narrowListeners, narrowRoutes } from "./matches.js";
import type { Patch } from "./patch.js";

// Where a patch's `match` leads in a proxy's config.

function contextOf(resource: Resource, { isOnGateway }: Patch): string {
  if (isOnGateway) return "GATEWAY";
  const isInbound =
    resource.type === "lds" ? resource.body.traffic_direction === "INBOUND" : /^inbound/i.test(resource.name);
  return isInbound ? "SIDECAR_INBOUND" : "SIDECAR_OUTBOUND";
}

const KINDS: [RegExp, XdsType, (funnel: Funnel, patch: Patch) => void][] = [
  [/^CLUSTER$/, "cds", narrowClusters],
  [/^(LISTENER|FILTER_CHAIN|\w+_FILTER)$/, "lds", narrowListeners],
  [/^(ROUTE_CONFIGURATION|VIRTUAL_HOST|HTTP_ROUTE)$/, "rds", narrowRoutes],
  [/^EXTENSION_CONFIG$/, "ecds", () => {}],
];

const kindOf = ({ applyTo }: Patch) => KINDS.find(([pattern]) => pattern.test(applyTo));

export const isInContext = ({ match: { context = "ANY" } }: Patch, other: string): boolean =>
  context === "ANY" || context === other;

/** The types of resource that a patch can change. */
export function typesOf(patch: Patch): XdsType[] {
  const [, type] = kindOf(patch) ?? [];
  if (!type) return [];
  const contexts = patch.isOnGateway ? ["GATEWAY"] : ["SIDECAR_OUTBOUND", "SIDECAR_INBOUND"];
  const reached = contexts.filter((context) => type === "ecds" || isInContext(patch, context));
  return unique(reached.map((context) => (type === "rds" && context === "SIDECAR_INBOUND" ? "lds" : type)));
}

/** A patch that adds a whole resource, whatever the rest of its match says. */
export const addsResource = ({ applyTo, operation }: Patch): boolean =>
  operation === "ADD" && ["CLUSTER", "LISTENER", "EXTENSION_CONFIG"].includes(applyTo);

export function reachOf(patch: Patch, resources: readonly Resource[]): Reach {
  const [, own, narrow] = kindOf(patch) ?? [];
  const types = typesOf(patch);
  const isReached = (resource: Resource): boolean => {
    if (resource.isStatic || !types.includes(resource.type)) return false;
    if (addsResource(patch)) return resource.name === (patch.value.name ?? "");
    const context = contextOf(resource, patch);
    return isInContext(patch, context) && (resource.type === own || context === "SIDECAR_INBOUND");
  };
  const funnel = new Funnel(
    resources.filter(isReached).map((resource) => ({ resource, path: [], value: resource.body as JsonObject })),
  );
  if (!addsResource(patch)) narrow?.(funnel, patch);
  return funnel;
}
