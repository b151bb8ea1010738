import type { Evidence } from "../../evidence/evidence.js";
import type {
  HttpMatch,
  RouteDestination,
  SourceMatch,
  StringMatch,
  VirtualService,
} from "../../evidence/istio/objects.js";
import { VIRTUAL_SERVICES } from "../../evidence/istio/resources.js";
import { acceptedRe2 } from "../../support/re2.js";
import { withoutQuery } from "../envoy/trace/matchers.js";
import type { Request } from "../envoy/trace/types.js";
import type { Call } from "./call.js";
import { fullHost, isOfRevision, namespaceOf, selectsPod, type Vantage, visible } from "./declared.js";
import { gatewayName, MESH_GATEWAY } from "./gateways.js";
import type { Hop } from "./hops.js";

/** Whether a match of a VirtualService is for this hop's proxy and port. istiod leaves the others out of its config. */
export function isForProxy(
  { port, sourceLabels, sourceNamespace, gateways }: SourceMatch,
  service: VirtualService,
  hop: Hop,
): boolean {
  if (port !== undefined && port !== hop.call.target.port) return false;
  if (gateways?.length)
    return gateways.some((name) => (gatewayName(name, service) === MESH_GATEWAY) === (hop.role === "outbound"));
  return selectsPod(sourceLabels, hop.pod) && (sourceNamespace ?? namespaceOf(hop.pod)) === namespaceOf(hop.pod);
}

export const isForSidecars = ({ spec }: VirtualService): boolean => spec.gateways?.includes(MESH_GATEWAY) ?? true;

export function virtualServicesFor(call: Call, evidence: Evidence): VirtualService[] {
  return visible(VIRTUAL_SERVICES, call.namespaces, evidence).objects.filter((service) =>
    isOfRevision(service, call.install),
  );
}

export interface Destined extends RouteDestination {
  /** As in spec.http[0].route[1].destination. */
  field: string;
}

/** Every destination that a VirtualService routes to. */
export function destinationsOf({ spec }: VirtualService): Destined[] {
  return (["http", "tls", "tcp"] as const).flatMap((section) =>
    (spec[section] ?? []).flatMap(({ route = [] }, rule) =>
      route.map((each, index) => ({ ...each, field: `spec.${section}[${rule}].route[${index}].destination` })),
    ),
  );
}

function textMatches({ exact, prefix, regex }: StringMatch, text: string | undefined): boolean {
  if (text === undefined) return false;
  return regex !== undefined
    ? acceptedRe2(regex).matches(text)
    : exact !== undefined
      ? text === exact
      : text.startsWith(prefix ?? "");
}

/** Whether a request meets a match as it is written, which the proxy may never have been given. */
export function meetsMatch(
  { uri, method, authority, headers = {}, withoutHeaders = {}, queryParams = {} }: HttpMatch,
  request: Request,
): boolean {
  const header = (name: string): string | undefined =>
    request.headers.find(([each]) => each === name.toLowerCase())?.[1];
  const query = new URLSearchParams(request.path.slice(withoutQuery(request.path).length));
  const parts: [StringMatch | undefined, string][] = [
    [uri, withoutQuery(request.path)],
    [method, request.method],
    [authority, request.authority],
  ];
  return (
    parts.every(([match, text]) => !match || textMatches(match, text)) &&
    Object.entries(headers).every(([name, match]) => textMatches(match, header(name))) &&
    !Object.entries(withoutHeaders).some(([name, match]) => textMatches(match, header(name))) &&
    Object.entries(queryParams).every(([name, match]) => textMatches(match, query.get(name) ?? undefined))
  );
}

/** By its own name, and not by a wildcard. */
export function namesHost(service: VirtualService, host: string, { install }: Vantage): boolean {
  return service.spec.hosts?.some((written) => fullHost(written, service, install) === host) ?? false;
}

/** The indexes in spec.http of the rules that are for this proxy and that a named call meets. */
export function rulesMet(service: VirtualService, hop: Hop): number[] {
  const request = hop.trace.stream.request ?? hop.trace.arrival.request;
  const applies = (match: HttpMatch): boolean =>
    isForProxy(match, service, hop) &&
    (hop.call.origin !== "named" || (request !== undefined && meetsMatch(match, request)));
  return (service.spec.http ?? []).flatMap(({ match = [{}] }, index) => (match.some(applies) ? [index] : []));
}
