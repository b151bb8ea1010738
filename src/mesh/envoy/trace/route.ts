import type { Messages, Route, RouteTable, VirtualHost } from "../../../evidence/envoy/messages.js";
import { lowerAscii } from "../../../evidence/envoy/string-match.js";
import { acceptedRe2 } from "../../../support/re2.js";
import { allHold, refuseUnknownFields, unknownStep } from "./logic.js";
import {
  cookieMatches,
  fractionOf,
  headerMatches,
  headerValue,
  metadataMatches,
  queryMatches,
  withoutQuery,
} from "./matchers.js";
import { withoutPort } from "./request.js";
import { type Place, type Request, type Stream, within } from "./types.js";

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

export function chooseHost(table: Place<RouteTable>, stream: HttpStream): Place<VirtualHost> | undefined {
  const { virtual_hosts = [], ignore_port_in_host_matching, vhost_header, vhds, name } = table.value;
  if (vhds) throw unknownStep("vhds", `route table ${name} gets virtual hosts on demand`);
  const written = vhost_header ? (headerValue(vhost_header.toLowerCase(), stream) ?? "") : stream.request.authority;
  const host = lowerAscii(ignore_port_in_host_matching ? withoutPort(written) : written);
  let closest: { fit: number; place?: Place<VirtualHost> } = { fit: -1 };
  for (const [index, candidate] of virtual_hosts.entries()) {
    for (const domain of candidate.domains ?? []) {
      const fit = domainFit(domain, host);
      if (fit > closest.fit) closest = { fit, place: within(table, candidate, "virtual_hosts", index) };
    }
  }
  return closest.place;
}

export function pathMatches(match: RouteMatch, { path: whole, method }: Request): boolean {
  const fold = match.case_sensitive === false ? lowerAscii : String;
  const path = withoutQuery(whole);
  if (match.prefix !== undefined) return fold(whole).startsWith(fold(match.prefix));
  if (match.path !== undefined) return fold(path) === fold(match.path);
  if (match.safe_regex) return acceptedRe2(match.safe_regex.regex ?? "").matches(path);
  if (match.path_separated_prefix !== undefined)
    return `${fold(path)}/`.startsWith(`${fold(match.path_separated_prefix)}/`);
  if (match.connect_matcher) return method === "CONNECT";
  throw unknownStep("matcher path_match_policy", "a route's path is matched by an extension");
}

export function isGrpc(stream: Stream): boolean {
  return /^application\/grpc($|\+)/.test(headerValue("content-type", stream) ?? "");
}

function sampled({ runtime_fraction: fraction }: RouteMatch): boolean {
  const share = fraction ? fractionOf(fraction.default_value) : 1;
  if (share === 0 || share === 1) return share === 1;
  throw unknownStep("matcher runtime_fraction", "a route takes only a random share of such requests");
}

export function routeMatches(match: RouteMatch, stream: HttpStream): boolean {
  const { request, tls } = stream;
  const hasCertificate = (tls?.principals.length ?? 0) > 0;
  const { presented = hasCertificate, validated = hasCertificate } = match.tls_context ?? {};
  const conditions = [
    () => pathMatches(match, request),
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

/** The first route that matches. No other virtual host is tried. */
export function chooseRoute(table: RouteTable, host: Place<VirtualHost>, stream: HttpStream): Place<Route> | undefined {
  const { routes = [], matcher, name } = host.value;
  if (matcher) throw unknownStep("matcher routes", `virtual host ${name} chooses its route with a matcher tree`);
  const path = table.ignore_path_parameters_in_path_matching
    ? stream.request.path.replace(/;[^?]*/, "")
    : stream.request.path;
  const seen = { ...stream, request: { ...stream.request, path } };
  const index = routes.findIndex(({ match = {} }) => routeMatches(match, seen));
  const route = routes[index];
  return route && within(host, route, "routes", index);
}
