import type { HostState } from "../../../evidence/envoy/admin.js";
import { type Assignment, type Cluster, contentOf, unpack } from "../../../evidence/envoy/messages.js";
import { groupBy } from "../../../support/collections.js";
import { canonicalIp, isIP } from "../../../support/ip.js";
import type { Config } from "../config.js";
import { unknownStep } from "./logic.js";
import { balance, type Level, loadedPools } from "./priorities.js";
import type { Endpoint, Leg } from "./types.js";

export interface Upstream {
  config: Config;
  /** The load balancer's own view of a cluster's hosts, where it can be had. */
  hostsOf?(cluster: string): readonly HostState[] | undefined;
}

const USABLE = [undefined, "UNKNOWN", "HEALTHY", "DEGRADED"];
const DEFAULT_PANIC_PERCENT = 50;
const DEFAULT_FACTOR = 140;
const DNS_CLUSTER = /clusters\.dns\.v3\./;
/** They choose among the usable endpoints, and find one if there is one. */
const PLAIN_BALANCERS = /\.(RoundRobin|LeastRequest|Random|RingHash|Maglev|WrrLocality|ClientSideWeightedRoundRobin)$/;

export const assignmentNameOf = ({ eds_cluster_config, name = "" }: Cluster): string =>
  eds_cluster_config?.service_name ?? name;

const failuresIn = (flags: readonly string[]): string[] =>
  flags.filter((flag) => /^failed_(?!active_degraded)|^pending_active/.test(flag));

export function endpointsIn({ endpoints = [] }: Assignment, hosts: readonly HostState[] = []): Endpoint[] {
  const flagsAt = new Map(hosts.map(({ ip, port, flags }) => [`${ip} ${port}`, flags]));
  return endpoints.flatMap(({ lb_endpoints = [], priority = 0 }) =>
    lb_endpoints.map(({ endpoint, health_status, metadata }): Endpoint => {
      const { socket_address: socket, pipe, envoy_internal_address: internal } = endpoint?.address ?? {};
      const host = canonicalIp(socket?.address ?? pipe?.path ?? internal?.server_listener_name ?? "");
      const flags = flagsAt.get(`${host} ${socket?.port_value}`) ?? [];
      const failures = failuresIn(flags);
      // An Envoy's dump shows an ejected or draining host as UNHEALTHY, so the flag is the better reason.
      const status = flags.includes("eds_draining") ? "DRAINING" : health_status;
      const excluded = failures.length > 0 || USABLE.includes(status) ? failures : [String(status)];
      const isDegraded = status === "DEGRADED" || flags.includes("failed_active_degraded_check") || undefined;
      return {
        host,
        port: socket?.port_value,
        priority,
        metadata: metadata?.filter_metadata ?? {},
        excluded,
        isDegraded,
      };
    }),
  );
}

/** A name stands for the addresses that it has resolved to. */
function resolved(listed: Endpoint[], hosts: readonly HostState[] | undefined): Endpoint[] {
  if (!hosts || listed.every(({ host }) => isIP(host))) return listed;
  if (hosts.length === 0) return listed.map((each) => ({ ...each, excluded: [UNRESOLVED] }));
  return hosts.map(({ ip, port, flags, priority = 0 }) => {
    const { metadata = {} } = listed.find((each) => each.port === port) ?? {};
    return { host: ip, port, priority, metadata, excluded: failuresIn(flags) };
  });
}

export const UNRESOLVED = "its name does not resolve";

function assignmentOf(cluster: Cluster, config: Config): Assignment {
  if (cluster.type !== "EDS") return cluster.load_assignment ?? {};
  const assignment = config.find("eds", assignmentNameOf(cluster));
  if (assignment || config.isComplete("eds")) return assignment?.body ?? {};
  throw unknownStep(
    `endpoints ${cluster.name}`,
    `the endpoints of cluster ${cluster.name} are not in this config`,
    "Take the dump with /config_dump?include_eds.",
  );
}

function unmodelledFeature(cluster: Cluster, { policy, endpoints = [] }: Assignment): string | undefined {
  const { cluster_type: custom, lb_subset_config, load_balancing_policy } = cluster;
  const balancer = load_balancing_policy?.policies?.[0]?.typed_extension_config;
  if (custom && !DNS_CLUSTER.test(custom.typed_config?.["@type"] ?? "")) return `is of the custom type ${custom.name}`;
  if (lb_subset_config?.subset_selectors) return "balances over subsets of its endpoints";
  if (balancer && !PLAIN_BALANCERS.test(contentOf(balancer.typed_config).type))
    return `is balanced by ${balancer.name}`;
  if (policy?.drop_overloads?.some((drop) => drop.drop_percentage?.numerator)) return "drops a share of its calls";
  if (endpoints.some((each) => each.leds_cluster_locality_config)) return "gets its endpoints over LEDS";
  return undefined;
}

function levelsOf(cluster: Cluster, { config, hostsOf }: Upstream): Level[] {
  const assignment = assignmentOf(cluster, config);
  const feature = unmodelledFeature(cluster, assignment);
  if (feature) throw unknownStep(`cluster ${cluster.name}`, `cluster ${cluster.name} ${feature}`);
  const hosts = hostsOf?.(cluster.name ?? "");
  const isDns = cluster.cluster_type !== undefined || cluster.type?.endsWith("_DNS");
  const endpoints = resolved(endpointsIn(assignment, hosts), isDns ? hosts : undefined);
  const factor = assignment.policy?.overprovisioning_factor ?? DEFAULT_FACTOR;
  return [...groupBy(endpoints, ({ priority }) => String(priority)).values()]
    .sort(([a], [b]) => a.priority - b.priority)
    .map((each) => ({ endpoints: each, factor }));
}

type Balanced = Required<Pick<Leg, "endpoints" | "used" | "inPanic">>;

function balanced(cluster: Cluster, levels: readonly Level[]): Balanced {
  const { healthy_panic_threshold: threshold, zone_aware_lb_config: zones } = cluster.common_lb_config ?? {};
  const endpoints = levels.flatMap((level) => level.endpoints);
  const { used, inPanic } = balance(levels, threshold ? Math.round(threshold.value ?? 0) : DEFAULT_PANIC_PERCENT);
  // Hashing balancers know no zones, and ignore the setting.
  const isHashed = cluster.lb_policy === "RING_HASH" || cluster.lb_policy === "MAGLEV";
  const failsInPanic = zones?.fail_traffic_on_panic && !isHashed && inPanic.length > 0;
  const hashes = isHashed || /\.(RingHash|Maglev)"/.test(JSON.stringify(cluster.load_balancing_policy ?? {}));
  if (hashes && used.some((each) => each.isDegraded && !inPanic.includes(each)))
    throw unknownStep(
      `cluster ${cluster.name}`,
      `cluster ${cluster.name} needs its degraded endpoints, which a hashing balancer never picks`,
    );
  if (failsInPanic && inPanic.length < used.length)
    throw unknownStep(
      `cluster ${cluster.name}`,
      `cluster ${cluster.name} fails the calls of some priorities, which are in panic`,
    );
  const reachable = failsInPanic ? [] : used.filter(({ excluded }) => !excluded.includes(UNRESOLVED));
  return { endpoints, used: reachable, inPanic: inPanic.length > 0 && (failsInPanic || reachable.length > 0) };
}

/** Its members' priorities are lined up to choose a member, whose own balancer then chooses the endpoint. */
function aggregated(names: readonly string[], upstream: Upstream): Balanced {
  const members = names.flatMap((name) => {
    const cluster = upstream.config.find("cds", name)?.body;
    if (cluster ? cluster.type === "ORIGINAL_DST" : !upstream.config.isComplete("cds"))
      throw unknownStep(`cluster ${name}`, `the endpoints of cluster ${name}, a member of an aggregate, are not known`);
    const levels = cluster ? levelsOf(cluster, upstream) : [];
    return cluster && levels.length > 0 ? [{ levels, ...balanced(cluster, levels) }] : [];
  });
  const { pools } = loadedPools(members.flatMap(({ levels }) => levels));
  const loaded = members.filter(({ levels }) => pools.some(({ level }) => levels.includes(level)));
  const chosen = loaded.length > 0 ? loaded : members.slice(0, 1);
  if (new Set(chosen.map(({ used }) => used.length > 0)).size > 1)
    throw unknownStep(
      "cluster aggregate",
      "an aggregate cluster gives some calls to a member that is in panic and fails them",
    );
  return {
    endpoints: members.flatMap(({ endpoints }) => endpoints),
    used: chosen.flatMap(({ used }) => used),
    inPanic: chosen.some(({ inPanic }) => inPanic),
  };
}

/** The clusters that hold this one's endpoints. */
export function membersOf({ cluster_type }: Cluster): string[] | undefined {
  return unpack(cluster_type?.typed_config, "envoy.extensions.clusters.aggregate.v3.ClusterConfig")?.clusters;
}

/** Undefined for a cluster that forwards to the address that was dialled. */
export function balancingOf(cluster: Cluster, upstream: Upstream): Balanced | undefined {
  if (cluster.type === "ORIGINAL_DST") return undefined;
  const members = membersOf(cluster);
  return members ? aggregated(members, upstream) : balanced(cluster, levelsOf(cluster, upstream));
}
