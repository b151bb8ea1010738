import { CONNECTION_MANAGER, type ConfigSource, type FieldPath, type MessageName, TCP_PROXY } from "./messages.js";
import { type Resource, XDS, type XdsType } from "./resources.js";
import { byType, type Visitors, walk } from "./walk.js";

// Here rather than among the models, because a subscription has to follow these while it runs.

export interface Reference {
  type: XdsType;
  name: string;
  /** The field that holds the name. */
  path: FieldPath;
  /** Traffic is sent there, or copied there; a filter calls it; or the referrer cannot start without it. */
  use: "traffic" | "mirror" | "side-call" | "config";
  /** Where it is fetched from. Absent for a cluster, and for a secret of the bootstrap. */
  source?: ConfigSource;
}

/** Whether the resource comes over the stream that brought its referrer. */
export const isOnSameStream = ({ source }: Reference): boolean =>
  source?.ads !== undefined || source?.self !== undefined;

type Add = (
  type: XdsType,
  use: Reference["use"],
  name: string | undefined,
  path: FieldPath,
  source?: ConfigSource,
) => void;

/** Messages with a field that names a cluster. */
const CLUSTER_FIELDS: [MessageName, string, Reference["use"]][] = [
  ["envoy.config.route.v3.RouteAction", "cluster", "traffic"],
  ["envoy.config.route.v3.WeightedCluster.ClusterWeight", "name", "traffic"],
  ["envoy.config.route.v3.RouteAction.RequestMirrorPolicy", "cluster", "mirror"],
  [TCP_PROXY, "cluster", "traffic"],
  [`${TCP_PROXY}.WeightedCluster.ClusterWeight`, "name", "traffic"],
  ["envoy.extensions.filters.udp.udp_proxy.v3.UdpProxyConfig", "cluster", "traffic"],
  ["envoy.extensions.filters.udp.udp_proxy.v3.Route", "cluster", "traffic"],
  ["envoy.extensions.filters.network.redis_proxy.v3.RedisProxy.PrefixRoutes.Route", "cluster", "traffic"],
  [
    "envoy.extensions.filters.network.redis_proxy.v3.RedisProxy.PrefixRoutes.Route.RequestMirrorPolicy",
    "cluster",
    "mirror",
  ],
  ["envoy.extensions.filters.network.thrift_proxy.v3.RouteAction", "cluster", "traffic"],
  ["envoy.extensions.filters.network.thrift_proxy.v3.RouteAction.RequestMirrorPolicy", "cluster", "mirror"],
  ["envoy.extensions.filters.network.thrift_proxy.v3.WeightedCluster.ClusterWeight", "name", "traffic"],
  ["envoy.extensions.filters.network.dubbo_proxy.v3.RouteAction", "cluster", "traffic"],
  ["envoy.extensions.filters.network.generic_proxy.action.v3.RouteAction", "cluster", "traffic"],
  ["envoy.config.core.v3.GrpcService.EnvoyGrpc", "cluster_name", "side-call"],
  ["envoy.config.core.v3.HttpUri", "cluster", "side-call"],
  ["envoy.config.trace.v3.ZipkinConfig", "collector_cluster", "side-call"],
  ["envoy.config.trace.v3.DatadogConfig", "collector_cluster", "side-call"],
  ["envoy.config.trace.v3.LightstepConfig", "collector_cluster", "side-call"],
];

function visitors(add: Add): Visitors {
  const clusters = (use: Reference["use"], names: string[] | undefined, path: FieldPath): void => {
    for (const [index, name] of (names ?? []).entries()) add("cds", use, name, [...path, index]);
  };
  const discovered = (
    filter: { name?: string; config_discovery?: { config_source?: ConfigSource } },
    path: FieldPath,
  ): void => {
    if (filter.config_discovery)
      add("ecds", "config", filter.name, [...path, "name"], filter.config_discovery.config_source);
  };
  const named = CLUSTER_FIELDS.map(([type, field, use]) => [
    type,
    (message: Record<string, string | undefined>, path: FieldPath) => add("cds", use, message[field], [...path, field]),
  ]);
  return {
    ...(Object.fromEntries(named) as Visitors),
    [CONNECTION_MANAGER]: ({ rds, scoped_routes: scoped }, path) => {
      add("rds", "config", rds?.route_config_name, [...path, "rds", "route_config_name"], rds?.config_source);
      const list = ["scoped_routes", "scoped_route_configurations_list", "scoped_route_configurations"];
      for (const [index, scope] of (
        scoped?.scoped_route_configurations_list?.scoped_route_configurations ?? []
      ).entries())
        add(
          "rds",
          "config",
          scope.route_configuration_name,
          [...path, ...list, index, "route_configuration_name"],
          scoped?.rds_config_source,
        );
    },
    "envoy.config.cluster.v3.Cluster": ({ type, name, eds_cluster_config: eds }, path) => {
      const field = eds?.service_name ? ["eds_cluster_config", "service_name"] : ["name"];
      if (type === "EDS") add("eds", "config", eds?.service_name ?? name, [...path, ...field], eds?.eds_config);
    },
    "envoy.extensions.clusters.aggregate.v3.ClusterConfig": (config, path) =>
      clusters("traffic", config.clusters, [...path, "clusters"]),
    "envoy.config.core.v3.ApiConfigSource": (source, path) =>
      clusters("side-call", source.cluster_names, [...path, "cluster_names"]),
    "envoy.extensions.transport_sockets.tls.v3.SdsSecretConfig": ({ name, sds_config }, path) =>
      add("sds", "config", name, [...path, "name"], sds_config),
    "envoy.extensions.filters.network.http_connection_manager.v3.HttpFilter": discovered,
    "envoy.config.listener.v3.Filter": discovered,
    "envoy.config.listener.v3.ListenerFilter": discovered,
    "envoy.config.cluster.v3.Filter": discovered,
    "envoy.extensions.filters.udp.udp_proxy.v3.UdpProxyConfig.SessionFilter": discovered,
  };
}

let found: Reference[] = [];
const visit = byType(
  visitors((type, use, name, path, source) => {
    if (name) found.push({ type, name, path, use, source });
  }),
);

export function referencesIn(type: MessageName, message: object): Reference[] {
  found = [];
  walk(type, message, visit);
  return found;
}

const byBody = new WeakMap<object, Reference[]>();

/** Every resource that this one names. A cluster that only a request's header names is not among them. */
export function referencesOf({ type, body }: Resource): Reference[] {
  // Endpoints name nothing, and are most of a large snapshot.
  const references = type === "eds" ? [] : (byBody.get(body) ?? referencesIn(XDS[type].message, body));
  byBody.set(body, references);
  return references;
}
