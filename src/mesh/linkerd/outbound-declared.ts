import type { Evidence } from "../../evidence/evidence.js";
import type { RouteObject, RouteRuleSpec } from "../../evidence/gateway-api.js";
import { withParent } from "../../evidence/gateway-api.js";
import type { Service } from "../../evidence/kube-objects.js";
import { POLICY_GROUP } from "../../evidence/linkerd/resources.js";
import { parseGoDuration } from "../../support/duration.js";
import { Unmodelled } from "../../support/errors.js";
import { annotationField, groupOf, type ObjectRef, refOf } from "../kube/refs.js";
import { authorityOf, findService, portField, servicePort } from "../kube/services.js";
import { breakerOf, parsePolicyDuration, parseRetry, parseTimeouts } from "./annotations.js";
import { declaredFilters, type Filter } from "./filters.js";
import { type Install, isAtLeast } from "./install.js";
import { type Backend, hasTimeouts, type OutboundPolicy, type OutboundRoute, type OutboundRule } from "./outbound.js";
import { OPAQUE_PORTS, portListHas } from "./proxy.js";
import { MATCH_ALL } from "./request-match.js";
import {
  type Flaw,
  isAttached,
  isLayer7,
  isSupportedFilter,
  routesIn,
  ruleMatches,
  unsupportedFeature,
} from "./route-objects.js";

export interface ServicePortView {
  install: Install;
  service: Service;
  port: number;
  /** Routes in the caller's namespace apply to it alone. */
  callerNamespace: string;
}

export interface PortProtocol {
  protocol: "http1" | "http2" | "opaque";
  source: ObjectRef;
  why: string;
}

/** The protocol that the Service fixes for a port, where it leaves nothing to detection. */
export function fixedProtocol({ install, service, port }: ServicePortView): PortProtocol | undefined {
  const appProtocol = isAtLeast(install, 18) ? servicePort(service, port)?.appProtocol : undefined;
  if (appProtocol) {
    const protocol = appProtocol === "http" ? "http1" : appProtocol === "kubernetes.io/h2c" ? "http2" : "opaque";
    return {
      protocol,
      source: refOf(service, portField(service, port, "appProtocol")),
      why: `its appProtocol is "${appProtocol}"`,
    };
  }
  const annotated = service.metadata.annotations[OPAQUE_PORTS];
  if (!portListHas(annotated ?? install.opaquePorts, port)) return undefined;
  const why = annotated ? `${OPAQUE_PORTS} lists it` : "it is among the mesh's default opaque ports";
  return { protocol: "opaque", source: refOf(service, annotationField(OPAQUE_PORTS)), why };
}

/** Why the policy controller cannot convert a route on a Service, and so serves none of it. */
export function conversionFlaw(route: RouteObject): Flaw | undefined {
  if (!isLayer7(route)) return undefined;
  const { annotations } = route.metadata;
  return (
    unsupportedFeature(route) ??
    parseTimeouts(annotations).flaw ??
    parseRetry(annotations, route.kind === "GRPCRoute").flaw
  );
}

export function attachedRoutes({ service, port, callerNamespace }: ServicePortView, evidence: Evidence): RouteObject[] {
  const { namespace, name } = service.metadata;
  return withParent(routesIn([namespace, callerNamespace], evidence), name).filter((route) =>
    isAttached(route, { kind: "Service", namespace, name, port }),
  );
}

function ownBackend({ install, service, port }: ServicePortView): Backend {
  return { authority: authorityOf({ ...service.metadata, port }, install.clusterDomain), weight: 1, filters: [] };
}

function backendsOf(
  view: ServicePortView,
  route: RouteObject,
  rule: RouteRuleSpec,
  ruleIndex: number,
  evidence: Evidence,
): Backend[] {
  const status = route.kind === "HTTPRoute" ? "500" : route.kind === "GRPCRoute" ? "Unknown" : "reset";
  const backends = (rule.backendRefs ?? []).map((ref, index): Backend => {
    // The controller resolves a backend in the parent's namespace, even for a route in the caller's.
    const {
      kind = "Service",
      group = "",
      name,
      namespace = view.service.metadata.namespace,
      port = 0,
      weight = 1,
      filters,
    } = ref;
    if (kind === "EgressNetwork")
      throw new Unmodelled(`backend ${name}`, "it is an EgressNetwork behind a Service", "Check the route by hand.");
    const problem = (): string | undefined => {
      if (kind !== "Service" || !["", "core"].includes(group)) return `unsupported backend type ${group} ${kind}`;
      if (filters?.some(({ type }) => !isSupportedFilter(route, type))) return "unsupported backend filter";
      if (!port) return `missing port for backend Service ${name}`;
      return findService({ namespace, name }, evidence) ? undefined : `Service not found ${name}`;
    };
    const message = problem();
    const applied: Filter[] = message ? [{ type: "failure", status, message }] : declaredFilters(filters);
    const source = refOf(route, `spec.rules[${ruleIndex}].backendRefs[${index}]`);
    return {
      authority: authorityOf({ namespace, name, port }, view.install.clusterDomain),
      weight,
      filters: applied,
      source,
    };
  });
  return backends.length > 0 ? backends : [ownBackend(view)];
}

type Tuning = Pick<OutboundRule, "timeouts" | "retry" | "timeoutSource" | "retrySource">;

function annotatedTuning(object: Service | RouteObject, isGrpc: boolean): Tuning {
  const { annotations } = object.metadata;
  const source = (prefix: string): ObjectRef =>
    refOf(object, annotationField(Object.keys(annotations).find((key) => key.startsWith(prefix)) ?? prefix));
  return {
    timeouts: parseTimeouts(annotations).value ?? {},
    retry: parseRetry(annotations, isGrpc).value,
    timeoutSource: source("timeout.linkerd.io/"),
    retrySource: source("retry.linkerd.io/"),
  };
}

/** Linkerd's own HTTPRoute takes Go durations. The Gateway API's is read like an annotation, and ignored if that fails. */
export function ruleTimeoutMs(route: RouteObject, { timeouts }: RouteRuleSpec): number | undefined {
  return (groupOf(route) === POLICY_GROUP ? parseGoDuration : parsePolicyDuration)(timeouts?.request ?? "");
}

/** A route's timeouts, or its retry, replace the Service's as a group. */
function ruleTuning(service: Service, route: RouteObject, rule: RouteRuleSpec, index: number): Tuning {
  if (!isLayer7(route)) return { timeouts: {} };
  const isGrpc = route.kind === "GRPCRoute";
  const [own, inherited] = [annotatedTuning(route, isGrpc), annotatedTuning(service, isGrpc)];
  const requestMs = ruleTimeoutMs(route, rule) || undefined;
  if (own.timeouts.requestMs === undefined && requestMs !== undefined) {
    own.timeouts = { ...own.timeouts, requestMs };
    own.timeoutSource = refOf(route, `spec.rules[${index}].timeouts.request`);
  }
  const { timeouts, timeoutSource } = hasTimeouts(own.timeouts) ? own : inherited;
  const { retry, retrySource } = own.retry ? own : inherited;
  return { timeouts, timeoutSource, retry, retrySource };
}

function convertRoute(view: ServicePortView, route: RouteObject, evidence: Evidence): OutboundRoute {
  const rules = (route.spec.rules ?? []).map((rule, index) => ({
    matches: ruleMatches(route, rule),
    filters: declaredFilters(rule.filters),
    backends: backendsOf(view, route, rule, index, evidence),
    ...ruleTuning(view.service, route, rule, index),
  }));
  return { name: route.metadata.name, source: refOf(route), hosts: route.spec.hostnames ?? [], rules };
}

/** What an up-to-date policy controller serves for a declared port of a Service. */
export function declaredOutbound(view: ServicePortView, evidence: Evidence): OutboundPolicy {
  const { service } = view;
  const attached = attachedRoutes(view, evidence).filter((route) => !conversionFlaw(route));
  const has = (kind: string): boolean => attached.some((route) => route.kind === kind);
  const routesOf = (kind: string, name: string, tuning: Tuning): OutboundRoute[] =>
    has(kind)
      ? attached.filter((route) => route.kind === kind).map((route) => convertRoute(view, route, evidence))
      : [{ name, hosts: [], rules: [{ matches: [MATCH_ALL], filters: [], backends: [ownBackend(view)], ...tuning }] }];
  const connections = (kind: string): OutboundRoute[] => routesOf(kind, "opaq", { timeouts: {} });
  const breaker = breakerOf(service.metadata.annotations);
  const policy = { parent: refOf(service), routes: [], connectionRoutes: [] };

  const fixed = fixedProtocol(view)?.protocol;
  if (fixed === "opaque") return { ...policy, protocol: "opaque", connectionRoutes: connections("TCPRoute") };
  if (fixed !== "http1" && has("GRPCRoute"))
    return { ...policy, protocol: "grpc", breaker, routes: routesOf("GRPCRoute", "grpc", { timeouts: {} }) };
  if (!fixed && !has("HTTPRoute") && has("TLSRoute"))
    return { ...policy, protocol: "tls", connectionRoutes: connections("TLSRoute") };
  if (!fixed && !has("HTTPRoute") && has("TCPRoute"))
    return { ...policy, protocol: "opaque", connectionRoutes: connections("TCPRoute") };
  const routes = routesOf("HTTPRoute", "http", annotatedTuning(service, false));
  return {
    ...policy,
    protocol: fixed ?? "detect",
    breaker,
    routes,
    connectionRoutes: fixed ? [] : connections("none"),
  };
}
