import type { HostState } from "../../../evidence/envoy/admin.js";
import type { Assignment, Cluster } from "../../../evidence/envoy/messages.js";
import { Unmodelled } from "../../../support/errors.js";
import { canonicalIp } from "../../../support/ip.js";
import type { Config } from "../config.js";
import { unknownStep } from "./logic.js";
import type { Ending, Endpoint, Leg, Place } from "./types.js";

export interface Upstream {
  config: Config;
  /** The load balancer's own view of a cluster's hosts, where it can be had. */
  hostsOf?(cluster: string): readonly HostState[] | undefined;
}

const USABLE = [undefined, "UNKNOWN", "HEALTHY", "DEGRADED"];
const DEFAULT_PANIC_PERCENT = 50;
const DNS_CLUSTER = /clusters\.dns\.v3\./;

export const assignmentNameOf = ({ eds_cluster_config, name = "" }: Cluster): string =>
  eds_cluster_config?.service_name ?? name;

export function endpointsIn({ endpoints = [] }: Assignment, hosts: readonly HostState[] = []): Endpoint[] {
  const flagsAt = new Map(hosts.map(({ ip, port, flags }) => [`${ip} ${port}`, flags]));
  return endpoints.flatMap(({ lb_endpoints = [], priority = 0 }) =>
    lb_endpoints.map(({ endpoint, health_status, metadata }): Endpoint => {
      const { socket_address: socket, pipe, envoy_internal_address: internal } = endpoint?.address ?? {};
      const host = canonicalIp(socket?.address ?? pipe?.path ?? internal?.server_listener_name ?? "");
      const failures = (flagsAt.get(`${host} ${socket?.port_value}`) ?? []).filter((flag) =>
        /^failed_(?!active_degraded)|^pending_active/.test(flag),
      );
      // An Envoy's dump shows an ejected host as UNHEALTHY, so the flag is the better reason.
      const excluded = failures.length > 0 || USABLE.includes(health_status) ? failures : [String(health_status)];
      return { host, port: socket?.port_value, priority, metadata: metadata?.filter_metadata ?? {}, excluded };
    }),
  );
}

/** Undefined for a cluster that forwards to the address that was dialled. */
function endpointsOf(cluster: Cluster, { config, hostsOf }: Upstream): Endpoint[] | undefined {
  const { type, cluster_type, name = "" } = cluster;
  if (type === "ORIGINAL_DST") return undefined;
  if (cluster_type && !DNS_CLUSTER.test(cluster_type.typed_config?.["@type"] ?? ""))
    throw unknownStep(`cluster ${name}`, `cluster ${name} is of the custom type ${cluster_type.name}`);
  if (cluster.lb_subset_config)
    throw unknownStep(`cluster ${name}`, `cluster ${name} balances over subsets of its endpoints`);
  const hosts = hostsOf?.(name);
  if (type !== "EDS") {
    const isDns = cluster_type !== undefined || type?.endsWith("_DNS");
    const listed = endpointsIn(cluster.load_assignment ?? {}, hosts);
    return isDns && hosts?.length === 0
      ? listed.map((each) => ({ ...each, excluded: ["its name does not resolve"] }))
      : listed;
  }
  const assignment = config.find("eds", assignmentNameOf(cluster));
  if (!assignment && !config.isComplete("eds"))
    throw unknownStep(
      `endpoints ${name}`,
      `the endpoints of cluster ${name} are not in this config`,
      "Take the dump with /config_dump?include_eds.",
    );
  return endpointsIn(assignment?.body ?? {}, hosts);
}

function panics({ common_lb_config: common }: Cluster, endpoints: readonly Endpoint[]): boolean {
  const threshold = common?.healthy_panic_threshold
    ? (common.healthy_panic_threshold.value ?? 0)
    : DEFAULT_PANIC_PERCENT;
  const healthy = endpoints.filter(({ excluded }) => excluded.length === 0).length;
  return endpoints.length > 0 && (100 * healthy) / endpoints.length < threshold;
}

/** `statuses` are those of a missing and of an empty cluster. A TCP proxy has none: it closes the connection. */
export function legTo(
  named: Place<string>,
  share: number,
  statuses: { missing?: number; empty?: number },
  upstream: Upstream,
): Leg {
  const name = named.value;
  const leg = { name, share, place: named };
  const resource = upstream.config.find("cds", name);
  if (!resource) {
    if (!upstream.config.isComplete("cds"))
      return {
        ...leg,
        unknown: unknownStep(`cluster ${name}`, `cluster ${name} is not in this config, and may come from elsewhere`),
      };
    return {
      ...leg,
      ending: {
        why: "no-cluster",
        status: statuses.missing,
        flag: "NC",
        detail: `there is no cluster ${name}`,
        place: named,
      },
    };
  }
  const cluster = { value: resource.body, resource, path: [] };
  try {
    const endpoints = endpointsOf(resource.body, upstream);
    const inPanic = endpoints !== undefined && panics(resource.body, endpoints);
    const failsInPanic = resource.body.common_lb_config?.zone_aware_lb_config?.fail_traffic_on_panic;
    const hasHost = !endpoints || (inPanic ? !failsInPanic : endpoints.some(({ excluded }) => excluded.length === 0));
    const detail = `cluster ${name} has no ${endpoints?.length ? "healthy " : ""}endpoint`;
    const ending: Ending | undefined = hasHost
      ? undefined
      : { why: "no-endpoints", status: statuses.empty, flag: "UH", detail, place: cluster };
    return { ...leg, cluster, endpoints, inPanic, ending };
  } catch (thrown) {
    if (!(thrown instanceof Unmodelled)) throw thrown;
    return { ...leg, cluster, unknown: thrown };
  }
}

/** The endpoints that take this leg's calls. */
export function usableEndpoints({ endpoints = [], inPanic, ending }: Leg): Endpoint[] {
  return ending ? [] : endpoints.filter(({ excluded }) => inPanic || excluded.length === 0);
}
