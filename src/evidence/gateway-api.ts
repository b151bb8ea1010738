import { indexedBy } from "../support/collections.js";
import type { Condition, KubeObject, LabelSelector } from "./kube-objects.js";
import type { Resource } from "./kube-queries.js";
import { keepObject, keepSpec, type RawObject } from "./kube-redaction.js";
import type { Redactor } from "./redactor.js";
import { redactUrls } from "./url-redaction.js";

export interface Reference {
  group?: string;
  kind?: string;
  name: string;
  namespace?: string;
  port?: number;
  sectionName?: string;
}

export interface ValueMatchSpec {
  type?: string;
  name: string;
  value: string;
}

export interface HeaderModifierSpec {
  add?: { name: string; value: string }[];
  set?: { name: string; value: string }[];
  remove?: string[];
}

interface NewPath {
  replaceFullPath?: string;
  replacePrefixMatch?: string;
}

export interface FilterSpec {
  type: string;
  requestHeaderModifier?: HeaderModifierSpec;
  responseHeaderModifier?: HeaderModifierSpec;
  requestRedirect?: {
    statusCode?: number;
    hostname?: string;
    path?: NewPath;
  };
  urlRewrite?: { path?: NewPath };
}

export interface RouteMatchSpec {
  path?: { type?: string; value?: string };
  headers?: ValueMatchSpec[];
  queryParams?: ValueMatchSpec[];
  /** An HTTP method, or in a GRPCRoute the RPC. */
  method?: string | { type?: string; service?: string; method?: string };
}

export interface RouteRuleSpec {
  name?: string;
  matches?: RouteMatchSpec[];
  filters?: FilterSpec[];
  backendRefs?: (Reference & { weight?: number; filters?: FilterSpec[] })[];
  timeouts?: { request?: string; backendRequest?: string };
}

/** An HTTPRoute of either API group, a GRPCRoute, a TLSRoute or a TCPRoute. */
export interface RouteObject extends KubeObject {
  spec: { parentRefs?: Reference[]; hostnames?: string[]; rules?: RouteRuleSpec[] };
  status?: { parents?: { parentRef: Reference; controllerName: string; conditions?: Condition[] }[] };
}

export interface ListenerSpec {
  name: string;
  port: number;
  protocol: string;
  hostname?: string;
  tls?: { mode?: string; certificateRefs?: Reference[] };
  allowedRoutes?: { namespaces?: { from?: string; selector?: LabelSelector }; kinds?: { kind: string }[] };
}

export interface ApiGateway extends KubeObject {
  spec: { gatewayClassName?: string; listeners?: ListenerSpec[]; addresses?: { type?: string; value?: string }[] };
  status?: { conditions?: Condition[]; listeners?: { name: string; conditions?: Condition[] }[] };
}

export const GATEWAY_GROUP = "gateway.networking.k8s.io";

function redactFilter(filter: FilterSpec, redactor: Redactor): void {
  const { requestHeaderModifier, responseHeaderModifier, requestRedirect, urlRewrite } = filter;
  for (const path of [requestRedirect?.path, urlRewrite?.path])
    for (const key of ["replaceFullPath", "replacePrefixMatch"] as const)
      if (path?.[key]) path[key] = redactUrls(path[key], redactor);
  for (const modifier of [requestHeaderModifier, responseHeaderModifier]) {
    for (const header of [...(modifier?.add ?? []), ...(modifier?.set ?? [])])
      header.value = redactor.digest(header.value);
  }
}

function redactMatch(match: ValueMatchSpec, redactor: Redactor): void {
  const { value, isRegex } = redactor.match(match.name, match.value, match.type === "RegularExpression");
  match.value = value;
  match.type = isRegex ? "RegularExpression" : "Exact";
}

export function keepRoute(raw: RawObject, redactor: Redactor): RouteObject {
  const route = keepSpec<RouteObject>(raw);
  for (const rule of route.spec.rules ?? []) {
    for (const filter of [rule, ...(rule.backendRefs ?? [])].flatMap(({ filters }) => filters ?? [])) {
      redactFilter(filter, redactor);
    }
    for (const { headers = [], queryParams = [] } of rule.matches ?? []) {
      for (const match of [...headers, ...queryParams]) redactMatch(match, redactor);
    }
  }
  return route;
}

function routes(plural: string, ...versions: string[]): Resource<RouteObject> {
  return { group: GATEWAY_GROUP, plural, versions, keep: keepRoute };
}

export const HTTP_ROUTES = routes("httproutes", "v1", "v1beta1");
export const GRPC_ROUTES = routes("grpcroutes", "v1", "v1alpha2");
export const TLS_ROUTES = routes("tlsroutes", "v1alpha2", "v1");
export const TCP_ROUTES = routes("tcproutes", "v1alpha2", "v1");

export const API_GATEWAYS: Resource<ApiGateway> = {
  group: GATEWAY_GROUP,
  plural: "gateways",
  versions: ["v1", "v1beta1"],
  keep(raw) {
    const { spec, ...gateway } = keepSpec<ApiGateway>(raw);
    // spec.infrastructure holds annotations for the generated pods, which can be anything.
    const { gatewayClassName, listeners, addresses } = spec;
    return { ...gateway, spec: { gatewayClassName, listeners, addresses } };
  },
};

export const REFERENCE_GRANTS: Resource<KubeObject> = {
  group: GATEWAY_GROUP,
  plural: "referencegrants",
  versions: ["v1beta1", "v1"],
  keep: keepObject,
};

export const withParent = indexedBy(({ spec }: RouteObject) => (spec.parentRefs ?? []).map(({ name }) => name));
