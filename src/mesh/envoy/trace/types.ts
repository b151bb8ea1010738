import type {
  Cluster,
  FieldPath,
  FilterChain,
  JsonObject,
  Route,
  RouteTable,
  VirtualHost,
} from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import type { NameValue } from "../../../evidence/redactor.js";
import type { Unmodelled } from "../../../support/errors.js";

/** A client's side of one TLS handshake. */
export interface Tls {
  sni?: string;
  alpn: string[];
  /** The names in its certificate, URIs first, and its subject as in "CN=web". Empty when it has none. */
  principals: string[];
}

export interface Request {
  method: string;
  authority: string;
  /** With its query. */
  path: string;
  /** Names are in lower case. */
  headers: NameValue[];
  /** With digests for values. Absent where they are not known, since the cookie header itself is redacted. */
  cookies?: NameValue[];
  http2: boolean;
}

/** A connection as it reaches one Envoy, and what is sent on it. What is absent is not known. */
export interface Arrival {
  /** Where the client dialled, before any redirection. */
  ip?: string;
  port: number;
  sourceIp?: string;
  /** Outermost first: a sidecar's own TLS may carry the application's. */
  tls: Tls[];
  /** Inside all of that. Absent for any other protocol. */
  request?: Request;
}

/** A part of a resource, and where in it. */
export interface Place<T = unknown> {
  value: T;
  resource: Resource;
  path: FieldPath;
}

export function within<T>(
  { resource, path }: Pick<Place, "resource" | "path">,
  value: T,
  ...steps: FieldPath
): Place<T> {
  return { value, resource, path: [...path, ...steps] };
}

/** What matchers can see at one point of the filter chain. */
export interface Stream {
  ip?: string;
  port: number;
  sourceIp?: string;
  /** The client as the connection manager derives it from x-forwarded-for. */
  remoteIp?: string;
  /** As the TLS inspector or the handshake saw it. */
  sni: string;
  /** The handshake that this Envoy ended. `principals` is empty unless it asked for a certificate. */
  tls?: Tls;
  /** Where it is not the connection's own. */
  scheme?: string;
  /** Absent in a network filter. */
  request?: Request;
  /** Dynamic metadata, by filter. */
  metadata: Record<string, JsonObject>;
  /** Filters so far whose effect is not known. Any of them may have answered, or changed the request. */
  doubts: Unmodelled[];
}

/** Envoy itself ends the call. */
export interface Ending {
  why:
    | "no-listener"
    | "no-chain"
    | "secret-missing"
    /** TLS met a plaintext chain or the reverse, or the client's certificate was refused. */
    | "handshake"
    | "not-http"
    | "bad-request"
    | "table-missing"
    | "no-host"
    | "no-route"
    | "redirect"
    | "redirect-loop"
    | "direct-response"
    | "filter-missing"
    | "denied"
    | "unauthenticated"
    | "fault"
    | "no-cluster"
    | "no-endpoints";
  /** Absent where the connection is closed without an answer. */
  status?: number;
  /** Where Envoy sets it itself, and does not derive it from `status`. */
  grpcStatus?: number;
  /** The response flag in Envoy's access log. */
  flag?: string;
  /** What happened, as the end of a sentence. */
  detail: string;
  /** The connection manager's field that refuses the request. */
  setting?: FieldPath;
  /** The config that decides it. */
  place?: Place;
}

/** A filter that the call passes or that ends it, with the config in force on this route. */
export interface FilterUse {
  name: string;
  /** The full name of its config message. */
  type: string;
  isHttp: boolean;
  config: Place<JsonObject>;
  /** The most specific typed_per_filter_config. */
  override?: Place<JsonObject>;
}

export interface Endpoint {
  /** A name, in a DNS cluster. */
  host: string;
  port?: number;
  priority: number;
  metadata: Record<string, JsonObject>;
  /** Why it takes no calls, such as UNHEALTHY or failed_outlier_check. Empty when it does. */
  excluded: string[];
  /** It takes calls only when the healthy ones are too few. */
  isDegraded?: true;
}

/** One cluster of a route or a TCP proxy. */
export interface Leg {
  name: string;
  /** From 0 to 1. */
  share: number;
  /** The field that names it. */
  place: Place;
  cluster?: Place<Cluster>;
  /** Every endpoint that it lists. Absent where it has no list, as when it forwards to the address that was dialled. */
  endpoints?: Endpoint[];
  /** Those among them that get calls, by health and priority. */
  used?: Endpoint[];
  /** The host that this leg alone rewrites the request to. */
  authority?: string;
  /** Too few are healthy, so the balancer uses them all. */
  inPanic?: boolean;
  ending?: Ending;
  unknown?: Unmodelled;
}

/** How far a call gets through one Envoy. It has an `ending`, is `unknown` from some step on, or has `legs`. */
export interface Trace {
  arrival: Arrival;
  stream: Stream;
  listener?: Resource<"lds">;
  chain?: Place<FilterChain>;
  /** The chain reads the connection as HTTP. */
  isHttp: boolean;
  table?: Place<RouteTable>;
  host?: Place<VirtualHost>;
  route?: Place<Route>;
  filters: FilterUse[];
  ending?: Ending;
  unknown?: Unmodelled;
  legs: Leg[];
  /** What goes upstream: without the TLS that ended here, and after rewrites. */
  forwarded: Pick<Arrival, "tls" | "request">;
}
