import {
  type Any,
  type ConnectionManager,
  contentOf,
  type JsonObject,
  type Route,
  type RouteTable,
  unpack,
} from "../../../evidence/envoy/messages.js";
import { sum } from "../../../support/collections.js";
import type { Config } from "../config.js";
import { runFilter } from "./filters.js";
import { unknownStep } from "./logic.js";
import { headerValue, withoutQuery } from "./matchers.js";
import { admitRequest } from "./request.js";
import { hostRewrite, rewritten } from "./rewrite.js";
import { chooseHost, chooseRoute, type HttpStream } from "./route.js";
import { type Ending, type FilterUse, type Leg, type Place, type Trace, within } from "./types.js";
import { legTo, type Upstream } from "./upstream.js";

const REDIRECTS = {
  MOVED_PERMANENTLY: 301,
  FOUND: 302,
  SEE_OTHER: 303,
  TEMPORARY_REDIRECT: 307,
  PERMANENT_REDIRECT: 308,
};
const MISSING_CLUSTER = { SERVICE_UNAVAILABLE: 503, NOT_FOUND: 404, INTERNAL_SERVER_ERROR: 500 };

type Filter = { name?: string; typed_config?: Any; config_discovery?: { default_config?: Any } };

/** A filter's config, inline or from ECDS. Undefined while it has not arrived. */
export function filterUse(filter: Place<Filter>, isHttp: boolean, config: Config): FilterUse | undefined {
  const { name = "", typed_config, config_discovery } = filter.value;
  const discovered = config_discovery && config.find("ecds", name);
  const any = discovered?.body.typed_config ?? typed_config ?? config_discovery?.default_config;
  if (config_discovery && !any) return undefined;
  const { type, message, path } = contentOf(any);
  return {
    name,
    type,
    isHttp,
    config: within(discovered ? { resource: discovered, path: [] } : filter, message, "typed_config", ...path),
  };
}

/** What the route, its host and its table say of a filter, the most specific first. */
function overridesOf(name: string, { route, host, table }: Trace): { disabled: boolean; place?: Place<JsonObject> }[] {
  // Without a route Envoy looks at none of them.
  return (route ? [route, host, table] : []).flatMap((level) => {
    const any = level?.value.typed_per_filter_config?.[name];
    if (!level || !any) return [];
    const wrapper = unpack(any, "envoy.config.route.v3.FilterConfig");
    const { type, message, path } = contentOf(wrapper ? wrapper.config : any);
    const place = within(level, message, "typed_per_filter_config", name, ...(wrapper ? ["config"] : []), ...path);
    return [{ disabled: wrapper?.disabled === true || message.disabled === true, place: type ? place : undefined }];
  });
}

const overrideOf = (name: string, trace: Trace): Place<JsonObject> | undefined =>
  overridesOf(name, trace).find(({ place }) => place)?.place;

function tableOf(manager: Place<ConnectionManager>, config: Config): Place<RouteTable> | undefined {
  const { route_config, rds } = manager.value;
  if (route_config) return within(manager, route_config, "route_config");
  if (!rds) throw unknownStep("scoped-routes", "the listener picks its route table by scope");
  const resource = config.find("rds", rds.route_config_name ?? "");
  if (!resource && !config.isComplete("rds"))
    throw unknownStep(`routes ${rds.route_config_name}`, `route table ${rds.route_config_name} is not in this config`);
  return resource && { value: resource.body, resource, path: [] };
}

/** Sets the trace's virtual host and route. Where there is none, the router answers, after the filters have run. */
function route(trace: Trace, manager: Place<ConnectionManager>, stream: HttpStream): Ending | undefined {
  const { table } = trace;
  const notFound = (why: Ending["why"], detail: string, place: Place): Ending => ({
    why,
    status: 404,
    flag: "NR",
    detail,
    place,
  });
  [trace.host, trace.route] = [undefined, undefined];
  if (!table)
    return notFound(
      "table-missing",
      `route table ${manager.value.rds?.route_config_name} has not been accepted`,
      within(manager, manager.value.rds, "rds"),
    );
  trace.host = chooseHost(table, stream);
  if (!trace.host) return notFound("no-host", `no virtual host has the domain ${stream.request.authority}`, table);
  const { require_tls } = trace.host.value;
  if (require_tls && headerValue("x-forwarded-proto", stream) !== "https") {
    if (require_tls !== "ALL")
      throw unknownStep("require_tls", "the virtual host redirects only the callers that Envoy counts as external");
    return {
      why: "redirect",
      status: 301,
      detail: "the virtual host redirects plaintext to HTTPS",
      place: within(trace.host, require_tls, "require_tls"),
    };
  }
  trace.route = chooseRoute(table.value, trace.host, stream);
  return trace.route
    ? undefined
    : notFound("no-route", `no route of virtual host ${trace.host.value.name} matches`, trace.host);
}

function redirectsToItself({ redirect = {} }: Route, { request }: HttpStream): boolean {
  const { path_redirect, response_code: _, ...otherChanges } = redirect;
  return path_redirect === withoutQuery(request.path) && Object.keys(otherChanges).length === 0;
}

function ownAnswer(place: Place<Route>): Ending | undefined {
  const { redirect, direct_response: direct } = place.value;
  if (direct)
    return {
      why: "direct-response",
      status: direct.status,
      detail: "the route answers by itself",
      place: within(place, direct, "direct_response"),
    };
  const status = REDIRECTS[redirect?.response_code ?? "MOVED_PERMANENTLY"];
  return (
    redirect && { why: "redirect", status, detail: "the route redirects", place: within(place, redirect, "redirect") }
  );
}

function legsOf(place: Place<Route>, stream: HttpStream, upstream: Upstream): Leg[] {
  const action = place.value.route ?? {};
  const statuses = {
    missing: MISSING_CLUSTER[action.cluster_not_found_response_code ?? "SERVICE_UNAVAILABLE"],
    empty: 503,
  };
  const fromHeader = (name: string): string =>
    stream.request.headers.find(([each]) => each === name.toLowerCase())?.[1] ?? "";
  if (action.cluster !== undefined)
    return [legTo(within(place, action.cluster, "route", "cluster"), 1, statuses, upstream)];
  if (action.cluster_header)
    return [legTo(within(place, fromHeader(action.cluster_header), "route", "cluster_header"), 1, statuses, upstream)];
  const { clusters, header_name } = action.weighted_clusters ?? {};
  if (!clusters || (header_name && fromHeader(header_name)))
    throw unknownStep("route action", "the route's cluster is chosen by a plugin, a filter or a header's number");
  const isRewritten = hostRewrite(place.value, stream.request) !== undefined;
  const total = sum(clusters.map(({ weight = 0 }) => weight));
  return clusters.flatMap(({ name, cluster_header = "", weight = 0, host_rewrite_literal: authority }, index) => {
    const named = within(
      place,
      name ?? fromHeader(cluster_header),
      "route",
      "weighted_clusters",
      "clusters",
      index,
      "name",
    );
    return weight > 0
      ? [{ ...legTo(named, weight / total, statuses, upstream), authority: isRewritten ? undefined : authority }]
      : [];
  });
}

/** Takes a request through a connection manager, filling in `trace`. */
export function traceHttp(trace: Trace, manager: Place<ConnectionManager>, upstream: Upstream): Ending | undefined {
  const { tls, request: sent } = trace.forwarded;
  trace.isHttp = true;
  if (!sent || tls.length > 0)
    return {
      why: "not-http",
      flag: "DPE",
      detail: `the filter chain expects plaintext HTTP and gets ${tls.length > 0 ? "TLS" : "another protocol"}`,
      place: manager,
    };
  const admitted = admitRequest(manager.value, sent, trace.stream);
  if ("why" in admitted) return { ...admitted, place: within(manager, undefined, ...(admitted.setting ?? [])) };
  const stream = Object.assign(trace.stream, admitted);
  trace.table = tableOf(manager, upstream.config);
  const internal = trace.table?.value.internal_only_headers?.find((name) => headerValue(name.toLowerCase(), stream));
  if (internal)
    throw unknownStep(`header ${internal}`, "this header is stripped from callers that Envoy counts as external");
  let unrouted = route(trace, manager, stream);
  // Which filters run is settled by the first route, even if another is chosen later.
  const first = { ...trace };
  const weighted = trace.route?.value.route?.weighted_clusters?.clusters;
  if (weighted?.some((each) => each.typed_per_filter_config))
    stream.doubts.push(
      unknownStep("filter weighted_clusters", "the filters' config depends on which weighted cluster is drawn"),
    );
  for (const [index, filter] of (manager.value.http_filters ?? []).entries()) {
    const place = within(manager, filter, "http_filters", index);
    if (overridesOf(filter.name ?? "", first)[0]?.disabled ?? filter.disabled) continue;
    const found = filterUse(place, true, upstream.config);
    if (!found)
      return {
        why: "filter-missing",
        status: 500,
        flag: "NFCF",
        detail: `the config of filter ${filter.name} has not arrived`,
        place,
      };
    const use = { ...found, override: overrideOf(filter.name ?? "", trace) };
    const metadata = stream.metadata;
    trace.filters.push(use);
    const ending = runFilter(use, stream);
    if (ending) return ending;
    // A filter that writes metadata, as JWT's does, has the route chosen again.
    if (stream.metadata !== metadata) unrouted = route(trace, manager, stream);
  }
  if (!trace.table || !trace.host || !trace.route) return unrouted;
  const answer = ownAnswer(trace.route);
  if (answer && redirectsToItself(trace.route.value, stream))
    return { ...answer, why: "redirect-loop", detail: "the route redirects to the very URL that was asked for" };
  if (answer) return answer;
  trace.legs = legsOf(trace.route, stream, upstream);
  trace.forwarded = { tls, request: rewritten(stream.request, trace.table.value, trace.host.value, trace.route.value) };
  return undefined;
}

/** The same trace as if `route` had matched, for a look at every route with no request in mind. */
export function followRoute(trace: Trace, route: Place<Route>, upstream: Upstream): Trace {
  const { request } = trace.stream;
  const ending = ownAnswer(route);
  return {
    ...trace,
    route,
    ending,
    filters: trace.filters.map((use) =>
      use.isHttp ? { ...use, override: overrideOf(use.name, { ...trace, route }) } : use,
    ),
    legs: request && !ending ? legsOf(route, { ...trace.stream, request }, upstream) : [],
  };
}
