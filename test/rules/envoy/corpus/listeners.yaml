constraint-violated:
  fires:
    port over 65535: { listener: { address: { socket_address: { address: 127.0.0.1, port_value: 70000 } } } }
    no port: { listener: { address: { socket_address: { address: 127.0.0.1 } } } }
    filter without a name: { network: [{ typed_config: !Echo {} }] }
    no stat_prefix: { manager: { stat_prefix: null } }
    no routes: { manager: { route_config: null } }
    rds without a source: { manager: { route_config: null, rds: { route_config_name: r, config_source: {} } } }
    tcp_proxy without a cluster: { network: [!+TcpProxy { stat_prefix: t }] }
    prefix over 128 bits: { matches: [{ prefix_ranges: [{ address_prefix: 10.0.0.0, prefix_len: 129 }] }] }
    source port 0: { matches: [{ source_ports: [0] }] }
    scheme outside its list: { manager: { scheme_header_transformation: { scheme_to_overwrite: ftp } } }
    line break in server_name: { manager: { server_name: "a\nb" } }
    buffer without a size: { http: !+http.buffer.Buffer {} }
    policy without principals:
      { http: !+http.rbac.RBAC { rules: { policies: { p: { permissions: [{ any: true }] } } } } }
    any that is false:
      {
        http:
          !+http.rbac.RBAC {
            rules: { policies: { p: { permissions: [{ any: false }], principals: [{ any: true }] } } },
          },
      }
    inside a TypedStruct:
      {
        http:
          !+xds.type.TypedStruct {
            type_url: type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer,
            value: { max_request_bytes: 0 },
          },
      }
    inside a disabled filter: { http: { name: b, disabled: true, typed_config: !http.buffer.Buffer {} } }
    a health check without a mode: { http: !+health_check.HealthCheck {} }
  passes:
    a plain listener: { listener: {} }
    no name: { listener: { name: null } }
    a TypedStruct:
      {
        http:
          !+xds.type.TypedStruct {
            type_url: type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer,
            value: { maxRequestBytes: 1 },
          },
      }
    typed metadata is not opened: { listener: { metadata: { typed_filter_metadata: { a: !http.buffer.Buffer {} } } } }
value-malformed:
  fires:
    negative timeout: { listener: { listener_filters_timeout: -1s } }
    negative timeout in a filter: { manager: { stream_idle_timeout: -1s } }
    words for a number in a TypedStruct:
      {
        http:
          !+xds.type.TypedStruct {
            type_url: type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer,
            value: { max_request_bytes: many },
          },
      }
  passes:
    zero timeout: { manager: { stream_idle_timeout: 0s } }
field-ignored:
  fires:
    on a listener: { listener: { future_field: x } }
    in a filter: { manager: { future_field: x } }
  passes:
    in metadata: { listener: { metadata: { filter_metadata: { a: { future_field: x } } } } }
name-repeated:
  fires:
    two listeners: { listeners: [{}, {}] }
    two listeners without names: { listeners: [{ name: null }, { name: null }] }
  passes:
    two names: { listeners: [{}, { name: other }] }
address-taken:
  fires:
    one port twice:
      {
        listener: { bind_to_port: false, address: { socket_address: { address: 127.0.0.1, port_value: 18080 } } },
        listeners: [{}, { name: other }],
      }
    two spellings:
      {
        listener: { bind_to_port: false },
        listeners:
          [
            { address: { socket_address: { address: "::1", port_value: 18080 } } },
            { name: other, address: { socket_address: { address: "0::1", port_value: 18080 } } },
          ],
      }
    an additional address:
      {
        listener: { bind_to_port: false },
        listeners:
          [
            { address: { socket_address: { address: 127.0.0.1, port_value: 18080 } } },
            {
              name: other,
              address: { socket_address: { address: 127.0.0.1, port_value: 18081 } },
              additional_addresses: [{ address: { socket_address: { address: 127.0.0.1, port_value: 18080 } } }],
            },
          ],
      }
    one socket file:
      {
        listener: { bind_to_port: false, address: { pipe: { path: "@meshdx-corpus" } } },
        listeners: [{}, { name: other }],
      }
  passes:
    a wildcard beside an address:
      {
        listener: { bind_to_port: false },
        listeners:
          [
            { address: { socket_address: { address: 0.0.0.0, port_value: 18080 } } },
            { name: other, address: { socket_address: { address: 127.0.0.1, port_value: 18080 } } },
          ],
      }
    its own address again:
      {
        listener:
          {
            bind_to_port: false,
            address: { socket_address: { address: 127.0.0.1, port_value: 18080 } },
            additional_addresses: [{ address: { socket_address: { address: 127.0.0.1, port_value: 18080 } } }],
          },
      }
address-invalid:
  fires:
    a listener on a hostname: { listener: { address: { socket_address: { address: localhost, port_value: 0 } } } }
    brackets: { listener: { address: { socket_address: { address: "[::1]", port_value: 0 } } } }
    a named port: { listener: { address: { socket_address: { address: 127.0.0.1, named_port: http } } } }
    a slash in a chain's range: { matches: [{ prefix_ranges: [{ address_prefix: 10.0.0.0/8 }] }] }
    a hostname in a source range:
      { matches: [{ source_prefix_ranges: [{ address_prefix: localhost, prefix_len: 8 }] }] }
    a slash in an RBAC range:
      {
        http:
          !+http.rbac.RBAC {
            rules:
              {
                policies:
                  { p: { permissions: [{ any: true }], principals: [{ remote_ip: { address_prefix: 10.0.0.0/8 } }] } },
              },
          },
      }
    a bad internal range:
      { manager: { internal_address_config: { cidr_ranges: [{ address_prefix: 10.0.0, prefix_len: 8 }] } } }
    a long socket path: { listener: { bind_to_port: false, address: { pipe: { path: !long 120 } } } }
    a mode on an abstract socket: { listener: { bind_to_port: false, address: { pipe: { path: "@a", mode: 420 } } } }
  passes:
    host bits in a range: { matches: [{ prefix_ranges: [{ address_prefix: 10.1.2.3, prefix_len: 8 }] }] }
    a long IPv4 prefix: { matches: [{ prefix_ranges: [{ address_prefix: 10.0.0.0, prefix_len: 33 }] }] }
    a long IPv4 prefix in RBAC:
      {
        http:
          !+http.rbac.RBAC {
            rules:
              {
                policies:
                  {
                    p:
                      {
                        permissions: [{ any: true }],
                        principals: [{ remote_ip: { address_prefix: 10.0.0.0, prefix_len: 33 } }],
                      },
                  },
              },
          },
      }
listener-invalid:
  fires:
    no address: { listener: { address: null } }
    no chains: { listener: { filter_chains: null } }
    chains on UDP: { listener: { address: { socket_address: { protocol: UDP, address: 127.0.0.1, port_value: 0 } } } }
    TCP and UDP addresses:
      {
        listener:
          {
            additional_addresses:
              [{ address: { socket_address: { protocol: UDP, address: 127.0.0.1, port_value: 0 } } }],
          },
      }
    internal with an address: { listener: { internal_listener: {} } }
    internal without its extension: { listener: { address: null, internal_listener: {} } }
    an internal address: { listener: { address: { envoy_internal_address: { server_listener_name: a } } } }
    a partial wildcard: { matches: [{ server_names: ["*web.test"] }] }
    a lone star: { matches: [{ server_names: ["*"] }] }
    a star inside: { matches: [{ server_names: ["a.*.test"] }] }
    an address suffix: { matches: [{ address_suffix: a }] }
    a matcher over unnamed chains: { listener: { filter_chain_matcher: {} } }
    HTTP/3 over TCP: { manager: { codec_type: HTTP3 } }
    QUIC without its socket:
      {
        manager: { codec_type: HTTP3 },
        listener:
          {
            address: { socket_address: { protocol: UDP, address: 127.0.0.1, port_value: 0 } },
            udp_listener_config: { quic_options: {} },
          },
      }
  passes:
    only a default chain: { listener: { filter_chains: null, default_filter_chain: { filters: [!+Echo {}] } } }
    a UDP proxy:
      {
        listener:
          {
            filter_chains: null,
            address: { socket_address: { protocol: UDP, address: 127.0.0.1, port_value: 0 } },
            listener_filters: [!+UdpProxyConfig { stat_prefix: u, cluster: backend }],
          },
      }
    a wildcard: { matches: [{ server_names: ["*.web.test"] }] }
    two stars: { matches: [{ server_names: ["*.*.test"] }] }
    a match on the default chain:
      {
        listener:
          {
            default_filter_chain:
              {
                filter_chain_match: { server_names: ["*a"], prefix_ranges: [{ address_prefix: x }] },
                filters: [!+Echo {}],
              },
          },
      }
    QUIC:
      {
        manager: { codec_type: HTTP3 },
        chain:
          {
            transport_socket:
              !+QuicDownstreamTransport {
                downstream_tls_context:
                  {
                    common_tls_context: { tls_certificates: [{ certificate_chain: !pem cert, private_key: !pem key }] },
                  },
              },
          },
        listener:
          {
            address: { socket_address: { protocol: UDP, address: 127.0.0.1, port_value: 0 } },
            udp_listener_config: { quic_options: {} },
          },
      }
    two UDP filters:
      {
        listener:
          {
            filter_chains: null,
            address: { socket_address: { protocol: UDP, address: 127.0.0.1, port_value: 0 } },
            listener_filters:
              [
                !+UdpProxyConfig { stat_prefix: u, cluster: backend },
                !+UdpProxyConfig { stat_prefix: u, cluster: backend },
              ],
          },
      }
filter-chains-clash:
  fires:
    no match twice: { matches: [{}, {}] }
    one port twice: { matches: [{ destination_port: 80 }, { destination_port: 80 }] }
    a shared name: { matches: [{ server_names: [a.test, b.test] }, { server_names: [b.test] }] }
    a name in another case: { matches: [{ server_names: [a.test] }, { server_names: [A.test] }] }
    a name twice in one chain: { matches: [{ server_names: [a.test, a.test] }] }
    a wildcard and its dot: { matches: [{ server_names: ["*.a.test"] }, { server_names: [.a.test] }] }
    a shared protocol: { matches: [{ application_protocols: [h2, http/1.1] }, { application_protocols: [h2] }] }
    a shared source port: { matches: [{ source_ports: [1, 2] }, { source_ports: [2] }] }
    one range in two spellings:
      {
        matches:
          [
            { prefix_ranges: [{ address_prefix: 10.1.0.0, prefix_len: 8 }] },
            { prefix_ranges: [{ address_prefix: 10.0.0.0, prefix_len: 8 }] },
          ],
      }
    one name twice under a matcher:
      { listener: { filter_chain_matcher: {} }, chain: { name: a }, matches: [{}, { destination_port: 80 }] }
  passes:
    two ports: { matches: [{ destination_port: 80 }, { destination_port: 81 }] }
    nested ranges:
      {
        matches:
          [
            { prefix_ranges: [{ address_prefix: 10.0.0.0, prefix_len: 16 }] },
            { prefix_ranges: [{ address_prefix: 10.0.0.0, prefix_len: 8 }] },
          ],
      }
    every address and no range: { matches: [{ prefix_ranges: [{ address_prefix: 0.0.0.0, prefix_len: 0 }] }, {}] }
    a shared name on two transports:
      { matches: [{ server_names: [a.test], transport_protocol: tls }, { server_names: [a.test] }] }
    two source types: { matches: [{ source_type: EXTERNAL }, {}] }
    one chain name twice: { chain: { name: a }, matches: [{}, { destination_port: 80 }] }
    equal matches under a matcher:
      {
        listener:
          {
            filter_chain_matcher: {},
            filter_chains: [{ name: a, filters: [!+Echo {}] }, { name: b, filters: [!+Echo {}] }],
          },
      }
filter-order:
  fires:
    the router first: { manager: { http_filters: [!+http.router.Router {}, !+Cors {}] } }
    no router: { manager: { http_filters: [!+Cors {}] } }
    two routers: { http: !+http.router.Router {} }
    a disabled router:
      { manager: { http_filters: [{ name: r, disabled: true, typed_config: !http.router.Router {} }] } }
    two proxies: { network: [!+TcpProxy { stat_prefix: t, cluster: backend }, !+Echo {}] }
    no proxy: { network: [!+network.rbac.RBAC { stat_prefix: r }] }
    an upgrade without a router: { manager: { upgrade_configs: [{ upgrade_type: websocket, filters: [!+Cors {}] }] } }
    upstream filters without the codec:
      {
        protocol:
          {
            explicit_http_config: { http_protocol_options: {} },
            http_filters: [!+http.buffer.Buffer { max_request_bytes: 1 }],
          },
      }
    the router's upstream filters without the codec:
      {
        manager:
          {
            http_filters:
              [!+http.router.Router { upstream_http_filters: [!+http.buffer.Buffer { max_request_bytes: 1 }] }],
          },
      }
    an optional filter after the router:
      {
        manager:
          { http_filters: [!+http.router.Router {}, { name: a, is_optional: true, typed_config: !acme.Filter {} }] },
      }
  passes:
    a filter before the router: { http: !+Cors {} }
    RBAC before a proxy:
      { network: [!+network.rbac.RBAC { stat_prefix: r }, !+TcpProxy { stat_prefix: t, cluster: backend }] }
    a direct response: { network: [!+direct_response.Config {}] }
    redis:
      {
        network:
          [
            !+RedisProxy {
              stat_prefix: r,
              settings: { op_timeout: 1s },
              prefix_routes: { catch_all_route: { cluster: backend } },
            },
          ],
      }
    thrift: { network: [!+ThriftProxy { stat_prefix: t, route_config: {} }] }
    upstream filters:
      {
        protocol:
          {
            explicit_http_config: { http_protocol_options: {} },
            http_filters: [!+http.buffer.Buffer { max_request_bytes: 1 }, !+UpstreamCodec {}],
          },
      }
filters-missing:
  fires:
    no HTTP filters: { manager: { http_filters: null } }
    no network filters: { network: [] }
  passes:
    an echo: { network: [!+Echo {}] }
inspector-missing:
  fires:
    server names: { matches: [{ server_names: [a.test] }] }
  passes:
    with the inspector: { matches: [{ server_names: [a.test] }], listener: { listener_filters: [!+TlsInspector {}] } }
    plaintext: { matches: [{ transport_protocol: raw_buffer }] }
extension-invalid:
  fires:
    a router by name alone: { manager: { http_filters: [{ name: envoy.filters.http.router }] } }
    a router with an empty config:
      { manager: { http_filters: [{ name: envoy.filters.http.router, typed_config: {} }] } }
    an inspector by name alone: { listener: { listener_filters: [{ name: envoy.filters.listener.tls_inspector }] } }
    a network filter by name alone: { network: [{ name: envoy.filters.network.echo }] }
    a socket by name alone: { cluster: { transport_socket: { name: envoy.transport_sockets.tls } } }
    a raw socket by name alone: { chain: { transport_socket: { name: envoy.transport_sockets.raw_buffer } } }
    a log by name alone: { manager: { access_log: [{ name: envoy.access_loggers.stdout }] } }
    a tracer by name alone: { manager: { tracing: { provider: { name: envoy.tracers.zipkin } } } }
    a v2 type: { manager: { http_filters: [!+envoy.config.filter.http.router.v2.Router {}] } }
    a v2 type in a TypedStruct:
      { http: !+udpa.type.v1.TypedStruct { type_url: type.googleapis.com/envoy.config.filter.http.lua.v2.Lua } }
    a misspelt type: { manager: { http_filters: [!+envoy.extensions.filters.http.router.v3.Routr {}] } }
    a type without its version: { manager: { http_filters: [!+envoy.extensions.filter.http.router.Router {}] } }
    an HTTP filter among network filters: { network: [!+http.router.Router {}] }
    a network filter among HTTP filters: { http: !+network.rbac.RBAC { stat_prefix: r } }
    a listener filter among network filters: { network: [!+TlsInspector {}, !+Echo {}] }
    a route's config as a filter: { http: !+http.cors.CorsPolicy { max_age: "1" } }
    a filter's config on a route: { perFilter: !http.ext_authz.ExtAuthz {} }
    the router on a route: { perFilter: !http.router.Router {} }
    a client's TLS on a listener: { chain: { transport_socket: !+UpstreamTlsContext {} } }
    a server's TLS on a cluster: { cluster: { transport_socket: !+DownstreamTlsContext {} } }
    a filter as a log: { manager: { access_log: [!+Cors {}] } }
    a downstream filter upstream:
      {
        protocol:
          { explicit_http_config: { http_protocol_options: {} }, http_filters: [!+Cors {}, !+UpstreamCodec {}] },
      }
    protocol options under another key:
      {
        cluster:
          {
            typed_extension_protocol_options:
              { http: !http.HttpProtocolOptions { explicit_http_config: { http2_protocol_options: {} } } },
          },
      }
    the wrong protocol options:
      {
        cluster:
          {
            typed_extension_protocol_options:
              { envoy.extensions.upstreams.http.v3.HttpProtocolOptions: !Http2ProtocolOptions {} },
          },
      }
    an empty route config: { route: { typed_per_filter_config: { envoy.filters.http.cors: {} } } }
    an empty FilterConfig: { perFilter: !route.FilterConfig {} }
    a retry predicate by name alone:
      { action: { retry_policy: { retry_host_predicate: [{ name: envoy.retry_host_predicates.previous_hosts }] } } }
    a stats sink by name alone: { bootstrap: { stats_sinks: [{ name: envoy.stat_sinks.statsd }] } }
  passes:
    any name: { manager: { http_filters: [{ name: anything, typed_config: !http.router.Router {} }] } }
    an optional filter by name: { http: { name: acme, is_optional: true } }
    an optional v2 type: { http: { name: a, is_optional: true, typed_config: !envoy.config.filter.http.lua.v2.Lua {} } }
    an optional type from elsewhere: { http: { name: a, is_optional: true, typed_config: !acme.Filter {} } }
    a route's own config: { perFilter: !ExtAuthzPerRoute { disabled: true } }
    one type for both: { perFilter: !HTTPFault {} }
    a filter turned off on a route: { perFilter: !route.FilterConfig { disabled: true } }
    a wrapped route config: { perFilter: !route.FilterConfig { config: !http.cors.CorsPolicy {} } }
    an optional wrong route config:
      { perFilter: !route.FilterConfig { is_optional: true, config: !http.router.Router {} } }
    protocol options under the short key:
      {
        cluster:
          {
            typed_extension_protocol_options:
              {
                envoy.upstreams.http.http_protocol_options:
                  !http.HttpProtocolOptions { explicit_http_config: { http2_protocol_options: {} } },
              },
          },
      }
    a cluster type by name alone: { cluster: { cluster_type: { name: envoy.cluster.static } } }
    an empty route config as a filter: { http: !+http.cors.CorsPolicy {} }
filter-invalid:
  fires:
    two ways to strip a port: { manager: { strip_any_host_port: true, strip_matching_host_port: true } }
    two ways to find the client:
      { manager: { use_remote_address: true, original_ip_detection_extensions: [!+XffConfig {}] } }
    trusted hops beside an extension:
      { manager: { xff_num_trusted_hops: 1, original_ip_detection_extensions: [!+XffConfig {}] } }
    one upgrade twice: { manager: { upgrade_configs: [{ upgrade_type: websocket }, { upgrade_type: WebSocket }] } }
    a fast token bucket:
      {
        http:
          !+http.local_ratelimit.LocalRateLimit {
            stat_prefix: l,
            token_bucket: { max_tokens: 1, fill_interval: 0.01s },
          },
      }
    a fast network token bucket:
      {
        network:
          [
            !+network.local_ratelimit.LocalRateLimit {
              stat_prefix: l,
              token_bucket: { max_tokens: 1, fill_interval: 0.01s },
            },
            !+Echo {},
          ],
      }
    a route's limit without a bucket: { perFilter: !http.local_ratelimit.LocalRateLimit { stat_prefix: l } }
    an unknown JWT provider:
      { http: !+JwtAuthentication { rules: [{ match: { prefix: / }, requires: { provider_name: idp } }] } }
    an unknown JWT requirement:
      { http: !+JwtAuthentication { rules: [{ match: { prefix: / }, requirement_name: idp }] } }
    two Lua sources: { http: !+http.lua.Lua { inline_code: "x = 1", default_source_code: { inline_string: "x = 1" } } }
    a cached health check that is not passed on:
      { http: !+health_check.HealthCheck { pass_through_mode: false, cache_time: 1s } }
    redis without routes: { network: [!+RedisProxy { stat_prefix: r, settings: { op_timeout: 1s } }] }
    ext_proc without a service: { http: !+ExternalProcessor {} }
    a header rule that does nothing: { http: !+header_to_metadata.Config { request_rules: [{ header: a }] } }
    zipkin without a version:
      { manager: { tracing: { provider: !+ZipkinConfig { collector_cluster: backend, collector_endpoint: /a } } } }
    a header in network RBAC:
      {
        network:
          [
            !+network.rbac.RBAC {
              stat_prefix: r,
              rules:
                {
                  policies:
                    { p: { permissions: [{ header: { name: a, present_match: true } }], principals: [{ any: true }] } },
                },
            },
            !+Echo {},
          ],
      }
    a port range that ends first:
      {
        http:
          !+http.rbac.RBAC {
            rules:
              {
                policies:
                  {
                    p:
                      {
                        permissions: [{ destination_port_range: { start: 90, end: 80 } }],
                        principals: [{ any: true }],
                      },
                  },
              },
          },
      }
  passes:
    a token bucket:
      {
        http:
          !+http.local_ratelimit.LocalRateLimit {
            stat_prefix: l,
            token_bucket: { max_tokens: 1, fill_interval: 0.05s },
          },
      }
    a limit without a bucket: { http: !+http.local_ratelimit.LocalRateLimit { stat_prefix: l } }
    a JWT provider:
      {
        http:
          !+JwtAuthentication {
            providers:
              {
                idp:
                  {
                    issuer: a,
                    remote_jwks: { http_uri: { uri: "http://localhost/keys", cluster: backend, timeout: 1s } },
                  },
              },
            rules: [{ match: { prefix: / }, requires: { provider_name: idp } }],
          },
      }
    ext_authz over gRPC: { http: !+http.ext_authz.ExtAuthz { grpc_service: { envoy_grpc: { cluster_name: backend } } } }
    ext_authz over HTTP:
      {
        http:
          !+http.ext_authz.ExtAuthz {
            http_service: { server_uri: { uri: "http://localhost", cluster: backend, timeout: 1s } },
          },
      }
    ext_proc: { http: !+ExternalProcessor { grpc_service: { envoy_grpc: { cluster_name: backend } } } }
    a rate limit service:
      {
        http:
          !+http.ratelimit.RateLimit {
            domain: d,
            rate_limit_service: { grpc_service: { envoy_grpc: { cluster_name: backend } } },
          },
      }
    a health check:
      {
        http:
          !+health_check.HealthCheck {
            pass_through_mode: false,
            headers: [{ name: ":path", string_match: { exact: /ready } }],
          },
      }
    a fault:
      { http: !+HTTPFault { abort: { http_status: 503, percentage: { numerator: 500 } }, delay: { fixed_delay: 1s } } }
    a compressor: { http: !+http.compressor.Compressor { compressor_library: !+compressor.Gzip {} } }
    RBAC:
      {
        http:
          !+http.rbac.RBAC {
            rules:
              {
                policies:
                  {
                    p:
                      {
                        permissions: [{ url_path: { path: { prefix: /a } } }],
                        principals: [{ remote_ip: { address_prefix: 10.0.0.0, prefix_len: 8 } }],
                      },
                  },
              },
          },
      }
    header mutation:
      {
        http:
          !+http.header_mutation.HeaderMutation {
            mutations: { request_mutations: [{ append: { header: { key: a, value: b } } }, { remove: c }] },
          },
      }
    header to metadata:
      { http: !+header_to_metadata.Config { request_rules: [{ header: a, on_header_present: { key: a } }] } }
    CSRF: { http: !+CsrfPolicy { filter_enabled: { default_value: { numerator: 100 } } } }
    gRPC-Web: { http: !+GrpcWeb {} }
    zipkin:
      {
        manager:
          {
            tracing:
              {
                provider:
                  !+ZipkinConfig {
                    collector_cluster: backend,
                    collector_endpoint: /a,
                    collector_endpoint_version: HTTP_JSON,
                  },
              },
          },
      }
    weighted TCP:
      { network: [!+TcpProxy { stat_prefix: t, weighted_clusters: { clusters: [{ name: backend, weight: 1 }] } }] }
    a descriptor out of step:
      {
        http:
          !+http.local_ratelimit.LocalRateLimit {
            stat_prefix: l,
            token_bucket: { max_tokens: 1, fill_interval: 2s },
            descriptors: [{ entries: [{ key: a, value: b }], token_bucket: { max_tokens: 1, fill_interval: 3s } }],
          },
      }
    ext_authz without a service: { http: !+http.ext_authz.ExtAuthz {} }
format-invalid:
  fires:
    an unknown command in a log: { log: { text_format_source: { inline_string: "%NO_SUCH_THING%\n" } } }
    an open command: { log: { text_format_source: { inline_string: "%START_TIME\n" } } }
    an unknown command in a JSON log: { log: { json_format: { code: "%RESPONSE_COD%" } } }
    an unknown command in a nested JSON log: { log: { json_format: { a: { token: "%RESPONSE_COD%" } } } }
    a command without its argument: { log: { text_format: "%REQ%" } }
    an argument that is not taken: { log: { text_format: "%PROTOCOL(a)%" } }
    a length that is not taken: { log: { text_format: "%PROTOCOL:3%" } }
    three headers: { log: { text_format: "%REQ(a?b?c)%" } }
    a lone percent in a header: { route: { request_headers_to_add: [{ header: { key: a, value: 100% } }] } }
    an escaped URL in a header: { host: { response_headers_to_add: [{ header: { key: a, value: /a%20b } }] } }
    lower case in a header: { table: { request_headers_to_add: [{ header: { key: a, value: "%hostname%" } }] } }
    in a local reply: { manager: { local_reply_config: { body_format: { text_format: "width: 100%" } } } }
    in the older log field: { manager: { access_log: [!+FileAccessLog { path: /dev/null, format: "%NOPE%" }] } }
    in a health check:
      { check: { http_health_check: { path: /, request_headers_to_add: [{ header: { key: a, value: 5% } }] } } }
    in a header mutation:
      {
        http:
          !+http.header_mutation.HeaderMutation {
            mutations: { request_mutations: [{ append: { header: { key: a, value: 5% } } }] },
          },
      }
  passes:
    a usual log:
      {
        log:
          {
            text_format_source:
              {
                inline_string: "[%START_TIME(%s.%3f)%] %REQ(X-A?:PATH):10% %RESPONSE_CODE% %DYNAMIC_METADATA(a:b)% 100%%\n",
              },
          },
      }
    a JSON log: { log: { json_format: { code: "%RESPONSE_CODE%", n: 1, token: "%REQ(authorization):4%" } } }
    a doubled percent:
      { route: { request_headers_to_add: [{ header: { key: a, value: "100%% %DOWNSTREAM_REMOTE_ADDRESS%" } }] } }
    a time in a header: { route: { request_headers_to_add: [{ header: { key: a, value: "t=%START_TIME(%s.%3f)%" } }] } }
    older metadata in a header:
      {
        route:
          {
            request_headers_to_add:
              [{ header: { key: a, value: '%UPSTREAM_METADATA(["a", "b"])% %PER_REQUEST_STATE(a)%' } }],
          },
      }
    CEL: { log: { text_format: "%CEL(size(request.path))% %METADATA(ROUTE:a)%" } }
    a percent in gRPC metadata:
      {
        http:
          !+http.ext_authz.ExtAuthz {
            grpc_service: { envoy_grpc: { cluster_name: backend }, initial_metadata: [{ key: a, value: 5% }] },
          },
      }
