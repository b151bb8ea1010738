import type { Evidence } from "../../evidence/evidence.js";
import { keyed } from "../../evidence/evidence.js";
import type { RouteObject } from "../../evidence/gateway-api.js";
import { withParent } from "../../evidence/gateway-api.js";
import type { KubeObject, Pod } from "../../evidence/kube-objects.js";
import { list } from "../../evidence/kube-queries.js";
import type { RateLimitPolicy, Server } from "../../evidence/linkerd/objects.js";
import { RATE_LIMITS, SERVER_AUTHORIZATIONS, SERVERS } from "../../evidence/linkerd/resources.js";
import { indexedBy } from "../../support/collections.js";
import { portNumbers, probePaths } from "../kube/pods.js";
import { oldestFirst, refOf } from "../kube/refs.js";
import { selectorIndex, selects } from "../kube/selectors.js";
import {
  defaultAuthorizations,
  policiesOn,
  referencedIdentity,
  resolveLegacy,
  resolvePolicy,
  toNetworks,
} from "./authorizations.js";
import { declaredFilters } from "./filters.js";
import { type Authorization, type InboundPolicy, type InboundRoute, PROBE_ROUTE, type RateLimit } from "./inbound.js";
import type { Install } from "./install.js";
import { numericPortList, OPAQUE_PORTS, portListHas, proxySettings } from "./proxy.js";
import { MATCH_ALL } from "./request-match.js";
import { isAttached, routesIn, ruleMatches, unsupportedFeature } from "./route-objects.js";

export const DEFAULT_POLICY_ANNOTATION = "config.linkerd.io/default-inbound-policy";
const REQUIRE_IDENTITY_PORTS = "config.linkerd.io/proxy-require-identity-inbound-ports";
const POLICY_NAME = /^((all|cluster)-(un)?authenticated|deny|audit)$/;
const PROTOCOLS: Record<string, InboundPolicy["protocol"]> = {
  "HTTP/1": "http1",
  "HTTP/2": "http2",
  gRPC: "grpc",
  opaque: "opaque",
  TLS: "tls",
};

/** One container port of one pod. */
export interface PodPortView {
  install: Install;
  pod: Pod;
  port: number;
}

export const serversIn = keyed(
  (namespace: string, evidence: Evidence): readonly Server[] => oldestFirst(evidence.need(list(SERVERS, namespace))),
  (namespace) => namespace,
);

export const protocolOf = ({ spec }: Server): InboundPolicy["protocol"] =>
  PROTOCOLS[spec.proxyProtocol ?? ""] ?? "detect";

/** The one kind of route that a Server of this protocol takes. */
export function routeKindOn(protocol: InboundPolicy["protocol"]): string | undefined {
  return protocol === "opaque" || protocol === "tls" ? undefined : protocol === "grpc" ? "GRPCRoute" : "HTTPRoute";
}

export const carriesRateLimit = (protocol: InboundPolicy["protocol"]): boolean => routeKindOn(protocol) === "HTTPRoute";

export function selectsPod({ spec: { podSelector } }: Server, pod: Pod): boolean {
  return podSelector !== undefined && selects(podSelector, pod.metadata.labels);
}

const selectingServers = selectorIndex(({ spec }: Server) => spec.podSelector);

/** The Servers that select this pod, on any port, the oldest first. */
export function serversOver({ metadata }: Pod, evidence: Evidence): Server[] {
  return selectingServers(serversIn(metadata.namespace, evidence), metadata.labels);
}

/** The Servers that select this port. The first, which is the oldest, wins. */
export function serversOn({ pod, port }: PodPortView, evidence: Evidence): Server[] {
  return serversOver(pod, evidence).filter((server) => portNumbers(pod, server.spec.port).includes(port));
}

export function routesOn({ metadata: { namespace, name } }: Server, evidence: Evidence): RouteObject[] {
  return withParent(routesIn([namespace], evidence), name).filter(
    (route) => isAttached(route, { kind: "Server", namespace, name }) && !unsupportedFeature(route),
  );
}

function authorizationsOn(install: Install, object: KubeObject, evidence: Evidence): Authorization[] {
  return policiesOn(object, evidence).flatMap((policy) => resolvePolicy(install, policy, evidence).authorization ?? []);
}

function defaultRoutes({ install, pod, port }: PodPortView, protocol: InboundPolicy["protocol"]): InboundRoute[] {
  const route = (name: string, matches: (typeof MATCH_ALL)[], authorizations: Authorization[]): InboundRoute => ({
    name,
    hosts: [],
    rules: [{ matches, filters: [] }],
    authorizations,
  });
  if (protocol === "grpc") return [route("default", [{ rpc: {}, headers: [], query: [] }], [])];
  const probes = probePaths(pod, port).map((value) => ({
    ...MATCH_ALL,
    method: "GET",
    path: { type: "exact" as const, value },
  }));
  const kubelet: Authorization = { name: PROBE_ROUTE, networks: toNetworks(install.probeNetworks), clients: "anyone" };
  return [
    route("default", [MATCH_ALL], []),
    ...(probes.length > 0 && install.probeNetworks.length > 0 ? [route(PROBE_ROUTE, probes, [kubelet])] : []),
  ];
}

/** Attaching any route removes the default ones, the probe route among them. */
function routesOf(
  view: PodPortView,
  server: Server,
  protocol: InboundPolicy["protocol"],
  evidence: Evidence,
): InboundRoute[] {
  if (!routeKindOn(protocol)) return [];
  const attached = routesOn(server, evidence).filter(({ kind }) => kind === routeKindOn(protocol));
  if (attached.length === 0) return defaultRoutes(view, protocol);
  return attached.map((route) => ({
    name: route.metadata.name,
    source: refOf(route),
    hosts: route.spec.hostnames ?? [],
    rules: (route.spec.rules ?? []).map((rule) => ({
      matches: ruleMatches(route, rule),
      filters: declaredFilters(rule.filters),
    })),
    authorizations: authorizationsOn(view.install, route, evidence),
  }));
}

export const limitsOn = indexedBy(({ spec }: RateLimitPolicy) => [spec.targetRef.name]);

function rateLimitOf(install: Install, { metadata }: Server, evidence: Evidence): RateLimit | undefined {
  const policy = limitsOn(evidence.need(list(RATE_LIMITS, metadata.namespace)), metadata.name).find(({ status }) =>
    status?.conditions?.some((each) => each.type === "Accepted" && each.status === "True"),
  );
  if (!policy) return undefined;
  const { total, identity, overrides = [] } = policy.spec;
  return {
    source: refOf(policy),
    total: total?.requestsPerSecond,
    perIdentity: identity?.requestsPerSecond,
    overrides: overrides.map(({ requestsPerSecond, clientRefs = [] }) => ({
      limit: requestsPerSecond,
      identities: clientRefs.map((ref) => referencedIdentity(install, ref, policy)),
    })),
  };
}

/** The policy that `server` gives this port, whether or not it is the one that wins. */
export function serverPolicy(view: PodPortView, server: Server, evidence: Evidence): InboundPolicy {
  const { install } = view;
  const { namespace, name, labels } = server.metadata;
  const { accessPolicy = "" } = server.spec;
  const protocol = protocolOf(server);
  const legacy = evidence
    .need(list(SERVER_AUTHORIZATIONS, namespace))
    .filter(({ spec }) => (spec.server.name ? spec.server.name === name : selects(spec.server.selector ?? {}, labels)));
  const accessSource = refOf(server, "spec.accessPolicy");
  const byAccessPolicy = defaultAuthorizations(install, POLICY_NAME.test(accessPolicy) ? accessPolicy : "deny");
  return {
    name,
    server: refOf(server),
    protocol,
    authorizations: [
      ...authorizationsOn(install, server, evidence),
      ...legacy.map((object) => resolveLegacy(install, object)),
      ...byAccessPolicy.map((authorization) => ({
        ...authorization,
        clientsSource: accessSource,
        networksSource: accessSource,
      })),
    ],
    routes: routesOf(view, server, protocol, evidence),
    rateLimit: carriesRateLimit(protocol) ? rateLimitOf(install, server, evidence) : undefined,
  };
}

function defaultPolicy(view: PodPortView): InboundPolicy {
  const { install, pod, port } = view;
  const { annotations } = pod.metadata;
  const settings = [
    annotations[DEFAULT_POLICY_ANNOTATION],
    install.defaultInboundPolicy,
    proxySettings(pod).LINKERD2_PROXY_INBOUND_DEFAULT_POLICY,
  ];
  const chosen = settings.find((setting) => POLICY_NAME.test(setting ?? "")) ?? "all-unauthenticated";
  const name = portListHas(numericPortList(annotations[REQUIRE_IDENTITY_PORTS]), port)
    ? chosen.replace("-un", "-")
    : chosen;
  const isOpaque = portListHas(numericPortList(annotations[OPAQUE_PORTS]), port);
  const authorizations = defaultAuthorizations(install, name);
  return {
    name,
    protocol: isOpaque ? "opaque" : "detect",
    authorizations,
    routes: isOpaque ? [] : defaultRoutes(view, "detect"),
  };
}

/** What an up-to-date policy controller serves for this port. */
export function declaredInbound(view: PodPortView, evidence: Evidence): InboundPolicy {
  const [server] = serversOn(view, evidence);
  return server ? serverPolicy(view, server, evidence) : defaultPolicy(view);
}
