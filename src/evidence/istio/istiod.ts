import { splitHostPort } from "../../support/ip.js";
import { parseAdminJson } from "../envoy/admin.js";
import { type Dump, readDump } from "../envoy/dump.js";
import { redactText } from "../envoy/redact.js";
import { type XdsType, xdsTypeOf } from "../envoy/resources.js";
import type { Write } from "../gate.js";
import type { KubeObject } from "../kube-objects.js";
import { keepObject, type RawObject } from "../kube-redaction.js";
import type { Query } from "../query.js";

// The only place that names istiod's debug paths. Others there push to every proxy, flush a cache or drop a connection,
// so a request is built from this list, and a value can only ever be the value of its one parameter.

export const MONITORING_PORT = 15014;

const READS = {
  "istiod-sync": "/debug/syncz?namespace=",
  "istiod-connections": "/debug/connections",
  "istiod-config": "/debug/config_dump?include_eds&proxyID=",
  "istiod-objects": "/debug/configz",
  "istiod-services": "/debug/registryz",
} as const;

function debugQuery<T>(
  topic: keyof typeof READS,
  { metadata: { namespace, name } }: KubeObject,
  value: string,
  keep: Query<T>["keep"],
): Query<T> {
  const what = `${topic} ${namespace}/${name}`;
  const peer = { namespace, pod: name, port: MONITORING_PORT };
  return {
    key: `${what} ${value}`.trim(),
    what,
    request: { probe: "http", peer, path: READS[topic] + encodeURIComponent(value) },
    keep,
    decode: (kept) => kept as T,
  };
}

const listIn = <T>(answer: unknown): T[] => Object.values(parseAdminJson(answer)) as T[];

export interface TypeSync {
  /** "pending" is sent and not yet answered. istiod forgets a rejection at the next ACK of its type. */
  state: "synced" | "pending" | "rejected" | "not-sent";
  /** Envoy's own words. */
  lastError?: string;
  /** In Unix milliseconds, by istiod's clock. */
  sentAt?: number;
}

/** One connection, which may be a client that poses as the proxy. */
export interface SyncRow {
  /** "POD.NAMESPACE". */
  proxy: string;
  /** Such as sidecar, router or ztunnel. */
  role?: string;
  version?: string;
  types: Partial<Record<XdsType, TypeSync>>;
}

interface Exchange {
  sent?: string;
  acked?: string;
  sentTime?: string;
  lastError?: string;
}

type RawRow = Record<string, string | undefined> & { resources?: Record<string, Exchange> };

/** How releases without `resources` name each type's nonces. */
const NONCE_PREFIXES = { cds: "cluster", lds: "listener", rds: "route", eds: "endpoint" };

function typeSync({ sent, acked, sentTime, lastError }: Exchange): TypeSync {
  return {
    state: lastError ? "rejected" : !sent ? "not-sent" : sent === acked ? "synced" : "pending",
    lastError: lastError && redactText(lastError),
    sentAt: sent && sentTime ? Date.parse(sentTime) : undefined,
  };
}

function syncRow(row: RawRow): SyncRow {
  if (typeof row.proxy !== "string") throw new Error("it is not istiod's list of proxies");
  const exchanges: [string | undefined, Exchange][] = row.resources
    ? Object.entries(row.resources).map(([url, exchange]) => [xdsTypeOf(url), exchange])
    : Object.entries(NONCE_PREFIXES).map(([type, prefix]) => [
        type,
        { sent: row[`${prefix}_sent`], acked: row[`${prefix}_acked`] },
      ]);
  const types = Object.fromEntries(exchanges.flatMap(([type, exchange]) => (type ? [[type, typeSync(exchange)]] : [])));
  return { proxy: row.proxy, role: row.proxy_type, version: row.istio_version, types };
}

/** What one replica last sent on each of its connections, and what came back. An empty `namespace` means all. */
export function syncRows(replica: KubeObject, namespace: string): Query<SyncRow[]> {
  return debugQuery("istiod-sync", replica, namespace, (answer) => listIn<RawRow>(answer).map(syncRow));
}

export interface Connection {
  /** The proxy's id, a hyphen and a counter. */
  id: string;
  ip: string;
  /** In Unix milliseconds, by istiod's clock. */
  since: number;
}

export function connections(replica: KubeObject): Query<Connection[]> {
  return debugQuery("istiod-connections", replica, "", (answer) => {
    const { totalClients, clients = [] } = parseAdminJson(answer);
    if (typeof totalClients !== "number") throw new Error("it is not istiod's list of connections");
    return (clients as { connectionId: string; address: string; connectedAt: string }[]).map(
      ({ connectionId, address, connectedAt }): Connection => ({
        id: connectionId,
        ip: splitHostPort(address).host,
        since: Date.parse(connectedAt),
      }),
    );
  });
}

/** What a replica makes for one of its connections. It is made anew, so it is not what the proxy holds. */
export function generatedConfig(replica: KubeObject, { id }: Connection): Query<Dump> {
  return debugQuery("istiod-config", replica, id, (answer, redactor) => readDump(parseAdminJson(answer), redactor));
}

/** One of Istio's objects, as a replica last heard of it. */
export interface CachedObject {
  kind: string;
  namespace: string;
  name: string;
  generation?: number;
  creationTimestamp: string;
}

/** The answer holds whole objects, of which only the names are kept. */
export function cachedObjects(replica: KubeObject): Query<CachedObject[]> {
  return debugQuery("istiod-objects", replica, "", (answer) =>
    listIn<RawObject>(answer).flatMap((raw): CachedObject[] => {
      const { uid, annotations = {} } = raw.metadata ?? {};
      // istiod also lists what it has made from Ingresses and Gateway API objects, and what it reads from files.
      if (!uid || Object.keys(annotations).some((key) => key.startsWith("internal.istio.io/"))) return [];
      // Gateway API has a kind Gateway too.
      if (raw.apiVersion?.startsWith("gateway.networking.")) return [];
      const { kind, metadata } = keepObject(raw);
      const { namespace, name, generation, creationTimestamp } = metadata;
      return [{ kind, namespace, name, generation, creationTimestamp }];
    }),
  );
}

export function registeredHosts(replica: KubeObject): Query<string[]> {
  return debugQuery("istiod-services", replica, "", (answer) =>
    listIn<{ hostname?: string }>(answer).flatMap(({ hostname }) => hostname ?? []),
  );
}

/** Which write of each object a replica last heard of. Unlike `cachedObjects`, it has the Gateway API's too. */
export function cachedRevisions(replica: KubeObject): Query<Write[]> {
  const query = debugQuery<Write[]>("istiod-objects", replica, "", (answer) =>
    listIn<RawObject>(answer).flatMap((raw): Write[] => {
      const { kind, metadata } = keepObject(raw);
      const { namespace, name, creationTimestamp: created, generation: number = 0 } = metadata;
      const isDerived = Object.keys(raw.metadata?.annotations ?? {}).some((key) =>
        key.startsWith("internal.istio.io/"),
      );
      return isDerived
        ? []
        : [{ group: raw.apiVersion?.split("/")[0] ?? "", kind, namespace, name, revision: { created, number } }];
    }),
  );
  return { ...query, key: `${query.key} revisions` };
}

interface RawService {
  Attributes?: { ServiceRegistry?: string; Name?: string; Namespace?: string };
  creationTime?: string;
  ResourceVersion?: string;
}

export function registeredRevisions(replica: KubeObject): Query<Write[]> {
  const query = debugQuery<Write[]>("istiod-services", replica, "", (answer) =>
    listIn<RawService>(answer).flatMap(({ Attributes = {}, creationTime: created = "", ResourceVersion }): Write[] => {
      const { ServiceRegistry, Name: name = "", Namespace: namespace = "" } = Attributes;
      const revision = { created, number: Number(ResourceVersion ?? 0) };
      return ServiceRegistry === "Kubernetes" ? [{ group: "", kind: "Service", namespace, name, revision }] : [];
    }),
  );
  return { ...query, key: `${query.key} revisions` };
}
