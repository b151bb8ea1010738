import { CRDS } from "../../../schema/generated/crds.js";
import { GATEWAY_GROUP } from "../../evidence/gateway-api.js";
import { checkGatewayRoute } from "./gateway-routes.js";
import { checkIstioObject } from "./istio/checks.js";
import { inVersions, type Kind, rootShape, STATUS } from "./kind.js";
import { edited, type Shape } from "./shape.js";

/** Served by releases that are still in use, and older than those in the table. */
const OLDER_VERSIONS: Record<string, string[]> = { GRPCRoute: ["v1alpha2"] };

/** Those releases also take a TCP or TLS rule with no backend. */
function asOlderReleases(kind: string, spec: Shape): Shape {
  if (kind !== "TCPRoute" && kind !== "TLSRoute") return spec;
  return edited(spec, "rules", (rules) => ({ ...rules, items: rules.items && { ...rules.items, required: [] } }));
}

/** Istio's kinds and the Gateway API's. */
export function generatedKinds(): Kind[] {
  return Object.entries(CRDS).map(([key, { versions, spec, needsSpec }]) => {
    const [group = "", kind = ""] = key.split("/");
    const shape = rootShape({ spec: asOlderReleases(kind, spec), status: STATUS }, ...(needsSpec ? ["spec"] : []));
    const shapes = inVersions([...versions, ...(OLDER_VERSIONS[kind] ?? [])], shape);
    if (group !== GATEWAY_GROUP) return { group, kind, shapes, check: checkIstioObject };
    return /^(HTTP|GRPC|TLS|TCP)Route$/.test(kind)
      ? { group, kind, shapes, check: checkGatewayRoute }
      : { group, kind, shapes, isContext: true };
  });
}
