import { ADS, loopback, TYPES } from "../support/resources.js";
import {
  cidr,
  extension,
  HOSTS,
  IDENTITIES,
  matcherTree,
  SOURCES,
  stringMatch,
  treeInputs,
  typed,
} from "./matchers.js";
import { httpFilters, networkRbac } from "./policies.js";
import { routeTable } from "./routes.js";

const NETWORK = "envoy.extensions.filters.network";
const LOGGED = {
  from: "%DOWNSTREAM_DIRECT_REMOTE_ADDRESS%",
  chain: "%FILTER_CHAIN_NAME%",
  route: "%ROUTE_NAME%",
  cluster: "%UPSTREAM_CLUSTER_RAW%",
  endpoint: "%UPSTREAM_HOST%",
  status: "%RESPONSE_CODE%",
  flags: "%RESPONSE_FLAGS%",
  details: "%RESPONSE_CODE_DETAILS%",
  closed: "%CONNECTION_TERMINATION_DETAILS%",
  tlsFailure: "%DOWNSTREAM_TRANSPORT_FAILURE_REASON%",
};
const accessLog = (layer) => [
  extension("envoy.extensions.access_loggers.stream.v3.StderrAccessLog", {
    log_format: { json_format: { layer, ...LOGGED } },
  }),
];

function clustersOf(r, backends) {
  const plain = r.times(10, 10, (at) => {
    const name = `c${at}`;
    const health = () =>
      at < 3 ? undefined : r.pick([undefined, "HEALTHY", "UNHEALTHY", "UNHEALTHY", "DRAINING", "TIMEOUT", "DEGRADED"]);
    const ports = r.chance(0.08) ? [] : r.some(backends, backends.length);
    const levels = r.int(1, 3);
    const endpoints = r.times(levels, levels, (priority) => ({
      priority,
      lb_endpoints: ports
        .filter((_, index) => index % levels === priority)
        .map((port) => ({ endpoint: { address: loopback(port) }, health_status: health() })),
    }));
    const policy = r.maybe(0.2, () => ({ overprovisioning_factor: r.pick([100, 200]) }));
    const assignment = { cluster_name: r.pick([name, `${name}-service`]), endpoints, policy };
    const common_lb_config = {
      healthy_panic_threshold: r.maybe(0.6, () => r.pick([{}, {}, { value: 30 }, { value: 80 }])),
      zone_aware_lb_config: r.maybe(0.15, { fail_traffic_on_panic: true }),
    };
    const cluster = {
      "@type": TYPES.cds,
      name,
      common_lb_config,
      lb_policy: r.pick(["ROUND_ROBIN", "RANDOM", "LEAST_REQUEST", "RING_HASH"]),
    };
    if (r.chance(0.3)) return [{ ...cluster, type: "STATIC", load_assignment: assignment }];
    const eds_cluster_config = {
      eds_config: ADS,
      service_name: assignment.cluster_name === name ? undefined : assignment.cluster_name,
    };
    return [
      { ...cluster, type: "EDS", eds_cluster_config },
      { "@type": TYPES.eds, ...assignment },
    ];
  });
  const aggregates = r.times(2, 2, (at) => {
    const clusters = r.some(["c0", "c4", "c5", "c6", "c7", "c8", "c9", "absent"], 3);
    const typed_config = typed("envoy.extensions.clusters.aggregate.v3.ClusterConfig", { clusters });
    return {
      "@type": TYPES.cds,
      name: `all${at}`,
      lb_policy: "CLUSTER_PROVIDED",
      cluster_type: { name: "envoy.clusters.aggregate", typed_config },
    };
  });
  return [...plain.flat(), ...aggregates];
}

function serverTls(r, { ca, server }) {
  const name = () => ({ san_type: r.pick(["URI", "URI", "DNS"]), matcher: stringMatch(r, IDENTITIES) });
  const validation = () => ({
    trusted_ca: { inline_string: ca },
    match_typed_subject_alt_names: r.maybe(0.2, () => r.times(1, 3, name)),
  });
  const common_tls_context = {
    tls_certificates: [
      { certificate_chain: { inline_string: server.cert }, private_key: { inline_string: server.key } },
    ],
    validation_context: r.maybe(0.8, () => (r.chance(0.9) ? validation() : {})),
    alpn_protocols: r.maybe(0.3, () =>
      r.pick([
        ["h2", "http/1.1"],
        ["http/1.1", "h2"],
      ]),
    ),
  };
  const context = { common_tls_context, require_client_certificate: r.maybe(0.25, true) };
  return extension("envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext", context);
}

function connectionManager(r, site, table) {
  return extension(`${NETWORK}.http_connection_manager.v3.HttpConnectionManager`, {
    stat_prefix: "http",
    ...table,
    http_filters: httpFilters(r, site),
    access_log: accessLog("request"),
    codec_type: r.maybe(0.05, () => r.pick(["HTTP1", "HTTP2"])),
    normalize_path: r.maybe(0.5, true),
    merge_slashes: r.maybe(0.4, true),
    path_with_escaped_slashes_action: r.maybe(0.4, () =>
      r.pick(["KEEP_UNCHANGED", "REJECT_REQUEST", "UNESCAPE_AND_REDIRECT", "UNESCAPE_AND_FORWARD"]),
    ),
    ...r.maybe(0.4, () => r.pick([{ strip_any_host_port: true }, { strip_matching_host_port: true }])),
    strip_trailing_host_dot: r.maybe(0.3, true),
    use_remote_address: r.maybe(0.5, true),
    xff_num_trusted_hops: r.maybe(0.3, () => r.int(1, 2)),
    scheme_header_transformation: r.maybe(0.08, () => ({ scheme_to_overwrite: r.pick(["http", "https"]) })),
    common_http_protocol_options: r.maybe(0.15, () => ({
      headers_with_underscores_action: r.pick(["REJECT_REQUEST", "DROP_HEADER"]),
    })),
  });
}

function chainMatch(r, site) {
  const range = (addresses) => [cidr(r, addresses)];
  return {
    destination_port: r.maybe(0.2, () => r.pick(site.ports)),
    prefix_ranges: r.maybe(0.2, () => range(site.ips)),
    server_names: r.maybe(0.25, () => [r.pick([...HOSTS, "*.shop.test", "*.test", "SHOP.example"])]),
    transport_protocol: r.maybe(0.25, () => r.pick(["tls", "raw_buffer"])),
    application_protocols: r.maybe(0.15, () => [r.pick(["h2", "http/1.1", "h2c"])]),
    direct_source_prefix_ranges: r.maybe(0.12, () => range(SOURCES)),
    source_type: r.maybe(0.15, () => r.pick(["SAME_IP_OR_LOOPBACK", "EXTERNAL"])),
    source_prefix_ranges: r.maybe(0.2, () => range(SOURCES)),
  };
}

/** Two matches that Envoy would take for one have the same key. */
const matchKey = (match) =>
  JSON.stringify(match, (key, value) => {
    if (!key.endsWith("ranges") || !value) return typeof value === "string" ? value.toLowerCase() : value;
    const [{ address_prefix, prefix_len }] = value;
    return prefix_len === 0 ? undefined : address_prefix.split(".").slice(0, prefix_len / 8);
  });

function listenerOf(r, site, clusters, pki) {
  const tables = [];
  const odds = { tls: r.pick([0, 0, 0.5, 1, 1]), tcp: r.pick([0, 0, 0, 0.4]) };
  function chain(name) {
    const table = routeTable(r, `${site.name}-${name}`, site, clusters);
    const isTcp = r.chance(odds.tcp);
    const isInline = isTcp || r.chance(0.3);
    if (!isInline) tables.push({ "@type": TYPES.rds, ...table });
    const routes = isInline ? { route_config: table } : { rds: { route_config_name: table.name, config_source: ADS } };
    const cluster = () => r.pick([...clusters, "absent"]);
    const target = r.chance(0.7)
      ? { cluster: cluster() }
      : { weighted_clusters: { clusters: r.times(2, 2, () => ({ name: cluster(), weight: r.int(1, 5) })) } };
    const proxy = isTcp
      ? extension(`${NETWORK}.tcp_proxy.v3.TcpProxy`, { stat_prefix: "tcp", ...target })
      : connectionManager(r, site, routes);
    const filters = [...(r.chance(0.15) ? [networkRbac(r, site)] : []), proxy];
    return { name, filters, transport_socket: r.maybe(odds.tls, () => serverTls(r, pki)) };
  }
  const isTree = r.chance(0.2);
  const matches = [
    ...new Map(r.times(1, 6, () => chainMatch(r, site)).map((match) => [matchKey(match), match])).values(),
  ];
  const filter_chains = matches.map((match, at) => ({
    ...chain(`chain${at}`),
    filter_chain_match: isTree ? undefined : match,
  }));
  const chainName = () =>
    extension("google.protobuf.StringValue", {
      value: r.chance(0.05) ? "absent" : r.pick(filter_chains).name,
    });
  const inspector = (name, kind) => ({
    ...extension(`envoy.extensions.filters.listener.${name}.v3.${kind}`),
    filter_disabled: r.maybe(0.1, { destination_port_range: { start: site.ports[0], end: site.ports[1] } }),
  });
  const [address, ...others] = site.ips.flatMap((ip) =>
    site.ports.map((port) => ({ socket_address: { address: ip, port_value: port } })),
  );
  const listener = {
    "@type": TYPES.lds,
    name: site.name,
    address,
    additional_addresses: others.map((each) => ({ address: each })),
    access_log: accessLog("connection"),
    listener_filters: [
      r.maybe(0.75, () => inspector("tls_inspector", "TlsInspector")),
      r.maybe(0.4, () => inspector("http_inspector", "HttpInspector")),
    ].filter(Boolean),
    filter_chains,
    filter_chain_matcher: isTree ? matcherTree(r, treeInputs(r, site).chain, chainName) : undefined,
    default_filter_chain: r.maybe(0.85, () => chain("default")),
  };
  return { site: { ...site, tlsOdds: 0.05 + 0.9 * odds.tls }, resources: [listener, ...tables] };
}

/** Listeners have fixed ports, since chains match on them, so each process keeps to its own part of 127.0.0.0/8. */
const OWN = `127.${64 + (process.pid % 128)}`;

export function worldOf(r, listeners, backends, pki) {
  const upstream = clustersOf(r, backends);
  const clusters = upstream.flatMap(({ name }) => name ?? []);
  const built = r.times(listeners, listeners, (at) => {
    const site = {
      name: `l${at}`,
      ips: [`${OWN}.0.1`, `${OWN}.0.2`, `${OWN}.1.1`],
      ports: [21_000 + 2 * at, 21_001 + 2 * at],
    };
    return listenerOf(r, site, clusters, pki);
  });
  return {
    sites: built.map(({ site }) => site),
    resources: [...upstream, ...built.flatMap(({ resources }) => resources)],
  };
}
