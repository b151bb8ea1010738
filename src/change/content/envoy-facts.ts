import {
  type Cluster,
  CONNECTION_MANAGER,
  type ExtensionConfig,
  type FilterChain,
  type Listener,
  type RouteTable,
  TCP_PROXY,
  unpack,
} from "../../evidence/envoy/messages.js";
import type { XdsType } from "../../evidence/envoy/resources.js";
import { addressLabel, chainLabel, endpointRows } from "../../inspect/xds/get-labels.js";
import { groupBy, sum, unique } from "../../support/collections.js";
import { listOf, plural } from "../../support/text.js";
import type { EndpointCounts } from "./envoy-form.js";
import { clusterLabel, filterSentences, hostLabel, routeFacts, targetSentence } from "./envoy-routes.js";
import type { Fact } from "./holder.js";

// Each resource's facts come from that resource alone, so that they hold however little else was read.

const SERVER_TLS = "envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext";
const CLIENT_TLS = "envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext";

function securityOf({ transport_socket, filter_chain_match }: FilterChain): string {
  const tls = unpack(transport_socket?.typed_config, SERVER_TLS);
  if (tls) return tls.require_client_certificate ? "mTLS" : "TLS";
  return filter_chain_match?.transport_protocol === "tls" ? "TLS that it passes through" : "plaintext";
}

function chainSentences({ filters = [] }: FilterChain): string[] {
  return filters.flatMap(({ typed_config }) => {
    const [manager, tcp] = [unpack(typed_config, CONNECTION_MANAGER), unpack(typed_config, TCP_PROXY)];
    if (tcp) return ["It is passed on as TCP.", targetSentence(tcp.cluster, tcp.weighted_clusters?.clusters)];
    if (!manager) return filterSentences(typed_config);
    return [
      `It is read as HTTP${manager.rds ? `, by route table ${manager.rds.route_config_name}` : ""}.`,
      ...(manager.http_filters ?? []).flatMap((filter) =>
        filter.disabled ? [] : filterSentences(filter.typed_config),
      ),
    ];
  });
}

function listenerFacts(listener: Listener): Fact[] {
  const { name, address, filter_chains = [], default_filter_chain: fallback } = listener;
  const isSidecars = name === "virtualInbound";
  const where = addressLabel(address).replace(/^(0\.0\.0\.0|\[::\]):/, "port ") || `listener ${name}`;
  // A sidecar has a chain for each way into a port, and together they make its mTLS mode.
  const entranceOf = (chain: FilterChain): string => {
    const port = chain.filter_chain_match?.destination_port;
    if (isSidecars) return port ? `inbound port ${port}` : "other inbound ports";
    return [where, chainLabel(chain)].filter(Boolean).join(", ");
  };
  const entrances = groupBy([...filter_chains, ...(fallback ? [fallback] : [])], entranceOf);
  return [...entrances].flatMap(([entrance, chains]): Fact[] => {
    const ways = unique(chains.map(securityOf)).sort();
    const sentences = unique(chains.flatMap(chainSentences));
    const isOpen = isSidecars && !sentences.some((each) => /^(It admits|A matcher|An external)/.test(each));
    const open = sentences.some((each) => each.startsWith("It denies"))
      ? "It admits anyone else."
      : "It admits anyone.";
    const tables = chains
      .flatMap(({ filters = [] }) => filters)
      .flatMap(({ typed_config }) => unpack(typed_config, CONNECTION_MANAGER)?.route_config ?? []);
    return [
      [
        `connections to ${entrance}`,
        [`It takes ${ways.length === 1 ? "only " : ""}${listOf(ways)}.`, ...sentences, ...(isOpen ? [open] : [])],
      ],
      ...tables.flatMap((table) =>
        routeFacts(table, (host) => `calls to ${isSidecars ? entrance : `${hostLabel(host)} on ${entrance}`}`),
      ),
    ];
  });
}

function tableFacts(name: string, table: RouteTable): Fact[] {
  return routeFacts(table, (host) => {
    const label = hostLabel(host);
    if (label.endsWith(`:${name}`) || host.name === name) return `calls to ${label}`;
    return `calls to ${label} ${/^\d+$/.test(name) ? "on port" : "in route table"} ${name}`;
  });
}

function tlsSentence({ transport_socket, transport_socket_matches: matches = [] }: Cluster): string {
  const kindOf = (socket: Cluster["transport_socket"]): string => {
    const tls = unpack(socket?.typed_config, CLIENT_TLS);
    const { tls_certificates, tls_certificate_sds_secret_configs } = tls?.common_tls_context ?? {};
    return tls ? ((tls_certificates ?? tls_certificate_sds_secret_configs) ? "mTLS" : "TLS") : "plaintext";
  };
  const kinds = unique(matches.map((match) => kindOf(match.transport_socket)));
  if (kinds.length === 0) return `They are sent in ${kindOf(transport_socket)}.`;
  return `They are sent in ${kinds.join(" or ")}, by what each endpoint takes.`;
}

/** istiod writes "no limit" as the largest number. */
const UNLIMITED = 2 ** 32 - 1;

function clusterFacts(name: string, cluster: Cluster): Fact[] {
  const { lb_policy = "ROUND_ROBIN", outlier_detection, circuit_breakers, load_assignment } = cluster;
  const { max_connections, max_pending_requests, max_requests } = circuit_breakers?.thresholds?.[0] ?? {};
  const limits = Object.entries({
    connection: max_connections,
    "waiting request": max_pending_requests,
    request: max_requests,
  }).flatMap(([noun, most = UNLIMITED]) => (most < UNLIMITED ? [plural(most, noun)] : []));
  const addresses = endpointRows(load_assignment).map(({ address }) => address);
  const sentences = [
    tlsSentence(cluster),
    `They are balanced by ${String(lb_policy).toLowerCase().replaceAll("_", " ")}.`,
    ...(limits.length > 0 ? [`The limit is ${listOf(limits)} at once.`] : []),
    ...(outlier_detection ? ["Failing endpoints are ejected."] : []),
    ...(addresses.length > 0 ? [`The address is ${listOf(addresses, 8)}.`] : []),
  ];
  return [[`calls sent to ${clusterLabel(name)}`, sentences]];
}

export function endpointsSentence(healthy: number, others: readonly string[] = []): string {
  const count = healthy === 0 ? "no healthy endpoint" : plural(healthy, "healthy endpoint");
  return `It has ${listOf([count, ...others], Infinity)}.`;
}

function endpointFacts(name: string, { counts: { healthy = {}, ...rest } }: EndpointCounts): Fact[] {
  const others = Object.entries(rest).map(([health, kinds]) => `${sum(Object.values(kinds))} ${health}`);
  return [[`endpoints of ${clusterLabel(name)}`, [endpointsSentence(sum(Object.values(healthy)), others)]]];
}

/** Takes the resource in its compared form. */
export function envoyFacts(type: XdsType, name: string, form: object): Fact[] {
  if (type === "lds") return listenerFacts(form);
  if (type === "rds") return tableFacts(name, form);
  if (type === "cds") return clusterFacts(name, form);
  if (type === "eds") return endpointFacts(name, form as EndpointCounts);
  const sentences = type === "ecds" ? filterSentences((form as ExtensionConfig).typed_config) : [];
  return sentences.length > 0 ? [[`calls through filter ${name}`, sentences]] : [];
}
