constraint-violated:
  fires:
    a cluster without a name: { cluster: { name: null } }
    no time to connect: { cluster: { connect_timeout: 0s } }
    a fast DNS refresh: { cluster: { dns_refresh_rate: 0.001s } }
    endpoints without a name: { cluster: {}, assignment: { cluster_name: null } }
    a weight of 0: { locality: { load_balancing_weight: 0 } }
    priority 129: { locality: { priority: 129 } }
    over 100 percent: { cluster: { outlier_detection: { max_ejection_percent: 101 } } }
    a threshold over 100: { cluster: { common_lb_config: { healthy_panic_threshold: { value: 100.5 } } } }
    a check without a timeout: { check: { timeout: null, tcp_health_check: {} } }
    a check of no kind: { check: {} }
    a check by CONNECT: { check: { http_health_check: { path: /, method: CONNECT } } }
    a small window:
      { protocol: { explicit_http_config: { http2_protocol_options: { initial_stream_window_size: 1 } } } }
    no protocol: { protocol: {} }
    a long server name: { clientTls: { sni: !long 256 } }
    a short pin: { clientTls: { common_tls_context: { validation_context: { verify_certificate_spki: [abc] } } } }
    an empty metadata key: { cluster: { metadata: { filter_metadata: { "": {} } } } }
  passes:
    a plain cluster: { cluster: {} }
    plain endpoints: { assignment: {} }
    limits:
      {
        cluster:
          {
            connect_timeout: 0.000000001s,
            outlier_detection: { max_ejection_percent: 100 },
            circuit_breakers: { thresholds: [{ max_connections: 0 }] },
          },
      }
name-repeated:
  fires:
    two clusters: { clusters: [{}, { connect_timeout: 1s }] }
name-shadowed:
  fires:
    a static cluster's name: { cluster: { name: backend } }
  passes:
    another case: { cluster: { name: Backend } }
address-invalid:
  fires:
    a hostname in a static cluster: { cluster: {}, locality: { lb_endpoints: [!at localhost] } }
    a hostname over EDS: { locality: { lb_endpoints: [!at localhost] } }
    a port in the address: { locality: { lb_endpoints: [!at "127.0.0.1:1"] } }
    a leading zero: { locality: { lb_endpoints: [!at 127.0.0.01] } }
    an endpoint without an address: { locality: { lb_endpoints: [{ endpoint: {} }] } }
    an empty endpoint: { cluster: {}, locality: { lb_endpoints: [{}] } }
    a source that is a hostname:
      { cluster: { upstream_bind_config: { source_address: { address: localhost, port_value: 0 } } } }
    a resolver in a DNS cluster:
      {
        cluster: { type: STRICT_DNS },
        locality:
          {
            lb_endpoints:
              [
                {
                  endpoint:
                    { address: { socket_address: { address: localhost, port_value: 1, resolver_name: envoy.ip } } },
                },
              ],
          },
      }
  passes:
    a hostname in a DNS cluster: { cluster: { type: STRICT_DNS }, locality: { lb_endpoints: [!at localhost] } }
    a hostname in a DNS extension:
      { cluster: { cluster_type: !+DnsCluster {} }, locality: { lb_endpoints: [!at localhost] } }
    IPv6: { locality: { lb_endpoints: [!at "::1", !at "::ffff:127.0.0.1"] } }
    one endpoint twice: { locality: { lb_endpoints: [!at 127.0.0.1, !at 127.0.0.1] } }
    a socket file: { locality: { lb_endpoints: [{ endpoint: { address: { pipe: { path: "@meshdx-corpus" } } } }] } }
  depends:
    an unknown resolver:
      {
        locality:
          {
            lb_endpoints:
              [
                {
                  endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 1, resolver_name: dns } } },
                },
              ],
          },
      }
cluster-invalid:
  fires:
    EDS without its config: { cluster: { type: EDS } }
    EDS without a source: { cluster: { type: EDS, eds_cluster_config: { service_name: a } } }
    an EDS config on a static cluster: { cluster: { eds_cluster_config: { eds_config: { ads: {} } } } }
    logical DNS with two endpoints:
      { cluster: { type: LOGICAL_DNS }, locality: { lb_endpoints: [!at localhost, !at 127.0.0.1] } }
    logical DNS with none: { cluster: { type: LOGICAL_DNS, load_assignment: null } }
    one address of two names:
      {
        cluster: { cluster_type: !+DnsCluster { all_addresses_in_single_endpoint: true } },
        locality: { lb_endpoints: [!at localhost, !at 127.0.0.1] },
      }
    original destination with endpoints: { cluster: { type: ORIGINAL_DST, lb_policy: CLUSTER_PROVIDED } }
    a DNS back-off that shrinks:
      { cluster: { type: STRICT_DNS, dns_failure_refresh_rate: { base_interval: 2s, max_interval: 1s } } }
    both protocols: { cluster: { http_protocol_options: {}, http2_protocol_options: {} } }
    ALPN without TLS: { protocol: { auto_config: {} } }
    HTTP/3 without QUIC: { protocol: { explicit_http_config: { http3_protocol_options: {} } } }
    two limits on requests:
      { cluster: { max_requests_per_connection: 1, common_http_protocol_options: { max_requests_per_connection: 1 } } }
    two drop categories: { assignment: { policy: { drop_overloads: [{ category: a }, { category: b }] } } }
    a forward proxy without SAN checks:
      {
        cluster:
          {
            load_assignment: null,
            lb_policy: CLUSTER_PROVIDED,
            upstream_http_protocol_options: {},
            cluster_type: !+dynamic_forward_proxy.ClusterConfig { dns_cache_config: { name: a } },
          },
      }
  passes:
    logical DNS: { cluster: { type: LOGICAL_DNS }, locality: { lb_endpoints: [!at localhost] } }
    original destination: { cluster: { type: ORIGINAL_DST, lb_policy: CLUSTER_PROVIDED, load_assignment: null } }
    an aggregate:
      {
        cluster:
          {
            load_assignment: null,
            lb_policy: CLUSTER_PROVIDED,
            cluster_type: !+aggregate.ClusterConfig { clusters: [backend] },
          },
      }
    a forward proxy:
      {
        cluster:
          {
            load_assignment: null,
            lb_policy: CLUSTER_PROVIDED,
            cluster_type: !+dynamic_forward_proxy.ClusterConfig { dns_cache_config: { name: a } },
          },
      }
    the downstream protocol:
      {
        cluster: { http_protocol_options: {}, http2_protocol_options: {}, protocol_selection: USE_DOWNSTREAM_PROTOCOL },
      }
    ALPN: { protocol: { auto_config: {} }, clientTls: {} }
    a gap in priorities: { locality: { priority: 2 } }
    one locality twice:
      { assignment: { endpoints: [{ lb_endpoints: [!at 127.0.0.1] }, { lb_endpoints: [!at 127.0.0.2] }] } }
    logical DNS at priority 1: { cluster: { type: LOGICAL_DNS }, locality: { priority: 1 } }
cluster-empty:
  fires:
    no endpoints: { cluster: { load_assignment: null } }
    none over EDS: { assignment: { endpoints: null } }
    all unhealthy:
      {
        locality:
          {
            lb_endpoints:
              [
                {
                  health_status: UNHEALTHY,
                  endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 1 } } },
                },
              ],
          },
      }
  passes:
    one degraded:
      {
        locality:
          {
            lb_endpoints:
              [
                {
                  health_status: DEGRADED,
                  endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 1 } } },
                },
              ],
          },
      }
    Istio's black hole: { cluster: { name: BlackHoleCluster, load_assignment: null } }
tls-invalid:
  fires:
    a server without a certificate: { serverTls: {} }
    a certificate without a key:
      { serverTls: { common_tls_context: { tls_certificates: [{ certificate_chain: !pem cert }] } } }
    a key without a certificate:
      { clientTls: { common_tls_context: { tls_certificates: [{ private_key: !pem key }] } } }
    an empty certificate: { serverTls: { common_tls_context: { tls_certificates: [{}] } } }
    two client certificates:
      {
        clientTls:
          {
            common_tls_context:
              {
                tls_certificates:
                  [
                    { certificate_chain: !pem cert, private_key: !pem key },
                    { certificate_chain: !pem cert, private_key: !pem key },
                  ],
              },
          },
      }
    inline and SDS:
      {
        serverTls:
          {
            common_tls_context:
              {
                tls_certificates: [{ certificate_chain: !pem cert, private_key: !pem key }],
                tls_certificate_sds_secret_configs: [{ name: a, sds_config: { ads: {} } }],
              },
          },
      }
    names without a root:
      {
        clientTls:
          {
            common_tls_context:
              { validation_context: { match_typed_subject_alt_names: [{ san_type: DNS, matcher: { exact: a } }] } },
          },
      }
    expiry without a root:
      { clientTls: { common_tls_context: { validation_context: { allow_expired_certificate: true } } } }
    an unknown static secret:
      { serverTls: { common_tls_context: { tls_certificate_sds_secret_configs: [{ name: absent }] } } }
    an unknown static root:
      { clientTls: { common_tls_context: { validation_context_sds_secret_config: { name: absent } } } }
    an unknown cipher: { clientTls: { common_tls_context: { tls_params: { cipher_suites: [NO-SUCH-CIPHER] } } } }
    a cipher that BoringSSL lacks:
      { clientTls: { common_tls_context: { tls_params: { cipher_suites: [DHE-RSA-AES128-GCM-SHA256] } } } }
    an unknown curve: { clientTls: { common_tls_context: { tls_params: { ecdh_curves: [P-999] } } } }
    a pin that is not hex:
      { clientTls: { common_tls_context: { validation_context: { verify_certificate_hash: [!long 64] } } } }
    a pin that is not 32 bytes:
      { clientTls: { common_tls_context: { validation_context: { verify_certificate_spki: [!long 44] } } } }
    a staple that is required and absent:
      {
        serverTls:
          {
            ocsp_staple_policy: MUST_STAPLE,
            common_tls_context: { tls_certificates: [{ certificate_chain: !pem cert, private_key: !pem key }] },
          },
      }
    a secret without a key: { secret: { tls_certificate: { certificate_chain: !pem cert } } }
    only a TLS 1.3 cipher:
      { clientTls: { common_tls_context: { tls_params: { cipher_suites: [TLS_AES_128_GCM_SHA256] } } } }
  passes:
    a server:
      {
        serverTls:
          {
            require_client_certificate: true,
            common_tls_context:
              { alpn_protocols: [h2], tls_certificates: [{ certificate_chain: !pem cert, private_key: !pem key }] },
          },
      }
    a client:
      {
        clientTls:
          {
            sni: a.test,
            common_tls_context:
              {
                validation_context:
                  { trusted_ca: !pem cert, match_typed_subject_alt_names: [{ san_type: DNS, matcher: { exact: a } }] },
              },
          },
      }
    versions that cross:
      {
        clientTls:
          {
            common_tls_context:
              { tls_params: { tls_minimum_protocol_version: TLSv1_3, tls_maximum_protocol_version: TLSv1_2 } },
          },
      }
    ciphers:
      {
        clientTls:
          {
            common_tls_context:
              {
                tls_params:
                  {
                    ecdh_curves: [X25519, P-256],
                    cipher_suites:
                      [
                        "[ECDHE-ECDSA-AES128-GCM-SHA256|ECDHE-ECDSA-CHACHA20-POLY1305]",
                        TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
                      ],
                  },
              },
          },
      }
    names with a root from SDS:
      {
        serverTls:
          {
            common_tls_context:
              {
                tls_certificate_sds_secret_configs: [{ name: a, sds_config: { ads: {} } }],
                combined_validation_context:
                  {
                    default_validation_context:
                      { match_typed_subject_alt_names: [{ san_type: URI, matcher: { exact: a } }] },
                    validation_context_sds_secret_config: { name: b, sds_config: { ads: {} } },
                  },
              },
          },
      }
    a secret: { secret: { tls_certificate: { certificate_chain: !pem cert, private_key: !pem key } } }
    a TLS 1.3 cipher:
      {
        clientTls:
          {
            common_tls_context:
              { tls_params: { cipher_suites: [ECDHE-RSA-AES128-GCM-SHA256, TLS_AES_128_GCM_SHA256] } },
          },
      }
content-unusable:
  fires:
    a certificate that is no PEM:
      {
        serverTls:
          {
            common_tls_context:
              { tls_certificates: [{ certificate_chain: { inline_string: cert }, private_key: !pem key }] },
          },
      }
    a key that is no PEM:
      {
        serverTls:
          {
            common_tls_context:
              { tls_certificates: [{ certificate_chain: !pem cert, private_key: { inline_string: key } }] },
          },
      }
    another certificate's key:
      {
        serverTls:
          { common_tls_context: { tls_certificates: [{ certificate_chain: !pem cert, private_key: !pem other-key }] } },
      }
    a root that is no PEM:
      { clientTls: { common_tls_context: { validation_context: { trusted_ca: { inline_bytes: cm9vdA== } } } } }
    a secret with another key:
      { secret: { tls_certificate: { certificate_chain: !pem cert, private_key: !pem other-key } } }
    a short ticket key:
      {
        serverTls:
          {
            session_ticket_keys: { keys: [{ inline_string: a }] },
            common_tls_context: { tls_certificates: [{ certificate_chain: !pem cert, private_key: !pem key }] },
          },
      }
balancer-invalid:
  fires:
    original destination with round robin: { cluster: { type: ORIGINAL_DST, load_assignment: null } }
    a static cluster that provides no balancer: { cluster: { lb_policy: CLUSTER_PROVIDED } }
    an aggregate with round robin:
      { cluster: { load_assignment: null, cluster_type: !+aggregate.ClusterConfig { clusters: [backend] } } }
    subsets of original destinations:
      {
        cluster:
          {
            type: ORIGINAL_DST,
            load_assignment: null,
            lb_policy: CLUSTER_PROVIDED,
            lb_subset_config: { subset_selectors: [{ keys: [a] }] },
          },
      }
    no policy config: { cluster: { lb_policy: LOAD_BALANCING_POLICY_CONFIG } }
    no policies: { cluster: { load_balancing_policy: {} } }
    a policy beside subsets:
      {
        cluster:
          { load_balancing_policy: { policies: [{ typed_extension_config: !+RoundRobin {} }] }, lb_subset_config: {} },
      }
    a ring that shrinks:
      { cluster: { lb_policy: RING_HASH, ring_hash_lb_config: { minimum_ring_size: 2048, maximum_ring_size: 1024 } } }
    a ring under the default: { cluster: { lb_policy: RING_HASH, ring_hash_lb_config: { maximum_ring_size: 100 } } }
    a table that is not prime: { cluster: { lb_policy: MAGLEV, maglev_lb_config: { table_size: 100 } } }
    a policy's table that is not prime:
      { cluster: { load_balancing_policy: { policies: [{ typed_extension_config: !+Maglev { table_size: 100 } }] } } }
    a subset fallback without keys:
      { cluster: { lb_subset_config: { subset_selectors: [{ keys: [a], fallback_policy: KEYS_SUBSET }] } } }
  passes:
    a ring: { cluster: { lb_policy: RING_HASH, ring_hash_lb_config: { minimum_ring_size: 8, maximum_ring_size: 8 } } }
    a prime table: { cluster: { lb_policy: MAGLEV, maglev_lb_config: { table_size: 101 } } }
    config for another policy: { cluster: { maglev_lb_config: { table_size: 100 } } }
    a policy: { cluster: { load_balancing_policy: { policies: [{ typed_extension_config: !+LeastRequest {} }] } } }
    subsets:
      {
        cluster:
          {
            lb_subset_config:
              { subset_selectors: [{ keys: [a, b], fallback_policy: KEYS_SUBSET, fallback_keys_subset: [a] }] },
          },
      }
health-check-invalid:
  fires:
    a gRPC check without HTTP/2: { check: { grpc_health_check: {} } }
    a payload that is not hex: { check: { tcp_health_check: { send: { text: ping } } } }
    a status range that is empty:
      { check: { http_health_check: { path: /, expected_statuses: [{ start: 200, end: 200 }] } } }
    a status range past 600:
      { check: { http_health_check: { path: /, expected_statuses: [{ start: 200, end: 601 }] } } }
    two checks:
      {
        cluster:
          {
            health_checks:
              [
                { timeout: 1s, interval: 9s, unhealthy_threshold: 1, healthy_threshold: 1, tcp_health_check: {} },
                { timeout: 1s, interval: 9s, unhealthy_threshold: 1, healthy_threshold: 1, tcp_health_check: {} },
              ],
          },
      }
  passes:
    a gRPC check:
      { check: { grpc_health_check: {} }, protocol: { explicit_http_config: { http2_protocol_options: {} } } }
    an HTTP check: { check: { http_health_check: { path: /, expected_statuses: [{ start: 200, end: 600 }] } } }
    a TCP check: { check: { tcp_health_check: { send: { text: 0aFF } } } }
