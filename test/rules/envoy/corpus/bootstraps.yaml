unknown-field:
  fires:
    routes at the top: { bootstrap: { route_configs: [] } }
    hosts on a cluster: { bootstrap: { static_resources: { clusters: [{ name: a, hosts: [] }] } } }
    a table's name on the manager:
      {
        bootstrap:
          {
            static_resources:
              {
                listeners:
                  [
                    {
                      address: { socket_address: { address: 127.0.0.1, port_value: 0 } },
                      filter_chains: [{ filters: [!+HttpConnectionManager { stat_prefix: a, route_config_name: a }] }],
                    },
                  ],
              },
          },
      }
    a type on a plain message: { bootstrap: { node: !core.Node { id: a } } }
  passes:
    camel case: { bootstrap: { staticResources: { clusters: [{ name: a, connectTimeout: 1s }] } } }
value-malformed:
  fires:
    milliseconds: { bootstrap: { stats_flush_interval: 250ms } }
    a number for text: { bootstrap: { node: { id: 1 } } }
    an unknown enum name: { bootstrap: { static_resources: { clusters: [{ name: a, lb_policy: ROUNDROBIN }] } } }
    two of a oneof:
      {
        bootstrap:
          { admin: { address: { pipe: { path: "@a" }, socket_address: { address: 127.0.0.1, port_value: 0 } } } },
      }
  passes:
    loose forms:
      {
        bootstrap:
          {
            static_resources:
              {
                clusters:
                  {
                    name: a,
                    type: static,
                    respect_dns_ttl: "True",
                    per_connection_buffer_limit_bytes: "+1",
                    connect_timeout: { seconds: 1 },
                  },
              },
          },
      }
name-shadowed:
  fires:
    two static listeners:
      {
        bootstrap:
          {
            static_resources:
              {
                listeners:
                  [
                    {
                      name: a,
                      address: { socket_address: { address: 127.0.0.1, port_value: 0 } },
                      filter_chains: [{ filters: [!+Echo {}] }],
                    },
                    {
                      name: a,
                      address: { socket_address: { address: 127.0.0.1, port_value: 0 } },
                      filter_chains: [{ filters: [!+Echo {}] }],
                    },
                  ],
              },
          },
      }
name-repeated:
  fires:
    two static secrets:
      {
        bootstrap:
          { static_resources: { secrets: [{ name: a, generic_secret: {} }, { name: a, generic_secret: {} }] } },
      }
address-invalid:
  fires:
    admin on a hostname:
      { bootstrap: { admin: { address: { socket_address: { address: localhost, port_value: 0 } } } } }
bootstrap-invalid:
  depends:
    ADS without a node:
      {
        bootstrap:
          {
            dynamic_resources:
              {
                ads_config: &grpc { api_type: GRPC, grpc_services: [{ envoy_grpc: { cluster_name: xds } }] },
                cds_config: { ads: {} },
              },
            static_resources:
              &xds {
                clusters:
                  [
                    {
                      name: xds,
                      http2_protocol_options: {},
                      load_assignment: { cluster_name: xds, endpoints: [{ lb_endpoints: [!at 127.0.0.1] }] },
                    },
                  ],
              },
          },
      }
    CDS without a node:
      { bootstrap: { dynamic_resources: { cds_config: { api_config_source: *grpc } }, static_resources: *xds } }
    EDS without a node:
      {
        bootstrap:
          {
            static_resources:
              {
                clusters:
                  [
                    { name: xds },
                    { name: a, type: EDS, eds_cluster_config: { eds_config: { api_config_source: *grpc } } },
                  ],
              },
          },
      }
  fires:
    an unknown local cluster: { bootstrap: { cluster_manager: { local_cluster_name: a } } }
    one layer name twice:
      { bootstrap: { layered_runtime: { layers: [{ name: a, static_layer: {} }, { name: a, static_layer: {} }] } } }
    two admin layers:
      { bootstrap: { layered_runtime: { layers: [{ name: a, admin_layer: {} }, { name: b, admin_layer: {} }] } } }
    a secret of no kind: { bootstrap: { static_resources: { secrets: [{ name: a }] } } }
    two ways to flush: { bootstrap: { stats_flush_interval: 1s, stats_flush_on_admin: true } }
    an overload action without its monitor:
      {
        bootstrap:
          {
            overload_manager:
              {
                resource_monitors: [!+FixedHeapConfig { max_heap_size_bytes: 1000000000 }],
                actions:
                  [
                    {
                      name: envoy.overload_actions.stop_accepting_requests,
                      triggers: [{ name: envoy.resource_monitors.fixed_heap, threshold: { value: 0.9 } }],
                    },
                  ],
              },
          },
      }
  passes:
    nothing: { bootstrap: {} }
    ADS:
      {
        bootstrap:
          {
            node: &node { id: a, cluster: a },
            dynamic_resources: { ads_config: *grpc, cds_config: { ads: {} }, lds_config: { ads: {} } },
            static_resources: *xds,
          },
      }
    a runtime:
      {
        bootstrap:
          {
            layered_runtime:
              {
                layers:
                  [{ name: a, static_layer: { re2.max_program_size.error_level: 200 } }, { name: b, admin_layer: {} }],
              },
          },
      }
    a tag with a lookahead: { bootstrap: { stats_config: { stats_tags: [{ tag_name: a, regex: "^a(?=b)(.*)" }] } } }
    an overload action:
      {
        bootstrap:
          {
            overload_manager:
              {
                resource_monitors:
                  [
                    {
                      name: envoy.resource_monitors.fixed_heap,
                      typed_config: !FixedHeapConfig { max_heap_size_bytes: 1000000000 },
                    },
                  ],
                actions:
                  [
                    {
                      name: envoy.overload_actions.stop_accepting_requests,
                      triggers: [{ name: envoy.resource_monitors.fixed_heap, threshold: { value: 0.9 } }],
                    },
                  ],
              },
          },
      }
source-invalid:
  fires:
    a server that is no cluster:
      { bootstrap: { node: *node, dynamic_resources: { cds_config: { api_config_source: *grpc } } } }
    an ADS server that is no cluster:
      { bootstrap: { node: *node, dynamic_resources: { ads_config: *grpc, cds_config: { ads: {} } } } }
    a server found by EDS:
      {
        bootstrap:
          {
            node: *node,
            dynamic_resources: { ads_config: *grpc },
            static_resources: { clusters: [{ name: xds, type: EDS, eds_cluster_config: { eds_config: { ads: {} } } }] },
          },
      }
    no API type:
      {
        bootstrap:
          {
            node: *node,
            dynamic_resources: { ads_config: { grpc_services: [{ envoy_grpc: { cluster_name: xds } }] } },
            static_resources: *xds,
          },
      }
    ADS over REST:
      {
        bootstrap:
          {
            node: *node,
            dynamic_resources: { ads_config: { api_type: REST, cluster_names: [xds], refresh_delay: 1s } },
            static_resources: *xds,
          },
      }
    the v2 transport:
      {
        bootstrap:
          {
            node: *node,
            dynamic_resources:
              {
                ads_config:
                  { api_type: GRPC, transport_api_version: V2, grpc_services: [{ envoy_grpc: { cluster_name: xds } }] },
              },
            static_resources: *xds,
          },
      }
    v2 for ext_authz:
      {
        http:
          !+http.ext_authz.ExtAuthz {
            transport_api_version: V2,
            grpc_service: { envoy_grpc: { cluster_name: backend } },
          },
      }
    RDS with no source: { manager: { route_config: null, rds: { route_config_name: r } } }
    RDS from an unknown cluster:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source:
                  { api_config_source: { api_type: GRPC, grpc_services: [{ envoy_grpc: { cluster_name: absent } }] } },
              },
          },
      }
    gRPC with cluster names:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source: { api_config_source: { api_type: GRPC, cluster_names: [backend] } },
              },
          },
      }
    gRPC with no service:
      {
        manager:
          {
            route_config: null,
            rds: { route_config_name: r, config_source: { api_config_source: { api_type: GRPC } } },
          },
      }
    gRPC with two services:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source:
                  {
                    api_config_source:
                      {
                        api_type: GRPC,
                        grpc_services:
                          [{ envoy_grpc: { cluster_name: backend } }, { envoy_grpc: { cluster_name: backend } }],
                      },
                  },
              },
          },
      }
    REST without a delay:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source: { api_config_source: { api_type: REST, cluster_names: [backend] } },
              },
          },
      }
    REST with a service:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source:
                  {
                    api_config_source:
                      { api_type: REST, refresh_delay: 1s, grpc_services: [{ envoy_grpc: { cluster_name: backend } }] },
                  },
              },
          },
      }
    the same server: { manager: { route_config: null, rds: { route_config_name: r, config_source: { self: {} } } } }
    an aggregated source:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source:
                  {
                    api_config_source:
                      { api_type: AGGREGATED_GRPC, grpc_services: [{ envoy_grpc: { cluster_name: backend } }] },
                  },
              },
          },
      }
    a filter config from nowhere:
      {
        http:
          {
            name: a,
            config_discovery:
              { config_source: {}, type_urls: [type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors] },
          },
      }
    no default to apply:
      {
        http:
          {
            name: a,
            config_discovery:
              {
                config_source: { ads: {} },
                apply_default_config_without_warming: true,
                type_urls: [type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors],
              },
          },
      }
    a default of another type:
      {
        http:
          {
            name: a,
            config_discovery:
              {
                config_source: { ads: {} },
                default_config: !GrpcWeb {},
                type_urls: [type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors],
              },
          },
      }
  passes:
    RDS over gRPC:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source:
                  { api_config_source: { api_type: GRPC, grpc_services: [{ envoy_grpc: { cluster_name: backend } }] } },
              },
          },
      }
    RDS over REST:
      {
        manager:
          {
            route_config: null,
            rds:
              {
                route_config_name: r,
                config_source: { api_config_source: { api_type: REST, refresh_delay: 60s, cluster_names: [backend] } },
              },
          },
      }
    a default filter config:
      {
        http:
          {
            name: a,
            config_discovery:
              {
                config_source: { ads: {} },
                default_config: !Cors {},
                type_urls: [type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors],
              },
          },
      }
    v2 resources:
      {
        manager:
          { route_config: null, rds: { route_config_name: r, config_source: { ads: {}, resource_api_version: V2 } } },
      }
  unvalidated:
    ADS that is not set up: { bootstrap: { node: *node, dynamic_resources: { cds_config: { ads: {} } } } }
grpc-without-http2:
  fires:
    the xDS cluster:
      {
        bootstrap:
          {
            node: *node,
            dynamic_resources: { ads_config: *grpc },
            static_resources:
              {
                clusters:
                  [
                    {
                      name: xds,
                      load_assignment: { cluster_name: xds, endpoints: [{ lb_endpoints: [!at 127.0.0.1] }] },
                    },
                  ],
              },
          },
      }
  passes:
    with HTTP/2: { bootstrap: { node: *node, dynamic_resources: { ads_config: *grpc }, static_resources: *xds } }
dependency-missing:
  fires:
    a route table: { manager: { route_config: null, rds: { route_config_name: absent, config_source: { ads: {} } } } }
    endpoints:
      {
        cluster:
          {
            type: EDS,
            eds_cluster_config: { service_name: absent, eds_config: { ads: {}, initial_fetch_timeout: 0.01s } },
          },
      }
    a secret:
      {
        serverTls:
          {
            common_tls_context:
              {
                tls_certificate_sds_secret_configs:
                  [{ name: absent, sds_config: { ads: {}, initial_fetch_timeout: 0s } }],
              },
          },
      }
    a filter config:
      {
        http:
          {
            name: absent,
            config_discovery:
              {
                config_source: { ads: {} },
                type_urls: [type.googleapis.com/envoy.extensions.filters.http.cors.v3.Cors],
              },
          },
      }
  passes:
    a table that is there: { table: {} }
