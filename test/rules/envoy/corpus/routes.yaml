constraint-violated:
  fires:
    a host without domains: { host: { domains: null } }
    a host without a name: { host: { name: null } }
    a route without a match: { route: { match: null } }
    a route without an action: { route: { route: null } }
    a match without a path: { match: { prefix: null } }
    an empty cluster: { action: { cluster: "" } }
    status 99: { route: { route: null, direct_response: { status: 99 } } }
    a separated prefix that ends in a slash: { match: { prefix: null, path_separated_prefix: /a/ } }
    an empty regex: { match: { prefix: null, safe_regex: { regex: "" } } }
    an empty header prefix: { match: { headers: [{ name: a, string_match: { prefix: "" } }] } }
    a line break in a header: { route: { request_headers_to_add: [{ header: { key: a, value: "a\nb" } }] } }
    no weighted clusters: { action: { cluster: null, weighted_clusters: {} } }
    inside a route's filter config: { perFilter: !BufferPerRoute {} }
    an enum's unknown number: { action: { cluster_not_found_response_code: 9 } }
  passes:
    a plain table: { table: {} }
    an empty prefix: { match: { prefix: "" } }
    no hosts: { table: { virtual_hosts: null } }
    a space in a header's name: { route: { request_headers_to_add: [{ header: { key: a b, value: c } }] } }
regex-invalid:
  fires:
    a lookahead: { match: { prefix: null, safe_regex: { regex: "/(?!admin).*" } } }
    a lookbehind: { match: { prefix: null, safe_regex: { regex: "(?<=a)b" } } }
    a backreference: { match: { headers: [{ name: a, string_match: { safe_regex: { regex: '(a)\1' } } }] } }
    a glob: { match: { query_parameters: [{ name: a, string_match: { safe_regex: { regex: "*" } } }] } }
    on a credential: { match: { headers: [{ name: authorization, string_match: { safe_regex: { regex: "(" } } }] } }
    in a rewrite: { action: { regex_rewrite: { pattern: { regex: "[" }, substitution: a } } }
    a possessive: { match: { prefix: null, safe_regex: { regex: "a++" } } }
    a count over 1000: { match: { prefix: null, safe_regex: { regex: "a{1001}" } } }
    an end anchor of Perl: { match: { prefix: null, safe_regex: { regex: 'a\Z' } } }
    a Unicode escape of Java: { match: { prefix: null, safe_regex: { regex: '\u0041' } } }
    in CORS: { perFilter: !http.cors.CorsPolicy { allow_origin_string_match: [{ safe_regex: { regex: "*" } }] } }
  passes:
    groups and flags: { match: { prefix: null, safe_regex: { regex: '(?i)/(?P<id>\d+)/(?<b>a|b)\z' } } }
    a substitution that names no group: { action: { regex_rewrite: { pattern: { regex: a }, substitution: '\2' } } }
    any byte: { match: { prefix: null, safe_regex: { regex: '\C*' } } }
regex-too-large:
  fires:
    a long count: { match: { prefix: null, safe_regex: { regex: "/[a-z]{200}" } } }
    many dots: { match: { prefix: null, safe_regex: { regex: "/.{60}" } } }
  passes:
    a UUID: { match: { prefix: null, safe_regex: { regex: "/[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}" } } }
domain-repeated:
  fires:
    in two hosts: { table: { virtual_hosts: [{ name: a, domains: [a.test] }, { name: b, domains: [A.test] }] } }
    in one host: { host: { domains: [a.test, a.test] } }
    two stars: { table: { virtual_hosts: [{ name: a, domains: ["*"] }, { name: b, domains: ["*"] }] } }
    two wildcards: { host: { domains: ["*.a.test", "*.a.test"] } }
    inline: { listener: {}, host: { domains: [a.test, a.test] } }
  passes:
    with and without a port: { host: { domains: [a.test, "a.test:80"] } }
    one host name twice: { table: { virtual_hosts: [{ name: a, domains: [a.test] }, { name: a, domains: [b.test] }] } }
    a star in the middle: { host: { domains: ["a.*.test"] } }
weights-invalid:
  fires:
    all zero: { action: { cluster: null, weighted_clusters: { clusters: [{ name: backend, weight: 0 }] } } }
    one absent:
      { action: { cluster: null, weighted_clusters: { clusters: [{ name: backend, weight: 1 }, { name: backend }] } } }
    over 32 bits:
      {
        action:
          {
            cluster: null,
            weighted_clusters: { clusters: [{ name: backend, weight: 4294967295 }, { name: backend, weight: 1 }] },
          },
      }
    no name: { action: { cluster: null, weighted_clusters: { clusters: [{ weight: 1 }] } } }
    a name and a header:
      { action: { cluster: null, weighted_clusters: { clusters: [{ name: backend, cluster_header: a, weight: 1 }] } } }
  passes:
    not a hundred:
      {
        action:
          {
            cluster: null,
            weighted_clusters: { clusters: [{ name: backend, weight: 7 }, { name: backend, weight: 0 }] },
          },
      }
    another total:
      { action: { cluster: null, weighted_clusters: { total_weight: 100, clusters: [{ name: backend, weight: 7 }] } } }
    endpoints over 32 bits:
      {
        locality:
          {
            lb_endpoints:
              [
                {
                  endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 1 } } },
                  load_balancing_weight: 4294967295,
                },
                !at 127.0.0.2,
              ],
          },
      }
    localities over 32 bits:
      {
        assignment:
          {
            endpoints:
              [
                { locality: { zone: a }, load_balancing_weight: 4294967295, lb_endpoints: [!at 127.0.0.1] },
                { locality: { zone: b }, load_balancing_weight: 1, lb_endpoints: [!at 127.0.0.2] },
              ],
          },
      }
cluster-unknown:
  fires:
    an inline route: { listener: {}, action: { cluster: absent } }
    validated over RDS: { table: { validate_clusters: true }, action: { cluster: absent } }
    a weighted leg:
      {
        listener: {},
        action:
          {
            cluster: null,
            weighted_clusters: { clusters: [{ name: absent, weight: 0 }, { name: backend, weight: 1 }] },
          },
      }
    a mirror: { listener: {}, action: { request_mirror_policies: [{ cluster: absent }] } }
    a host's mirror: { listener: {}, host: { request_mirror_policies: [{ cluster: absent }] } }
    zipkin:
      {
        manager:
          {
            tracing:
              {
                provider:
                  !+ZipkinConfig {
                    collector_cluster: absent,
                    collector_endpoint: /a,
                    collector_endpoint_version: HTTP_JSON,
                  },
              },
          },
      }
    datadog: { manager: { tracing: { provider: !+DatadogConfig { collector_cluster: absent, service_name: a } } } }
    thrift:
      {
        network:
          [
            !+ThriftProxy {
              stat_prefix: t,
              route_config: { routes: [{ match: { method_name: "" }, route: { cluster: absent } }] },
            },
          ],
      }
  passes:
    inline and not validated: { listener: {}, table: { validate_clusters: false }, action: { cluster: absent } }
    from a header: { listener: {}, action: { cluster: null, cluster_header: a } }
cluster-missing:
  fires:
    over RDS: { action: { cluster: absent } }
    a TCP proxy: { network: [!+TcpProxy { stat_prefix: t, cluster: absent }] }
    a mirror: { action: { request_mirror_policies: [{ cluster: absent }] } }
    ext_authz: { http: !+http.ext_authz.ExtAuthz { grpc_service: { envoy_grpc: { cluster_name: absent } } } }
    a rate limit service:
      {
        http:
          !+http.ratelimit.RateLimit {
            domain: d,
            rate_limit_service: { grpc_service: { envoy_grpc: { cluster_name: absent } } },
          },
      }
    remote keys:
      {
        http:
          !+JwtAuthentication {
            providers:
              { idp: { remote_jwks: { http_uri: { uri: "http://localhost/keys", cluster: absent, timeout: 1s } } } },
          },
      }
    OpenTelemetry:
      {
        manager:
          {
            tracing:
              { provider: !+trace.OpenTelemetryConfig { grpc_service: { envoy_grpc: { cluster_name: absent } } } },
          },
      }
    an aggregate:
      {
        cluster:
          {
            load_assignment: null,
            lb_policy: CLUSTER_PROVIDED,
            cluster_type: !+aggregate.ClusterConfig { clusters: [backend, absent] },
          },
      }
    a gRPC log:
      {
        manager:
          {
            access_log:
              [
                !+HttpGrpcAccessLogConfig {
                  common_config: { log_name: a, grpc_service: { envoy_grpc: { cluster_name: absent } } },
                },
              ],
          },
      }
  passes:
    a leg without weight:
      {
        action:
          {
            cluster: null,
            weighted_clusters: { clusters: [{ name: absent, weight: 0 }, { name: backend, weight: 1 }] },
          },
      }
header-immutable:
  fires:
    adding host: { route: { request_headers_to_add: [{ header: { key: Host, value: a } }] } }
    adding a path: { host: { request_headers_to_add: [{ header: { key: ":path", value: / } }] } }
    adding a status: { table: { response_headers_to_add: [{ header: { key: ":status", value: "200" } }] } }
    adding host to a response: { route: { response_headers_to_add: [{ header: { key: host, value: a } }] } }
    removing host: { route: { request_headers_to_remove: [host] } }
    removing a status: { route: { response_headers_to_remove: [":status"] } }
    on a leg:
      {
        action:
          {
            cluster: null,
            weighted_clusters: { clusters: [{ name: backend, weight: 1, request_headers_to_remove: [":authority"] }] },
          },
      }
    in a health check:
      { check: { http_health_check: { path: /, request_headers_to_add: [{ header: { key: host, value: a } }] } } }
    in a local reply:
      {
        manager:
          {
            local_reply_config:
              {
                mappers:
                  [
                    {
                      filter: { not_health_check_filter: {} },
                      headers_to_add: [{ header: { key: ":status", value: "1" } }],
                    },
                  ],
              },
          },
      }
    in a header mutation:
      {
        http:
          !+http.header_mutation.HeaderMutation {
            mutations: { request_mutations: [{ append: { header: { key: host, value: a } } }] },
          },
      }
  passes:
    a forwarded host:
      {
        route:
          {
            request_headers_to_add: [{ header: { key: x-forwarded-host, value: a } }],
            request_headers_to_remove: [cookie],
          },
      }
    a rewrite: { action: { host_rewrite_literal: a } }
route-invalid:
  fires:
    two rewrites: { action: { prefix_rewrite: /a, regex_rewrite: { pattern: { regex: a }, substitution: b } } }
    a back-off that shrinks: { action: { retry_policy: { retry_back_off: { base_interval: 2s, max_interval: 1s } } } }
    a host's back-off that shrinks:
      { host: { retry_policy: { retry_back_off: { base_interval: 2s, max_interval: 1s } } } }
    one upgrade twice: { action: { upgrade_configs: [{ upgrade_type: websocket }, { upgrade_type: WEBSOCKET }] } }
    connect_config on a websocket: { action: { upgrade_configs: [{ upgrade_type: websocket, connect_config: {} }] } }
    a mirror to nowhere: { action: { request_mirror_policies: [{}] } }
    a mirror to two places: { action: { request_mirror_policies: [{ cluster: backend, cluster_header: a }] } }
    an unknown plugin: { action: { cluster: null, cluster_specifier_plugin: absent } }
    routes and a matcher: { host: { matcher: {} } }
    a virtual cluster without headers: { host: { virtual_clusters: [{ name: a }] } }
    append beside its successor:
      {
        route:
          { request_headers_to_add: [{ header: { key: a, value: b }, append: true, append_action: ADD_IF_ABSENT }] },
      }
    a template without a slash:
      { match: { prefix: null, path_match_policy: !+UriTemplateMatchConfig { path_template: "a/{b}" } } }
    a template with an open brace:
      { match: { prefix: null, path_match_policy: !+UriTemplateMatchConfig { path_template: "/a/{b" } } }
    a template with two tails:
      { match: { prefix: null, path_match_policy: !+UriTemplateMatchConfig { path_template: "/**/a/*" } } }
    a template rewrite without a template:
      { action: { path_rewrite_policy: !+UriTemplateRewriteConfig { path_template_rewrite: "/{a}" } } }
    a template rewrite with another variable:
      {
        match: { prefix: null, path_match_policy: !+UriTemplateMatchConfig { path_template: "/{a}" } },
        action: { path_rewrite_policy: !+UriTemplateRewriteConfig { path_template_rewrite: "/{b}" } },
      }
    a template with a prefix rewrite:
      {
        match: { prefix: null, path_match_policy: !+UriTemplateMatchConfig { path_template: "/{a}" } },
        action: { prefix_rewrite: / },
      }
    a retired rate limit action:
      {
        action:
          {
            rate_limits:
              [
                {
                  actions: [{ dynamic_metadata: { descriptor_key: a, metadata_key: { key: a, path: [{ key: a }] } } }],
                },
              ],
          },
      }
  passes:
    retries:
      {
        action:
          {
            timeout: 1s,
            retry_policy:
              {
                retry_on: "5xx,nonsense",
                num_retries: 3,
                per_try_timeout: 5s,
                retry_back_off: { base_interval: 1s, max_interval: 1s },
              },
          },
      }
    a redirect: { route: { route: null, redirect: { https_redirect: true, prefix_rewrite: /a, response_code: FOUND } } }
    CONNECT:
      {
        match: { prefix: null, connect_matcher: {} },
        action: { upgrade_configs: [{ upgrade_type: CONNECT, connect_config: {} }] },
      }
    a template:
      {
        match: { prefix: null, path_match_policy: !+UriTemplateMatchConfig { path_template: "/a/{b}/*/{c=**}" } },
        action: { path_rewrite_policy: !+UriTemplateRewriteConfig { path_template_rewrite: "/{c}/{b}" } },
      }
    hashing and limits:
      {
        action:
          {
            hash_policy: [{ header: { header_name: a } }, { cookie: { name: a } }],
            rate_limits: [{ actions: [{ remote_address: {} }] }],
          },
      }
    a range that ends first: { match: { headers: [{ name: a, range_match: { start: 5, end: 1 } }] } }
content-unusable:
  fires:
    a large body: { route: { route: null, direct_response: { status: 200, body: { inline_string: !long 4097 } } } }
    a body over the table's limit:
      {
        table: { max_direct_response_body_size_bytes: 4 },
        route: { route: null, direct_response: { status: 200, body: { inline_string: hello } } },
      }
    keys that are no JSON: { http: !+JwtAuthentication { providers: { idp: { local_jwks: { inline_string: keys } } } } }
    no keys: { http: !+JwtAuthentication { providers: { idp: { local_jwks: { inline_string: '{"keys": []}' } } } } }
    Lua without an end:
      {
        http:
          !+http.lua.Lua {
            default_source_code: { inline_string: "function envoy_on_request(h)\n  if h then h:logInfo('a')\nend" },
          },
      }
    Lua that is prose: { http: !+http.lua.Lua { inline_code: this is not lua } }
    Lua with an operator of C:
      { perFilter: !LuaPerRoute { source_code: { inline_string: "function f(a) if a != 1 then end end" } } }
  passes:
    a body at the limit:
      { route: { route: null, direct_response: { status: 200, body: { inline_string: !long 4096 } } } }
    a raised limit:
      {
        table: { max_direct_response_body_size_bytes: 9000 },
        route: { route: null, direct_response: { status: 200, body: { inline_string: !long 5000 } } },
      }
    keys:
      {
        http:
          !+JwtAuthentication {
            providers:
              { idp: { local_jwks: { inline_string: '{"keys": [{"kty": "oct", "alg": "HS256", "k": "YWJj"}]}' } } },
          },
      }
    Lua:
      http: !+http.lua.Lua
        default_source_code:
          inline_string: |
            --[==[ end ]] ]==]
            local t, n = {1, [2] = "a\"", b = {}; f = function(...) return ... end,}, 0x1F + 1e-3 + 2ULL
            function t.b:m(a, ...) return -a ^ 2 .. [[end]], not #t end
            function envoy_on_request(h) -- if
              for k, v in pairs(t) do if k ~= 1 then goto on elseif v then break else n = n % 2 end ::on:: end
              for i = 1, 2 do repeat local function g() end until true end
              while false do end; (h):headers():add("a", 'b'); t.f{}; t.f"a"
              t[1], t.b.c = nil, .5
              return;
            end
route-unreachable:
  fires:
    after a catch-all:
      {
        host:
          {
            routes:
              [
                { match: { prefix: / }, route: { cluster: backend } },
                { match: { prefix: /api }, route: { cluster: backend } },
              ],
          },
      }
    after a shorter prefix:
      {
        host:
          {
            routes:
              [
                { match: { prefix: /api }, route: { cluster: backend } },
                { match: { path: /api/a, headers: [{ name: a }] }, route: { cluster: backend } },
              ],
          },
      }
    the same match twice:
      {
        host:
          {
            routes:
              [
                { match: { safe_regex: { regex: /a. }, headers: [{ name: a }] }, route: { cluster: backend } },
                { match: { safe_regex: { regex: /a. }, headers: [{ name: a }] }, route: { cluster: backend } },
              ],
          },
      }
    after a regex for all:
      {
        host:
          {
            routes:
              [
                { match: { safe_regex: { regex: .* } }, route: { cluster: backend } },
                { match: { path: /a }, route: { cluster: backend } },
              ],
          },
      }
    a path without a slash: { match: { prefix: api } }
    a query in a path: { match: { prefix: null, path: /a?b=c } }
  passes:
    the longer first:
      {
        host:
          {
            routes:
              [
                { match: { prefix: /api }, route: { cluster: backend } },
                { match: { prefix: / }, route: { cluster: backend } },
              ],
          },
      }
    after a header:
      {
        host:
          {
            routes:
              [
                { match: { prefix: /, headers: [{ name: a }] }, route: { cluster: backend } },
                { match: { prefix: / }, route: { cluster: backend } },
              ],
          },
      }
    after a fraction:
      {
        host:
          {
            routes:
              [
                {
                  match: { prefix: /, runtime_fraction: { default_value: { numerator: 5 } } },
                  route: { cluster: backend },
                },
                { match: { prefix: / }, route: { cluster: backend } },
              ],
          },
      }
    a prefix after its path:
      {
        host:
          {
            routes:
              [
                { match: { path: /a }, route: { cluster: backend } },
                { match: { prefix: /a }, route: { cluster: backend } },
              ],
          },
      }
    any case after one case:
      {
        host:
          {
            routes:
              [
                { match: { prefix: /a }, route: { cluster: backend } },
                { match: { prefix: /a, case_sensitive: false }, route: { cluster: backend } },
              ],
          },
      }
    a longer word after a separated prefix:
      {
        host:
          {
            routes:
              [
                { match: { path_separated_prefix: /a }, route: { cluster: backend } },
                { match: { prefix: /a }, route: { cluster: backend } },
              ],
          },
      }
    CONNECT after a catch-all:
      {
        host:
          {
            routes:
              [
                { match: { prefix: / }, route: { cluster: backend } },
                { match: { connect_matcher: {} }, route: { cluster: backend } },
              ],
          },
      }
