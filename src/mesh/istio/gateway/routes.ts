import { flatMapTogether, together } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import {
  GATEWAY_GROUP,
  GRPC_ROUTES,
  HTTP_ROUTES,
  type Reference,
  type RouteObject,
  TCP_ROUTES,
  TLS_ROUTES,
} from "../../../evidence/gateway-api.js";
import type { HttpMatch, SourceMatch, VirtualService } from "../../../evidence/istio/objects.js";
import { VIRTUAL_SERVICES } from "../../../evidence/istio/resources.js";
import type { Arrival } from "../../envoy/trace/types.js";
import { groupOf } from "../../kube/refs.js";
import { fqdnOf } from "../../kube/services.js";
import type { Call } from "../call.js";
import type { Install } from "../control-plane.js";
import { fullHost, hostCovers, isOfRevision, namespaceOf, visible } from "../declared.js";
import { gatewayName, MESH_GATEWAY } from "../gateways.js";
import { meetsMatch } from "../virtual-services.js";
import { referredNamespace, ruleTakes } from "./api-routes.js";
import { type AnyGateway, isApiGateway, readsHttp, type Server } from "./servers.js";

// VirtualServices and Gateway API routes in one form, as a gateway uses them.

export type AnyRoute = VirtualService | RouteObject;

export const isApiRoute = (route: AnyRoute): route is RouteObject => groupOf(route) === GATEWAY_GROUP;

export function routesFor(
  { namespaces, install }: Pick<Call, "namespaces" | "install">,
  evidence: Evidence,
): AnyRoute[] {
  const [services, routes] = together(
    () => visible(VIRTUAL_SERVICES, namespaces, evidence).objects,
    () =>
      flatMapTogether(
        [HTTP_ROUTES, GRPC_ROUTES, TLS_ROUTES, TCP_ROUTES],
        (kind) => visible(kind, namespaces, evidence).objects,
      ),
  );
  return [...services, ...routes.filter((route) => bindingsOf(route).length > 0)].filter((route) =>
    isOfRevision(route, install),
  );
}

export function hostsOfRoute(route: AnyRoute, install: Install): string[] {
  if (isApiRoute(route)) return route.spec.hostnames?.length ? route.spec.hostnames : ["*"];
  return (route.spec.hosts ?? []).map((host) => fullHost(host, route, install).toLowerCase());
}

export const hostsField = (route: AnyRoute): string => (isApiRoute(route) ? "spec.hostnames" : "spec.hosts");

/** A route's reference to a Gateway. */
export interface Binding {
  namespace: string;
  name: string;
  field: string;
  /** Of a Gateway API route. */
  parent?: Reference;
}

export function bindingsOf(route: AnyRoute): Binding[] {
  if (isApiRoute(route))
    return (route.spec.parentRefs ?? []).flatMap((parent, index) =>
      (parent.kind ?? "Gateway") === "Gateway"
        ? [
            {
              namespace: referredNamespace(route, parent),
              name: parent.name,
              field: `spec.parentRefs[${index}]`,
              parent,
            },
          ]
        : [],
    );
  return (route.spec.gateways ?? []).flatMap((written, index) => {
    const [namespace = "", name = ""] = gatewayName(written, route).split("/");
    return written === MESH_GATEWAY ? [] : [{ namespace, name, field: `spec.gateways[${index}]` }];
  });
}

/** A VirtualService binds only to Istio's Gateways, and a Gateway API route only to that API's. */
export function isBoundTo({ namespace, name, parent }: Binding, gateway: AnyGateway): boolean {
  return (
    namespaceOf(gateway) === namespace &&
    gateway.metadata.name === name &&
    isApiGateway(gateway) === (parent !== undefined)
  );
}

export interface Backend {
  host: string;
  port?: number;
  subset?: string;
  weight: number;
  /** As in spec.http[0].route[1].destination. */
  field: string;
}

export interface RouteRule {
  field: string;
  backends: Backend[];
  /** It passes an HTTP request on without a rewrite or an edit of its headers. */
  forwardsAsIs: boolean;
  takes(sent: Pick<Arrival, "tls" | "request">): boolean;
}

/** The section of a VirtualService that a server reads. */
export const sectionFor = (server: Pick<Server, "reads">): "http" | "tls" | "tcp" =>
  readsHttp(server) ? "http" : server.reads === "passthrough" ? "tls" : "tcp";

export function backendHost(route: RouteObject, backend: Reference, { clusterDomain }: Install): string {
  const { kind, name } = backend;
  return kind === "Hostname" ? name : fqdnOf({ name, namespace: referredNamespace(route, backend) }, clusterDomain);
}

function apiRules(route: RouteObject, install: Install): RouteRule[] {
  return (route.spec.rules ?? []).map((rule, index) => ({
    field: `spec.rules[${index}]`,
    backends: (rule.backendRefs ?? []).map((backend, position) => ({
      host: backendHost(route, backend, install),
      port: backend.port,
      weight: backend.weight ?? 1,
      field: `spec.rules[${index}].backendRefs[${position}]`,
    })),
    forwardsAsIs:
      route.kind !== "TCPRoute" &&
      route.kind !== "TLSRoute" &&
      [rule, ...(rule.backendRefs ?? [])].every(({ filters }) => !filters?.length),
    takes: ({ request }) => !rule.matches || (request !== undefined && ruleTakes(rule, request)),
  }));
}

/** The rules that a route gives to one server of the Gateway that `binding` names. */
export function rulesOf(
  route: AnyRoute,
  binding: Binding,
  server: Pick<Server, "reads" | "port">,
  install: Install,
): RouteRule[] {
  if (isApiRoute(route)) return apiRules(route, install);
  const isHere = ({ port = server.port, gateways = [] }: SourceMatch): boolean =>
    port === server.port &&
    (gateways.length === 0 ||
      gateways.some((each) => gatewayName(each, route) === `${binding.namespace}/${binding.name}`));
  const section = sectionFor(server);
  return (route.spec[section] ?? []).flatMap(({ match = [], route: legs = [] }, index): RouteRule[] => {
    const matches: (HttpMatch & { sniHosts?: string[] })[] = match.length > 0 ? match.filter(isHere) : [{}];
    const field = `spec.${section}[${index}]`;
    const backends = legs.map(({ destination = {}, weight = Number(legs.length === 1) }, position) => ({
      host: fullHost(destination.host ?? "", route, install),
      port: destination.port?.number,
      subset: destination.subset,
      weight,
      field: `${field}.route[${position}].destination`,
    }));
    const takes: RouteRule["takes"] = ({ request, tls: [hello] }) =>
      matches.some((each) =>
        section === "http"
          ? request !== undefined && meetsMatch(each, request)
          : (each.sniHosts?.some((pattern) => hostCovers(pattern, hello?.sni ?? "")) ?? true),
      );
    const http = section === "http" ? route.spec.http?.[index] : undefined;
    const forwardsAsIs =
      http !== undefined && !http.rewrite && [http, ...legs].every(({ headers }) => !headers?.request);
    return matches.length > 0 ? [{ field, backends, forwardsAsIs, takes }] : [];
  });
}
