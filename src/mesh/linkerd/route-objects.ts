import { flatMapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { keyed } from "../../evidence/evidence.js";
import type {
  Reference,
  RouteMatchSpec,
  RouteObject,
  RouteRuleSpec,
  ValueMatchSpec,
} from "../../evidence/gateway-api.js";
import type { Condition, KubeObject } from "../../evidence/kube-objects.js";
import { list, type Resource, SERVICES } from "../../evidence/kube-queries.js";
import { EGRESS_NETWORKS, POLICY_GROUP, ROUTES, SERVERS } from "../../evidence/linkerd/resources.js";
import { unique } from "../../support/collections.js";
import { oldestFirst } from "../kube/refs.js";
import {
  type HttpRequest,
  type MatchableRoute,
  type RouteMatch,
  selectRule,
  type ValueMatch,
} from "./request-match.js";

export const CONTROLLER = "linkerd.io/policy-controller";
const PATH_TYPES = { Exact: "exact", PathPrefix: "prefix", RegularExpression: "regex" } as const;

export interface Parent {
  kind: "Service" | "Server" | "EgressNetwork";
  namespace: string;
  name: string;
  port?: number;
}

export const PARENT_KINDS = new Map<string | undefined, Resource<KubeObject>>([
  ["Service", SERVICES],
  ["Server", SERVERS],
  ["EgressNetwork", EGRESS_NETWORKS],
]);

/** Routes of every kind, in the order that the policy controller serves them. */
export const routesIn = keyed(
  (namespaces: readonly string[], evidence: Evidence): readonly RouteObject[] => {
    const queries = unique(namespaces).flatMap((namespace) => ROUTES.map((resource) => list(resource, namespace)));
    return oldestFirst(flatMapTogether(queries, (query) => evidence.need(query)));
  },
  (namespaces) => unique(namespaces).join(),
);

export function hasParentGroup({ group = "", kind }: Reference): boolean {
  return kind === "Service" ? group === "" || group === "core" : group === POLICY_GROUP;
}

export function refersTo(route: RouteObject, ref: Reference, parent: Parent): boolean {
  const onPort = ref.port === undefined || parent.port === undefined || ref.port === parent.port;
  const namespace = ref.namespace ?? route.metadata.namespace;
  return (
    ref.kind === parent.kind &&
    hasParentGroup(ref) &&
    namespace === parent.namespace &&
    ref.name === parent.name &&
    onPort
  );
}

/** Linkerd's Accepted condition for one of the route's parents; absent when it has written none. */
export function acceptance(route: RouteObject, ref: Reference): Condition | undefined {
  const statuses = (route.status?.parents ?? []).filter(
    ({ controllerName, parentRef }) =>
      controllerName === CONTROLLER &&
      parentRef.kind === ref.kind &&
      parentRef.name === ref.name &&
      (ref.kind === "Server" || parentRef.port === undefined || parentRef.port === ref.port),
  );
  return statuses.flatMap(({ conditions = [] }) => conditions).find(({ type }) => type === "Accepted");
}

/** A route takes effect only once its status says Accepted. */
export function isAttached(route: RouteObject, parent: Parent): boolean {
  return (route.spec.parentRefs ?? []).some(
    (ref) => refersTo(route, ref, parent) && acceptance(route, ref)?.status === "True",
  );
}

function valueMatch({ name, value, type }: ValueMatchSpec): ValueMatch {
  return { name, value, isRegex: type === "RegularExpression" };
}

function routeMatch({ path, method, headers = [], queryParams = [] }: RouteMatchSpec, isGrpc: boolean): RouteMatch {
  const type = Object.entries(PATH_TYPES).find(([written]) => written === path?.type)?.[1] ?? "prefix";
  return {
    path: path && { type, value: path.value ?? "/" },
    method: typeof method === "string" ? method : undefined,
    rpc: isGrpc ? { ...(typeof method === "object" && { service: method.service, method: method.method }) } : undefined,
    headers: headers.map((header) => valueMatch({ ...header, name: header.name.toLowerCase() })),
    query: queryParams.map(valueMatch),
  };
}

export function ruleMatches(route: RouteObject, { matches = [] }: RouteRuleSpec): RouteMatch[] {
  return matches.map((match) => routeMatch(match, route.kind === "GRPCRoute"));
}

export function matchable(route: RouteObject): MatchableRoute {
  const { hostnames = [], rules = [] } = route.spec;
  return { hosts: hostnames, rules: rules.map((rule) => ({ matches: ruleMatches(route, rule) })) };
}

export function isLayer7({ kind }: RouteObject): boolean {
  return kind === "HTTPRoute" || kind === "GRPCRoute";
}

/** Whether the route, were it in force, would take this request. */
export function wouldMatch(route: RouteObject, request: HttpRequest): boolean {
  return isLayer7(route) && selectRule([matchable(route)], request, route.kind === "GRPCRoute") !== undefined;
}

const SUPPORTED_FILTERS: Record<string, readonly string[]> = {
  HTTPRoute: ["RequestHeaderModifier", "ResponseHeaderModifier", "RequestRedirect"],
  GRPCRoute: ["RequestHeaderModifier"],
};

export function isSupportedFilter({ kind }: RouteObject, type: string): boolean {
  return SUPPORTED_FILTERS[kind]?.includes(type) ?? false;
}

export interface Flaw {
  field: string;
  why: string;
}

/** One such feature makes the policy controller drop the whole route, while its status still says Accepted. */
export function unsupportedFeature(route: RouteObject): Flaw | undefined {
  for (const [index, { filters = [], matches = [] }] of (route.spec.rules ?? []).entries()) {
    const filter = filters.findIndex(({ type }) => !isSupportedFilter(route, type));
    if (filter >= 0)
      return {
        field: `spec.rules[${index}].filters[${filter}]`,
        why: `Linkerd does not support the ${filters[filter]?.type} filter`,
      };
    const match = matches.findIndex(({ method }) => typeof method === "object" && method.type === "RegularExpression");
    if (match >= 0)
      return {
        field: `spec.rules[${index}].matches[${match}].method.type`,
        why: "Linkerd does not match gRPC methods by regex",
      };
  }
  return undefined;
}
