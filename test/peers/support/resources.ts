/** Proto3 JSON with "@type", in either field spelling. The README lists three additions. */
export type Resource = Record<string, unknown>;

export const typeUrl = (message: string) => `type.googleapis.com/${message}`;

export const TYPES = {
  lds: typeUrl("envoy.config.listener.v3.Listener"),
  rds: typeUrl("envoy.config.route.v3.RouteConfiguration"),
  cds: typeUrl("envoy.config.cluster.v3.Cluster"),
  eds: typeUrl("envoy.config.endpoint.v3.ClusterLoadAssignment"),
  sds: typeUrl("envoy.extensions.transport_sockets.tls.v3.Secret"),
  ecds: typeUrl("envoy.config.core.v3.TypedExtensionConfig"),
};

export const ADS = { ads: {}, resource_api_version: "V3" };

export const loopback = (port: number) => ({ socket_address: { address: "127.0.0.1", port_value: port } });

export const loadAssignment = (name: string, port: number) => ({
  cluster_name: name,
  endpoints: [{ lb_endpoints: [{ endpoint: { address: loopback(port) } }] }],
});

/** A listener that takes the route table `routes` from ADS. Port 0 lets Envoy choose: see `listenerPort`. */
export function httpListener(name: string, routes: string, port = 0): Resource {
  const router = { "@type": typeUrl("envoy.extensions.filters.http.router.v3.Router") };
  const manager = {
    "@type": typeUrl("envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager"),
    stat_prefix: name,
    rds: { route_config_name: routes, config_source: ADS },
    http_filters: [{ name: "envoy.filters.http.router", typed_config: router }],
  };
  const filters = [{ name: "envoy.filters.network.http_connection_manager", typed_config: manager }];
  return { "@type": TYPES.lds, name, address: loopback(port), filter_chains: [{ filters }] };
}
