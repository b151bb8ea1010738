import { flatMapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { keyed } from "../../../evidence/evidence.js";
import {
  GRPC_ROUTES,
  HTTP_ROUTES,
  type Reference,
  type RouteMatchSpec,
  type RouteObject,
  type RouteRuleSpec,
  type ValueMatchSpec,
} from "../../../evidence/gateway-api.js";
import type { HttpMatch, StringMatch } from "../../../evidence/istio/objects.js";
import type { Condition, Service } from "../../../evidence/kube-objects.js";
import { list } from "../../../evidence/kube-queries.js";
import { unique } from "../../../support/collections.js";
import { withoutQuery } from "../../envoy/trace/matchers.js";
import type { Request } from "../../envoy/trace/types.js";
import { oldestFirst } from "../../kube/refs.js";
import { isDenied, namespaceOf } from "../declared.js";
import { meetsMatch } from "../virtual-services.js";

// Gateway API routes, as Istio reads them.

/** Linkerd writes to the same status. */
const CONTROLLER = /^istio\.io\//;

/** The HTTPRoutes and GRPCRoutes of those of `namespaces` that may be read. */
export const httpRoutesIn = keyed(
  (namespaces: readonly string[], evidence: Evidence): readonly RouteObject[] => {
    const queries = unique(namespaces).flatMap((each) => [list(HTTP_ROUTES, each), list(GRPC_ROUTES, each)]);
    return oldestFirst(flatMapTogether(queries, (query) => (isDenied(query, evidence) ? [] : evidence.need(query))));
  },
  (namespaces) => unique(namespaces).join(),
);

export const referredNamespace = (route: RouteObject, { namespace }: Reference): string =>
  namespace ?? namespaceOf(route);

/** What Istio wrote in the route's status, for one parent or for any. */
export function conditionsOf(route: RouteObject, type: string, parent?: Reference): Condition[] {
  const keyOf = (ref: Reference): string =>
    [ref.kind, referredNamespace(route, ref), ref.name, ref.sectionName, ref.port].join("/");
  return (route.status?.parents ?? [])
    .filter(({ controllerName }) => CONTROLLER.test(controllerName))
    .filter(({ parentRef }) => !parent || keyOf(parentRef) === keyOf(parent))
    .flatMap(({ conditions = [] }) => conditions.filter((each) => each.type === type));
}

export function faultIn(route: RouteObject, type: string, parent?: Reference): Condition | undefined {
  return conditionsOf(route, type, parent).find(({ status }) => status === "False");
}

const textMatch = (type: string | undefined, value: string): StringMatch =>
  type === "RegularExpression" ? { regex: value } : { exact: value };

const byName = (matches: readonly ValueMatchSpec[] = []): Record<string, StringMatch> =>
  Object.fromEntries(matches.map(({ name, type, value }) => [name, textMatch(type, value)]));

function uriMatch({ path, method }: RouteMatchSpec, request: Request): StringMatch | undefined {
  if (typeof method === "object") {
    const [, service, name] = withoutQuery(request.path).split("/");
    return textMatch(method.type, `/${method.service ?? service}/${method.method ?? name}`);
  }
  const { type = "PathPrefix", value = "/" } = path ?? {};
  if (type !== "PathPrefix") return textMatch(type, value);
  // A prefix is a whole number of segments: /api takes /api and /api/1, and not /apix.
  const prefix = value.replace(/\/$/, "");
  return withoutQuery(request.path) === prefix ? undefined : { prefix: `${prefix}/` };
}

export function ruleTakes({ matches = [] }: RouteRuleSpec, request: Request): boolean {
  const asIstio = (match: RouteMatchSpec): HttpMatch => ({
    uri: uriMatch(match, request),
    method: typeof match.method === "string" ? { exact: match.method } : undefined,
    headers: byName(match.headers),
    queryParams: byName(match.queryParams),
  });
  return matches.length === 0 || matches.some((match) => meetsMatch(asIstio(match), request));
}

export function isAttached(route: RouteObject, parent: Reference, { metadata }: Service, port: number): boolean {
  const { kind, group, name } = parent;
  return (
    kind === "Service" &&
    group === "" &&
    name === metadata.name &&
    referredNamespace(route, parent) === metadata.namespace &&
    (parent.port ?? port) === port
  );
}
