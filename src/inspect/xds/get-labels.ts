import {
  type Assignment,
  contentOf,
  type FilterChain,
  type Messages,
  type Route,
  type StringMatcher,
} from "../../evidence/envoy/messages.js";
import { valueMatcherOf } from "../../evidence/envoy/string-match.js";
import { hostPort } from "../../support/ip.js";
import { listOf } from "../../support/text.js";

// Parts of Envoy's config in a few words, for trees, tables and timelines.

export function addressLabel(address: Messages["envoy.config.core.v3.Address"] = {}): string {
  const { socket_address: socket, pipe, envoy_internal_address: internal } = address;
  if (socket) return hostPort(socket.address ?? "", socket.port_value ?? 0);
  return pipe ? `unix:${pipe.path}` : internal ? `internal:${internal.server_listener_name}` : "";
}

export function localityLabel({ region, zone, sub_zone }: Messages["envoy.config.core.v3.Locality"] = {}): string {
  return [region, zone, sub_zone].join("/").replace(/\/+$/, "");
}

export interface EndpointRow {
  address: string;
  health: string;
  weight: number;
  locality: string;
  localityWeight?: number;
  priority: number;
}

export function endpointRows({ endpoints = [] }: Assignment = {}, most = Infinity): EndpointRow[] {
  const rows: EndpointRow[] = [];
  for (const { lb_endpoints = [], locality: place, priority = 0, load_balancing_weight: localityWeight } of endpoints) {
    const locality = localityLabel(place);
    for (const each of lb_endpoints.slice(0, most - rows.length)) {
      const { endpoint, endpoint_name, health_status = "UNKNOWN", load_balancing_weight: weight = 1 } = each;
      const address = endpoint_name ?? addressLabel(endpoint?.address);
      rows.push({ address, health: String(health_status), weight, locality, localityWeight, priority });
    }
  }
  return rows;
}

function testLabel({ exact, prefix, suffix, contains, safe_regex }: StringMatcher = { prefix: "" }): string {
  if (safe_regex) return `~${safe_regex.regex}`;
  return `=${exact ?? (prefix === undefined ? (suffix === undefined ? `*${contains}*` : `*${suffix}`) : `${prefix}*`)}`;
}

export function matchLabel({ match = {} }: Route): string {
  const { prefix, path, safe_regex, path_separated_prefix, headers = [], query_parameters = [], ...rest } = match;
  const { case_sensitive: _, ...others } = rest;
  const where = [
    prefix === undefined ? undefined : `${prefix}*`,
    path,
    safe_regex && `~${safe_regex.regex}`,
    path_separated_prefix && `${path_separated_prefix}[/*]`,
  ];
  const headerTests = headers.map((header) => {
    const isNegated = (header.invert_match ?? false) !== (header.present_match === false);
    const { range_match: range } = header;
    const test = range ? ` in ${range.start ?? 0}..${range.end ?? 0}` : testLabel(valueMatcherOf(header));
    return `${isNegated ? "not " : ""}${header.name}${test}`;
  });
  const queryTests = query_parameters.map(({ name, string_match }) => `?${name}${testLabel(string_match)}`);
  return [...where, ...headerTests, ...queryTests, ...Object.keys(others)].filter(Boolean).join(", ");
}

/** What a route does where it names no cluster. */
export function actionLabel({ route, redirect, direct_response: direct }: Route): string | undefined {
  if (redirect) return "redirects";
  if (direct) return `answers ${direct.status}`;
  if (route?.cluster_header) return `the cluster that header ${route.cluster_header} names`;
  return route?.cluster || route?.weighted_clusters ? undefined : "decided by an extension";
}

export function chainLabel({ filter_chain_match: match = {} }: FilterChain): string {
  const ranges = match.prefix_ranges?.map(({ address_prefix, prefix_len = 0 }) => `${address_prefix}/${prefix_len}`);
  return [
    match.destination_port && `port ${match.destination_port}`,
    ranges && `to ${listOf(ranges)}`,
    match.server_names && `SNI ${listOf(match.server_names)}`,
    match.transport_protocol,
    match.application_protocols && `ALPN ${match.application_protocols.join("|")}`,
    (match.source_prefix_ranges ?? match.source_ports ?? match.source_type ?? match.direct_source_prefix_ranges) &&
      "some sources",
  ]
    .filter(Boolean)
    .join(", ");
}

export const extensionLabel = (any: Parameters<typeof contentOf>[0]): string => contentOf(any).type.replace(/.*\./, "");

export function clusterKind({ type = "STATIC", cluster_type }: Messages["envoy.config.cluster.v3.Cluster"]): string {
  return cluster_type?.name ?? String(type);
}

export function sizeLabel(bytes: number): string {
  return bytes < 1000
    ? `${bytes} B`
    : bytes < 1e6
      ? `${(bytes / 1e3).toFixed(1)} kB`
      : `${(bytes / 1e6).toFixed(1)} MB`;
}
