import type { XdsType } from "../../evidence/envoy/resources.js";
import type { RouteObject } from "../../evidence/gateway-api.js";
import type { DestinationRule, VirtualService } from "../../evidence/istio/objects.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { isWorkload } from "../../mesh/change/applied.js";
import { writtenHosts } from "../../mesh/istio/declared.js";
import { servicesNamedBy } from "../../mesh/linkerd/consumed.js";
import type { Shortfall } from "./lag.js";

/** The parts of an Envoy's config that some objects can change. The rest may be in flux for ever, through others' changes. */
export interface Concern {
  types: XdsType[];
  covers(shortfall: Shortfall): boolean;
}

/** What a part that the object writes must mention. Undefined for a kind that can write anywhere. */
function wordsOf(object: KubeObject): string[] | undefined {
  const { name, namespace } = object.metadata;
  const hosts = (): string[] =>
    writtenHosts(object as VirtualService | DestinationRule).map((host) =>
      host.includes(".") || host === "*" ? host.replace("*", "") : `${host}.${namespace}.`,
    );
  switch (object.kind) {
    case "Service":
      return [`${name}.${namespace}.`];
    case "ServiceEntry":
      return hosts();
    case "VirtualService":
      return [...hosts(), `/${namespace}/virtual-service/${name}`];
    case "DestinationRule":
      return [...hosts(), `/${namespace}/destination-rule/${name}`, "warming secret"];
    case "HTTPRoute":
    case "GRPCRoute": {
      const parents = servicesNamedBy(object).map((each) => `${each.name}.${each.namespace}.`);
      return parents.length === (object as RouteObject).spec.parentRefs?.length
        ? [...parents, `${namespace}.${name}.`]
        : undefined;
    }
    case "AuthorizationPolicy":
    case "RequestAuthentication":
      return ["virtualInbound", "envoy.filters.http.rbac", "envoy.filters.network.rbac", "jwt_authn"];
    default:
      return isWorkload(object) ? [`.${namespace}.svc.`] : undefined;
  }
}

export function concernOf(objects: readonly KubeObject[] | undefined): Concern {
  const words = objects?.map(wordsOf);
  const movesEndpoints =
    !objects || objects.some((each) => isWorkload(each) || /^Service|Rule$|Entry$/.test(each.kind));
  return {
    types: ["lds", "rds", "cds", ...(movesEndpoints ? ["eds" as const] : [])],
    covers(shortfall) {
      const text = words && JSON.stringify(shortfall);
      return !text || words.some((some) => !some || some.some((word) => text.includes(word)));
    },
  };
}
