import {
  contentOf,
  type Messages,
  type Route,
  type RouteTable,
  unpack,
  type VirtualHost,
} from "../../../evidence/envoy/messages.js";
import { lowerAscii } from "../../../evidence/envoy/string-match.js";
import { indexedBy } from "../../../support/collections.js";
import { acceptedRe2 } from "../../../support/re2.js";
import { allHold, refuseUnknownFields, unknownStep } from "./logic.js";
import {
  cookieMatches,
  fractionOf,
  headerMatches,
  headerValue,
  isGrpc,
  metadataMatches,
  queryMatches,
  withoutQuery,
} from "./matchers.js";
import { withoutPort } from "./request.js";
import { actionOf } from "./tree.js";
import { type Place, type Request, type Stream, within } from "./types.js";
import { templateMatches } from "./uri-template.js";

export type RouteMatch = Messages["envoy.config.route.v3.RouteMatch"];
export type HttpStream = Stream & { request: Request };

/** How closely a domain fits: exactly, then by the longest suffix, the longest prefix, and "*". Negative if it does not. */
export function domainFit(written: string, host: string): number {
  const domain = lowerAscii(written);
  if (domain === "*") return 0;
  // A wildcard stands for at least one character.
  const hasRoom = host.length >= domain.length;
  if (domain.startsWith("*")) return hasRoom && host.endsWith(domain.slice(1)) ? 1e6 + domain.length : -1;
  if (domain.endsWith("*")) return hasRoom && host.startsWith(domain.slice(0, -1)) ? domain.length : -1;
  return domain === host ? Infinity : -1;
}

const WILDCARD = "*";
const withDomain = indexedBy(({ domains = [] }: VirtualHost) =>
  domains.map((domain) => (domain.includes("*") ? WILDCARD : lowerAscii(domain))),
);

export function chooseHost(table: Place<RouteTable>, stream: HttpStream): Place<VirtualHost> | undefined {
  const { virtual_hosts = [], ignore_port_in_host_matching, vhost_header, vhds, name } = table.value;
  if (vhds) throw unknownStep("vhds", `route table ${name} gets virtual hosts on demand`);
  const written = headerValue(vhost_header?.toLowerCase() ?? ":authority", stream);
  if (written === undefined) return undefined;
  const host = lowerAscii(ignore_port_in_host_matching ? withoutPort(written) : written);
  let closest: { fit: number; place?: Place<VirtualHost> } = { fit: -1 };
  for (const candidate of [...withDomain(virtual_hosts, host), ...withDomain(virtual_hosts, WILDCARD)]) {
    for (const domain of candidate.domains ?? []) {
      const fit = domainFit(domain, host);
      if (fit > closest.fit)
        closest = { fit, place: within(table, candidate, "virtual_hosts", virtual_hosts.indexOf(candidate)) };
    }
  }
  return closest.place;
}

export function pathMatches(match: RouteMatch, { path: whole, method }: Request): boolean {
  const fold = match.case_sensitive === false ? lowerAscii : String;
  const path = withoutQuery(whole);
  if (match.prefix !== undefined) return fold(path).startsWith(fold(match.prefix));
  if (match.path !== undefined) return fold(path) === fold(match.path);
  if (match.safe_regex) return acceptedRe2(match.safe_regex.regex ?? "").matches(path);
  if (match.path_separated_prefix !== undefined)
    return `${fold(path)}/`.startsWith(`${fold(match.path_separated_prefix)}/`);
  if (match.connect_matcher) return method === "CONNECT";
  return templateMatches(match.path_match_policy ?? {}, path);
}

function sampled({ runtime_fraction: fraction }: RouteMatch): boolean {
  const share = fraction ? fractionOf(fraction.default_value) : 1;
  if (share === 0 || share === 1) return share === 1;
  throw unknownStep("matcher runtime_fraction", "a route takes only a random share of such requests");
}

/** `path` is what the path is matched against, where that is not the request's own. */
export function routeMatches(match: RouteMatch, stream: HttpStream, path = stream.request.path): boolean {
  const { request, tls } = stream;
  const hasCertificate = (tls?.principals.length ?? 0) > 0;
  const { presented = hasCertificate, validated = hasCertificate } = match.tls_context ?? {};
  const conditions = [
    () => pathMatches(match, { ...request, path }),
    () => allHold(match.headers, (header) => headerMatches(header, stream)),
    () => allHold(match.query_parameters, (parameter) => queryMatches(parameter, request)),
    () => allHold(match.cookies, (cookie) => cookieMatches(cookie, stream)),
    () => allHold(match.dynamic_metadata, (matcher) => metadataMatches(matcher, stream)),
    () => !match.grpc || isGrpc(stream),
    () => presented === hasCertificate && validated === hasCertificate,
    () => sampled(match),
    () => {
      refuseUnknownFields(match, "route match");
      if (match.filter_state) throw unknownStep("matcher filter_state", "a route matches on filter state");
      return true;
    },
  ];
  return allHold(conditions, (condition) => condition());
}

/** The routes that are tried in turn: all of them, or those that the host's matcher tree leads to. */
function routesOf(host: Place<VirtualHost>, stream: HttpStream): Place<Route>[] {
  const listed = (owner: Place<{ routes?: Route[] }>): Place<Route>[] =>
    (owner.value.routes ?? []).map((route, index) => within(owner, route, "routes", index));
  if (!host.value.matcher) return listed(host);
  const action = actionOf(within(host, host.value.matcher, "matcher"), stream);
  if (!action) return [];
  const any = action.value.typed_config;
  const content = within(action, contentOf(any).message, "typed_config", ...contentOf(any).path);
  return unpack(any, "envoy.config.route.v3.Route") ? [content] : listed(content);
}

/** The first route that matches. No other virtual host is tried. */
export function chooseRoute(table: RouteTable, host: Place<VirtualHost>, stream: HttpStream): Place<Route> | undefined {
  const { path: whole } = stream.request;
  const path = table.ignore_path_parameters_in_path_matching ? whole.replace(/;.*/s, "") : whole;
  const route = routesOf(host, stream).find(({ value }) => routeMatches(value.match ?? {}, stream, path));
  if (table.route_specifiers || host.value.route_specifiers || route?.value.route_specifiers)
    throw unknownStep("matcher route_specifiers", "an extension may change the route that is chosen");
  return route;
}
