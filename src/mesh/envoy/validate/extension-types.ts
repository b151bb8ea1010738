import { messageNames, successorOf } from "../../../evidence/envoy/api.js";
import { type Any, contentOf, type FieldPath } from "../../../evidence/envoy/messages.js";
import { editDistance } from "../../../support/nearest.js";

const packageOf = (type: string): string => type.slice(0, type.lastIndexOf(".") + 1);
const withoutVersion = (type: string): string => type.toLowerCase().replace(/\.v\d\w*(?=\.)/, "");

/** "router" for envoy.extensions.filters.http.router.v3.Router, where `family` is "http". */
export function filterOf(type: string, family: "http" | "network"): string | undefined {
  const prefix = `envoy.extensions.filters.${family}.`;
  return type.startsWith(prefix) ? type.slice(prefix.length).split(".")[0] : undefined;
}

const meant = new Map<string, string | undefined>();

/** The type that one outside the API is plainly a slip for, or that replaced it. Any other may be a build's own. */
export function typeMeantBy(type: string): string | undefined {
  const written = withoutVersion(type);
  const isClose = (known: string): boolean => {
    const other = withoutVersion(known);
    return Math.abs(other.length - written.length) <= 2 && editDistance(other, written) <= 2;
  };
  const search = (): string | undefined => {
    const names = messageNames().filter((name) => name.startsWith("envoy."));
    return (
      names.find((name) => `.${withoutVersion(name)}` === `.${written}` || name === `envoy.${type}`) ??
      names.find(isClose)
    );
  };
  // Each search reads the whole API, so a file with a flood of types gets only so many.
  if (!meant.has(type) && meant.size < 50) meant.set(type, /^(env|ext)/i.test(type) ? search() : undefined);
  return successorOf(type) ?? meant.get(type);
}

const ROUTE_TYPE = /^(\w*PerRoute(Config)?|\w+Override|CorsPolicy)$/;
const siblings = new Map<string, string[]>();

/** The top-level messages of the type's package. Empty where the API lacks the package. */
export function typesBeside(type: string): string[] {
  const prefix = packageOf(type);
  const found = siblings.get(prefix) ?? messageNames().filter((name) => packageOf(name) === prefix);
  siblings.set(prefix, found);
  return found;
}

export const isRouteType = (type: string): boolean => ROUTE_TYPE.test(type.slice(packageOf(type).length));

/** For an HTTP filter whose routes take another type than the filter itself, that type. */
export const routeTypeBeside = (type: string): string | undefined => typesBeside(type).find(isRouteType);

const NO_ROUTE_CONFIG =
  /^(alternate_protocols_cache|cache|connect_grpc_bridge|gcp_authn|grpc_http1_bridge|grpc_stats|grpc_web|ip_tagging|original_src|router|wasm)$/;

export const takesNoRouteConfig = (type: string): boolean => NO_ROUTE_CONFIG.test(filterOf(type, "http") ?? "");

const NEVER_UPSTREAM = /^(cors|csrf|ext_authz|fault|grpc_web|health_check|jwt_authn|(local_)?ratelimit|oauth2|router)$/;

export const isDownstreamOnly = (type: string): boolean => NEVER_UPSTREAM.test(filterOf(type, "http") ?? "");

const TERMINAL =
  /^(router|upstream_codec|http_connection_manager|(tcp|redis|thrift|dubbo|generic)_proxy|echo|direct_response)$/;
/** Terminal or not by their settings, or built too rarely to say. */
const EITHER = /^(dynamic_modules|golang|mcp_router|file_server|reverse_tunnel|kafka_mesh|(sip|rocketmq)_proxy)$/;

/** Whether a filter ends its list. Undefined where its type does not say. */
export function isTerminal(type: string, family: "http" | "network"): boolean | undefined {
  const filter = filterOf(type, family);
  return filter === undefined || EITHER.test(filter) || !typesBeside(type).includes(type)
    ? undefined
    : TERMINAL.test(filter);
}

/** Contrib holds copies of Istio's types. Istio's proxy has its own, with other fields and in other places. */
export const isIstioType = (type: string): boolean => /^(io\.istio|istio|stats|envoy\.tcp)\./.test(type);

/** Whether nothing inside this Any can be judged: Envoy never opens it, or its type is Istio's. */
export function isOpaque(any: Any, path: FieldPath): boolean {
  return path.at(-2) === "typed_filter_metadata" || isIstioType(contentOf(any).type);
}
