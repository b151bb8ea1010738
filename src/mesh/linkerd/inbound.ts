import type { NetworkSpec } from "../../evidence/linkerd/objects.js";
import { cidrContains } from "../../support/ip.js";
import { type ObjectRef, shortName } from "../kube/refs.js";
import type { Filter } from "./filters.js";
import { type HttpRequest, type RouteMatch, selectRule } from "./request-match.js";

// What the inbound API tells a proxy, and how the proxy applies it.

export interface Authorization {
  name: string;
  /** Absent for a default policy and for the probe route's. */
  source?: ObjectRef;
  networks: NetworkSpec[];
  /** Identities, where "*" and "*.suffix" are patterns; "anyone" needs no identity. */
  clients: "anyone" | string[];
  /** Where the networks and the clients were written. Only the declared view knows. */
  networksSource?: ObjectRef;
  clientsSource?: ObjectRef;
}

export interface InboundRoute {
  name: string;
  source?: ObjectRef;
  hosts: string[];
  rules: { matches: RouteMatch[]; filters: Filter[] }[];
  authorizations: Authorization[];
}

export interface RateLimit {
  source: ObjectRef;
  /** Requests a second, in each proxy. */
  total?: number;
  perIdentity?: number;
  overrides: { limit: number; identities: string[] }[];
}

export interface InboundPolicy {
  /** The Server's name, or the default policy's. */
  name: string;
  /** Absent under a default policy. */
  server?: ObjectRef;
  protocol: "detect" | "http1" | "http2" | "grpc" | "opaque" | "tls";
  authorizations: Authorization[];
  routes: InboundRoute[];
  rateLimit?: RateLimit;
}

export interface Client {
  ip: string;
  identity?: string;
}

export interface Decision {
  /** "denied" is a 403, and "closed" its equivalent where the proxy does not read HTTP. */
  outcome: "allowed" | "denied" | "closed" | "no-route" | "wrong-protocol";
  route?: InboundRoute;
  filters: Filter[];
  /** The one that admits the client. */
  authorization?: Authorization;
  /** All that were tried. */
  candidates: Authorization[];
}

export const PROBE_ROUTE = "probe";
export const AUDIT_POLICY = "audit";

const WRONG_PROTOCOL: Decision = { outcome: "wrong-protocol", candidates: [], filters: [] };

export function admitsAddress({ networks }: Authorization, { ip }: Client): boolean {
  return networks.some(
    ({ cidr, except = [] }) => cidrContains(cidr, ip) && !except.some((hole) => cidrContains(hole, ip)),
  );
}

export function admitsIdentity({ clients }: Authorization, { identity }: Client): boolean {
  if (clients === "anyone") return true;
  if (identity === undefined) return false;
  return clients.some(
    (name) => name === identity || name === "*" || (name.startsWith("*.") && identity.endsWith(name.slice(1))),
  );
}

export function admits(authorization: Authorization, client: Client): boolean {
  return admitsAddress(authorization, client) && admitsIdentity(authorization, client);
}

function authorize(candidates: Authorization[], client: Client, refusal: "denied" | "closed"): Decision {
  const admitting = candidates.filter((candidate) => admits(candidate, client));
  const authorization = admitting.find(({ source }) => source) ?? admitting[0];
  return { outcome: authorization ? "allowed" : refusal, authorization, candidates, filters: [] };
}

/** Traffic that is not read as HTTP has no route, so only the Server's own authorizations count. */
export function decideConnection(policy: InboundPolicy, client: Client): Decision {
  // A Server that is fixed to HTTP has no authorizations for a connection at all.
  return readsHttp(policy) && policy.protocol !== "detect"
    ? WRONG_PROTOCOL
    : authorize(policy.authorizations, client, "closed");
}

/** A request that no meshed proxy brought meets the Server's protocol as it is: nothing is detected or translated. */
export function decidePlainRequest(
  policy: InboundPolicy,
  request: HttpRequest,
  http2: boolean,
  client: Client,
): Decision {
  if (!readsHttp(policy)) return decideConnection(policy, client);
  return policy.protocol === "detect" || (policy.protocol !== "http1") === http2
    ? decideRequest(policy, request, client)
    : WRONG_PROTOCOL;
}

export function decideOnRoute(policy: InboundPolicy, route: InboundRoute, client: Client): Decision {
  return { ...authorize([...route.authorizations, ...policy.authorizations], client, "denied"), route };
}

/** The route is chosen first: a request that matches none gets 404 whoever sent it. */
export function decideRequest(policy: InboundPolicy, request: HttpRequest, client: Client): Decision {
  const hit = selectRule(policy.routes, request, policy.protocol === "grpc");
  if (!hit) return { outcome: "no-route", candidates: [], filters: [] };
  return { ...decideOnRoute(policy, hit.route, client), filters: hit.rule.filters };
}

/** With no request named: allowed if any route admits the client. */
export function decideAnyRoute(policy: InboundPolicy, client: Client): Decision {
  const routes = policy.routes.filter(({ name, source }) => source || name !== PROBE_ROUTE);
  const decisions = routes.map((route) => decideOnRoute(policy, route, client));
  const denied = authorize(
    [...routes.flatMap(({ authorizations }) => authorizations), ...policy.authorizations],
    client,
    "denied",
  );
  return decisions.find(({ outcome }) => outcome === "allowed") ?? denied;
}

export function readsHttp({ protocol }: InboundPolicy): boolean {
  return protocol !== "opaque" && protocol !== "tls";
}

/** The tightest limit on this client, and the field that sets it. Clients without identity share one bucket. */
export function limitFor(
  { total, perIdentity, overrides }: RateLimit,
  { identity }: Client,
): { perSecond: number; field: string } | undefined {
  const index = overrides.findIndex(({ identities }) => identity !== undefined && identities.includes(identity));
  const own =
    index < 0
      ? { perSecond: perIdentity, field: "spec.identity" }
      : { perSecond: overrides[index]?.limit, field: `spec.overrides[${index}]` };
  const limits = [{ perSecond: total, field: "spec.total" }, own];
  return limits
    .flatMap(({ perSecond, field }) => (perSecond ? [{ perSecond, field: `${field}.requestsPerSecond` }] : []))
    .sort((a, b) => a.perSecond - b.perSecond)[0];
}

export function policyLabel({ server, name }: InboundPolicy): string {
  return server ? shortName(server) : `default policy ${name}`;
}

export function authorizationLabel({ source, name }: Authorization): string {
  return source ? shortName(source) : name === PROBE_ROUTE ? "the probe route" : `policy ${name}`;
}
