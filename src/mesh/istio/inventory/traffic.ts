import { flatMapTogether, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import {
  GRPC_ROUTES,
  HTTP_ROUTES,
  type Reference,
  type RouteObject,
  TCP_ROUTES,
  TLS_ROUTES,
} from "../../../evidence/gateway-api.js";
import type { Service } from "../../../evidence/kube-objects.js";
import { indexedBy } from "../../../support/collections.js";
import { type ObjectRef, refOf } from "../../kube/refs.js";
import { serviceHost, type Vantage, visible } from "../declared.js";
import { referredNamespace } from "../gateway/api-routes.js";
import { isIstioParent } from "./gateway-members.js";
import { claimsOn, rootsOf, waysTo } from "./ways.js";

// Whether calls really get to a Service, once routes have had their say.

export const API_ROUTES = [HTTP_ROUTES, GRPC_ROUTES, TLS_ROUTES, TCP_ROUTES];

const keysOf = (route: RouteObject, references: readonly Reference[], usual: string): string[] =>
  references.flatMap((each) =>
    (each.kind ?? usual) === "Service" ? [`${referredNamespace(route, each)}/${each.name}`] : [],
  );

const byParent = indexedBy((route: RouteObject) => keysOf(route, route.spec.parentRefs ?? [], "Gateway"));
const byBackend = indexedBy((route: RouteObject) =>
  keysOf(
    route,
    (route.spec.rules ?? []).flatMap(({ backendRefs = [] }) => backendRefs),
    "Service",
  ),
);

function routesUnder(
  index: typeof byParent,
  { metadata }: Service,
  { namespaces }: Vantage,
  evidence: Evidence,
): RouteObject[] {
  return flatMapTogether(API_ROUTES, (kind) =>
    index(visible(kind, namespaces, evidence).objects, `${metadata.namespace}/${metadata.name}`),
  );
}

/** The Gateway API routes that name the Service as a parent. */
export const routesOn = (service: Service, vantage: Vantage, evidence: Evidence): RouteObject[] =>
  routesUnder(byParent, service, vantage, evidence);

/** Calls that get to a Service. */
export interface Inflow {
  /** The route that sends them. Absent for those that dial the Service, and that no route takes. */
  source?: ObjectRef;
  subset?: string;
  port?: number;
}

/** Empty for the apex of a split that routes elsewhere, and for a Service that routes only give a weight of 0. */
export function inflowsOf(service: Service, vantage: Vantage, evidence: Evidence): Inflow[] {
  const host = serviceHost(service, vantage.install);
  const { name, namespace } = service.metadata;
  const backends = routesUnder(byBackend, service, vantage, evidence).flatMap((route) =>
    (route.spec.rules ?? []).flatMap(({ backendRefs = [] }, index) =>
      backendRefs
        .filter((backend) => backend.name === name && referredNamespace(route, backend) === namespace)
        .map(({ port, weight = 1 }) => ({
          port,
          isUsed:
            weight > 0 &&
            (route.spec.parentRefs ?? []).some((parent) => optional(() => isIstioParent(route, parent, evidence))),
          source: refOf(route, `spec.rules[${index}]`),
        })),
    ),
  );
  const ways = waysTo(host, vantage, evidence).map(({ service: route, field, subset, port, share }) => ({
    subset,
    port,
    isUsed: share > 0 && rootsOf(route, vantage, evidence).length > 0,
    source: refOf(route, field),
  }));
  const legs = [...ways, ...backends];
  const used = legs.filter(({ isUsed }) => isUsed);
  const isApex = claimsOn(host, vantage, evidence).length > 0 || routesOn(service, vantage, evidence).length > 0;
  return isApex || (legs.length > 0 && used.length === 0) ? used : [...used, {}];
}
