import { expect, test } from "vitest";
import { formatPath } from "../../../src/evidence/envoy/messages.js";
import { normalize } from "../../../src/evidence/envoy/normalize.js";
import { isOnSameStream, referencesOf } from "../../../src/evidence/envoy/references.js";
import { XDS } from "../../../src/evidence/envoy/resources.js";
import { wireOf } from "../../support/envoy-registry.js";

const ads = { ads: {} };
const any = (type, fields) => ({ "@type": `type.googleapis.com/envoy.${type}`, ...fields });
const HCM = "extensions.filters.network.http_connection_manager.v3.HttpConnectionManager";
const chain = (type, fields) => ({ filters: [{ name: "f", typed_config: any(type, fields) }] });
const network = (type, fields) => ["lds", { filter_chains: [chain(`extensions.filters.network.${type}`, fields)] }];
const manager = (fields) => ["lds", { filter_chains: [chain(HCM, fields)] }];
const http = (type, fields) =>
  manager({ http_filters: [{ name: "f", typed_config: any(`extensions.filters.http.${type}`, fields) }] });
const host = (fields) => ["rds", { virtual_hosts: [fields] }];
const action = (route) => host({ routes: [{ route }] });
const rds = { rds: { route_config_name: "x", config_source: ads } };
const secret = { name: "x", sds_config: ads };
const socket = (side, fields) => ({
  name: "tls",
  typed_config: any(`extensions.transport_sockets.tls.v3.${side}TlsContext`, fields),
});
const upstream = (common_tls_context) => socket("Upstream", { common_tls_context });
const withCertificate = upstream({ tls_certificate_sds_secret_configs: [secret] });
const grpc = { envoy_grpc: { cluster_name: "x" } };
const uri = { uri: "http://a", cluster: "x" };
const discovered = { name: "x", config_discovery: { config_source: ads } };
const weighted = { weighted_clusters: { clusters: [{ name: "x", weight: 1 }] } };
const onMatch = (type, fields) => ({ on_no_match: { action: { name: "a", typed_config: any(type, fields) } } });
const udp = (fields) => [
  "lds",
  { listener_filters: [{ typed_config: any("extensions.filters.udp.udp_proxy.v3.UdpProxyConfig", fields) }] },
];
const tracer = (type, fields) =>
  manager({ tracing: { provider: { typed_config: any(`config.trace.v3.${type}`, fields) } } });

/** Each names one resource, "x". */
const EDGES = {
  "rds config": {
    "a chain": manager(rds),
    "the default chain": ["lds", { default_filter_chain: chain(HCM, rds) }],
    "an API listener": ["lds", { api_listener: { api_listener: any(HCM, rds) } }],
    "a scope": manager({
      scoped_routes: {
        rds_config_source: ads,
        scoped_route_configurations_list: { scoped_route_configurations: [{ route_configuration_name: "x" }] },
      },
    }),
    ...Object.fromEntries(
      ["udpa.type.v1", "xds.type.v3"].map((prefix) => {
        const typed_config = {
          "@type": `type.googleapis.com/${prefix}.TypedStruct`,
          type_url: any(HCM)["@type"],
          value: rds,
        };
        return [`${prefix}.TypedStruct`, ["lds", { filter_chains: [{ filters: [{ typed_config }] }] }]];
      }),
    ),
  },
  "cds traffic": {
    "a route": action({ cluster: "x" }),
    "a weighted route": action(weighted),
    "an inline route": manager({ route_config: action({ cluster: "x" })[1] }),
    "a host's matcher": host({ matcher: onMatch("config.route.v3.Route", { route: { cluster: "x" } }) }),
    TCP: network("tcp_proxy.v3.TcpProxy", { cluster: "x" }),
    "weighted TCP": network("tcp_proxy.v3.TcpProxy", weighted),
    UDP: udp({ cluster: "x" }),
    "a UDP matcher": udp({ matcher: onMatch("extensions.filters.udp.udp_proxy.v3.Route", { cluster: "x" }) }),
    Redis: network("redis_proxy.v3.RedisProxy", { prefix_routes: { catch_all_route: { cluster: "x" } } }),
    Thrift: network("thrift_proxy.v3.ThriftProxy", { route_config: { routes: [{ route: { cluster: "x" } }] } }),
    "weighted Thrift": network("thrift_proxy.v3.ThriftProxy", { route_config: { routes: [{ route: weighted }] } }),
    Dubbo: network("dubbo_proxy.v3.DubboProxy", { route_config: [{ routes: [{ route: { cluster: "x" } }] }] }),
    "the generic proxy": network("generic_proxy.v3.GenericProxy", {
      route_config: {
        routes: onMatch("extensions.filters.network.generic_proxy.action.v3.RouteAction", { cluster: "x" }),
      },
    }),
    "an aggregate": [
      "cds",
      { cluster_type: { typed_config: any("extensions.clusters.aggregate.v3.ClusterConfig", { clusters: ["x"] }) } },
    ],
    "a discovered filter": [
      "ecds",
      { typed_config: any("extensions.filters.network.tcp_proxy.v3.TcpProxy", { cluster: "x" }) },
    ],
  },
  "cds mirror": {
    "a route": action({ request_mirror_policies: [{ cluster: "x" }] }),
    "a host": host({ request_mirror_policies: [{ cluster: "x" }] }),
    "a table": ["rds", { request_mirror_policies: [{ cluster: "x" }] }],
  },
  "cds side-call": {
    "gRPC authorization": http("ext_authz.v3.ExtAuthz", { grpc_service: grpc }),
    "HTTP authorization": http("ext_authz.v3.ExtAuthz", { http_service: { server_uri: uri } }),
    ext_proc: http("ext_proc.v3.ExternalProcessor", { grpc_service: grpc }),
    "a rate limit": http("ratelimit.v3.RateLimit", { rate_limit_service: { grpc_service: grpc } }),
    "remote JWKS": http("jwt_authn.v3.JwtAuthentication", { providers: { a: { remote_jwks: { http_uri: uri } } } }),
    "remote Wasm": http("wasm.v3.Wasm", { config: { vm_config: { code: { remote: { http_uri: uri } } } } }),
    "an access log": manager({
      access_log: [
        {
          typed_config: any("extensions.access_loggers.grpc.v3.HttpGrpcAccessLogConfig", {
            common_config: { grpc_service: grpc },
          }),
        },
      ],
    }),
    Zipkin: tracer("ZipkinConfig", { collector_cluster: "x" }),
    Datadog: tracer("DatadogConfig", { collector_cluster: "x" }),
    OpenTelemetry: tracer("OpenTelemetryConfig", { grpc_service: grpc }),
  },
  "eds config": {
    "the cluster's name": ["cds", { name: "x", type: "EDS", eds_cluster_config: { eds_config: ads } }],
    "a service name": [
      "cds",
      { name: "a", type: "EDS", eds_cluster_config: { eds_config: { self: {} }, service_name: "x" } },
    ],
  },
  "sds config": {
    "a certificate": ["cds", { transport_socket: withCertificate }],
    "a socket match": ["cds", { transport_socket_matches: [{ transport_socket: withCertificate }] }],
    "a wrapping socket": [
      "cds",
      {
        transport_socket: {
          typed_config: any("extensions.transport_sockets.proxy_protocol.v3.ProxyProtocolUpstreamTransport", {
            transport_socket: withCertificate,
          }),
        },
      },
    ],
    roots: ["cds", { transport_socket: upstream({ validation_context_sds_secret_config: secret }) }],
    "combined roots": [
      "cds",
      { transport_socket: upstream({ combined_validation_context: { validation_context_sds_secret_config: secret } }) },
    ],
    "ticket keys": [
      "lds",
      {
        filter_chains: [{ transport_socket: socket("Downstream", { session_ticket_keys_sds_secret_config: secret }) }],
      },
    ],
    "an OAuth2 token": http("oauth2.v3.OAuth2", { config: { credentials: { token_secret: secret } } }),
    "an OAuth2 HMAC": http("oauth2.v3.OAuth2", { config: { credentials: { hmac_secret: secret } } }),
    "an injected credential": http("credential_injector.v3.CredentialInjector", {
      credential: {
        typed_config: any("extensions.http.injected_credentials.generic.v3.Generic", { credential: secret }),
      },
    }),
  },
  "ecds config": {
    "an HTTP filter": manager({ http_filters: [discovered] }),
    "a network filter": ["lds", { filter_chains: [{ filters: [discovered] }] }],
    "a listener filter": ["lds", { listener_filters: [discovered] }],
    "an upstream network filter": ["cds", { filters: [discovered] }],
    "an upstream HTTP filter": [
      "cds",
      {
        typed_extension_protocol_options: {
          http: any("extensions.upstreams.http.v3.HttpProtocolOptions", { http_filters: [discovered] }),
        },
      },
    ],
  },
};

function referencesFrom([type, json]) {
  // The library refuses a case that is not real config.
  wireOf(XDS[type].message, json);
  const body = normalize(XDS[type].message, json);
  return { body, references: referencesOf({ type, name: "", body }) };
}

test.each(Object.entries(EDGES).flatMap(([edge, cases]) => Object.entries(cases).map((each) => [edge, ...each])))(
  "%s: %s",
  (edge, _, resource) => {
    const { body, references } = referencesFrom(resource);
    expect(references.map(({ type, use, name }) => `${type} ${use} ${name}`)).toEqual([`${edge} x`]);
    const [{ path, type }] = references;
    expect(
      path.reduce((value, key) => value[key], body),
      formatPath(path),
    ).toBe("x");
    expect(isOnSameStream(references[0])).toBe(type !== "cds");
  },
);

test("what only a request can name, and a cluster without EDS, refer to nothing", () => {
  const cases = [
    action({ cluster_header: "x" }),
    action({ weighted_clusters: { clusters: [{ cluster_header: "x", weight: 1 }] } }),
    ["cds", { name: "x", type: "STRICT_DNS" }],
    ["lds", { filter_chains: [{ filters: [{ name: "envoy.filters.network.tcp_proxy" }] }] }],
  ];
  expect(cases.flatMap((each) => referencesFrom(each).references)).toEqual([]);
});

test("a resource from another server, and a secret of the bootstrap, are not on the same stream", () => {
  const config_source = { api_config_source: { grpc_services: [{ envoy_grpc: { cluster_name: "other" } }] } };
  const references = [
    manager({ rds: { route_config_name: "x", config_source } }),
    ["cds", { transport_socket: upstream({ tls_certificate_sds_secret_configs: [{ name: "x" }] }) }],
  ].flatMap((each) => referencesFrom(each).references);
  expect(references.map((each) => [each.type, each.name, isOnSameStream(each)])).toEqual([
    ["rds", "x", false],
    ["cds", "other", false],
    ["sds", "x", false],
  ]);
});
