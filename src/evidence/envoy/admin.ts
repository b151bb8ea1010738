import { type Peer, peerName, type Query } from "../query.js";
import { type Dump, readDump } from "./dump.js";
import { normalize } from "./normalize.js";

// What an Envoy's admin port is asked. Every path here only reads.

const subjectOf = (peer: Peer): string => ("address" in peer ? peer.address : `${peer.namespace}/${peer.pod}`);

function adminQuery<T>(topic: string, peer: Peer, path: string, keep: Query<T>["keep"]): Query<T> {
  return {
    key: `${topic} ${peerName(peer)}`,
    what: `${topic} ${subjectOf(peer)}`,
    request: { probe: "http", peer, path },
    keep,
    decode: (kept) => kept as T,
  };
}

/** JSON.parse would quote the text that it stumbles on. */
export function parseAdminJson(answer: unknown): Record<string, unknown> {
  try {
    return { ...JSON.parse(String(answer)) };
  } catch {
    throw new Error("it is not JSON");
  }
}

export function configDump(peer: Peer): Query<Dump> {
  const query = adminQuery<Dump>("envoy-config", peer, "/config_dump?include_eds", (answer, redactor) =>
    readDump(parseAdminJson(answer), redactor),
  );
  return { ...query, keepsJson: true };
}

export interface HostState {
  ip: string;
  port?: number;
  priority?: number;
  /** What keeps it from being used, in the admin port's words, such as failed_outlier_check. Empty when healthy. */
  flags: string[];
  /** Counters and gauges since the host was added, such as rq_error and cx_connect_fail. An absent one is zero. */
  stats: Record<string, number>;
}

/** Each cluster's hosts as the load balancer sees them. Only this shows ejections and failed health checks. */
export function hostStates(peer: Peer): Query<Map<string, HostState[]>> {
  const query = adminQuery<unknown>("envoy-hosts", peer, "/clusters?format=json", (answer) => {
    const json = parseAdminJson(answer);
    const { cluster_statuses = [], ...rest } = normalize("envoy.admin.v3.Clusters", json);
    if (Object.keys(rest).length > 0) throw new Error("it is not Envoy's list of clusters");
    return cluster_statuses.map(({ name = "", host_statuses = [] }) => [
      name,
      host_statuses.map(
        ({ address, priority, stats = [], health_status: { eds_health_status: eds, ...flags } = {} }): HostState => ({
          ip: address?.socket_address?.address ?? address?.pipe?.path ?? "",
          port: address?.socket_address?.port_value,
          priority,
          flags: [...Object.keys(flags), ...(eds && eds !== "HEALTHY" ? [`eds_${eds.toLowerCase()}`] : [])],
          stats: Object.fromEntries(stats.flatMap(({ name, value }) => (name && value ? [[name, Number(value)]] : []))),
        }),
      ),
    ]);
  });
  return { ...query, decode: (kept) => new Map(kept as [string, HostState[]][]) };
}

/** Counters, gauges and text values by name. One that was never touched, or that a stats filter hides, is absent. */
export type Stats = Map<string, number | string>;

export function envoyStats(peer: Peer): Query<Stats> {
  const query = adminQuery<unknown>("envoy-stats", peer, "/stats?usedonly", (answer) => {
    const stats = [...String(answer).matchAll(/^(\S.*): (?:(\d+)|"(.*)")$/gm)];
    if (stats.length === 0) throw new Error("it is not Envoy's list of stats");
    return stats.map(([, name, number, text]) => [name, text ?? Number(number)]);
  });
  return { ...query, decode: (kept) => new Map(kept as [string, number | string][]) };
}
