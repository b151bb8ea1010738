import { flatMapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { keyed } from "../../evidence/evidence.js";
import type { DestinationRule, MeshConfig, ServiceEntry, VirtualService } from "../../evidence/istio/objects.js";
import { SERVICE_ENTRIES } from "../../evidence/istio/resources.js";
import type { KubeObject, Labels, Service } from "../../evidence/kube-objects.js";
import type { Resource } from "../../evidence/kube-queries.js";
import { ALL_NAMESPACES, list } from "../../evidence/kube-queries.js";
import type { Query } from "../../evidence/query.js";
import { indexedBy, onceFor, remembered, unique } from "../../support/collections.js";
import { oldestFirst } from "../kube/refs.js";
import { selects } from "../kube/selectors.js";
import { fqdnOf, parseAuthority, type ServiceName } from "../kube/services.js";
import type { Install } from "./control-plane.js";
import { DEFAULT_REVISION } from "./proxy.js";

// Reading Istio's objects, and the words that they share: hosts, exportTo and selectors.

/** Where objects are looked at from: a control plane, and the namespaces that matter most, the nearest first. */
export interface Vantage {
  install: Install;
  namespaces: string[];
}

/** Objects of one kind that could bear on a call, oldest first. */
export interface Visible<T> {
  objects: T[];
  /** False for a user who may read only some namespaces. An object elsewhere then cannot be ruled out. */
  isWhole: boolean;
}

export function isDenied(query: Query<unknown>, evidence: Evidence): boolean {
  const answer = evidence.observe(query);
  return !answer.ok && answer.gap === "denied";
}

const byAge = onceFor((objects: readonly KubeObject[]) => oldestFirst(objects));

const readableIn = keyed(
  (resource: Resource<KubeObject>, namespaces: readonly string[], evidence: Evidence) => {
    const queries = namespaces.map((namespace) => list(resource, namespace));
    return oldestFirst(flatMapTogether(queries, (query) => (isDenied(query, evidence) ? [] : evidence.need(query))));
  },
  ({ group, plural }, namespaces) => `${plural}.${group} ${namespaces}`,
);

/** An object can reach a proxy from any namespace, so all are read. Failing that, those of `namespaces` that may be. */
export function visible<T extends KubeObject>(
  resource: Resource<T>,
  namespaces: readonly string[],
  evidence: Evidence,
): Visible<T> {
  const everywhere = list(resource, ALL_NAMESPACES);
  if (!isDenied(everywhere, evidence)) return { objects: byAge(evidence.need(everywhere)) as T[], isWhole: true };
  return { objects: readableIn(resource, unique(namespaces), evidence) as T[], isWhole: false };
}

export const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace;

/** Only a name without a dot is completed, and with the namespace of the object that holds it. So web.shop stays as it is. */
export function fullHost(host: string, holder: KubeObject, { clusterDomain }: Install): string {
  return host === "*" || /[.:]/.test(host) ? host : `${host}.${namespaceOf(holder)}.svc.${clusterDomain}`;
}

export function hostCovers(pattern: string, host: string): boolean {
  return pattern.startsWith("*") ? host.endsWith(pattern.slice(1)) : pattern === host;
}

export const hostsMeet = (a: string, b: string): boolean => hostCovers(a, b) || hostCovers(b, a);

/** Finds the objects that have a host which covers the wanted one, oldest first. Each list is indexed on first use. */
export function byHost<T extends KubeObject>(
  hostsOf: (object: T) => readonly string[],
): <U extends T>(objects: readonly U[], host: string, install: Install) => U[] {
  const filed = indexedBy((object: T) =>
    hostsOf(object).map((host) =>
      host.startsWith("*") ? "*" : /[.:]/.test(host) ? host : `${namespaceOf(object)}/${host}`,
    ),
  );
  const foundIn = onceFor((_: readonly T[]) => new Map<string, T[]>());
  const find = (objects: readonly T[], host: string, install: Install): T[] => {
    const service = serviceNameOf(host, install);
    const keys = [host, "*", ...(service ? [`${service.namespace}/${service.name}`] : [])];
    return oldestFirst(unique(keys.flatMap((key) => filed(objects, key)))).filter((object) =>
      hostsOf(object).some((written) => hostCovers(fullHost(written, object, install), host)),
    );
  };
  return <U extends T>(objects: readonly U[], host: string, install: Install) =>
    remembered(foundIn(objects), `${host} ${install.clusterDomain}`, () => find(objects, host, install)).slice() as U[];
}

const entriesByHost = byHost(({ spec }: ServiceEntry) => spec.hosts ?? []);

export function entriesCovering(host: string, { namespaces, install }: Vantage, evidence: Evidence): ServiceEntry[] {
  return entriesByHost(visible(SERVICE_ENTRIES, namespaces, evidence).objects, host, install);
}

export function serviceHost({ metadata }: Service, { clusterDomain }: Install): string {
  return fqdnOf(metadata, clusterDomain);
}

export const SERVICE_EXPORT = "networking.istio.io/exportTo";

/** Whether proxies in `namespace` may see the object. */
export function isExportedTo(
  object: Service | VirtualService | DestinationRule | ServiceEntry,
  namespace: string,
  mesh: MeshConfig | undefined,
): boolean {
  const kind = object.kind === "VirtualService" || object.kind === "DestinationRule" ? object.kind : "Service";
  const own =
    "exportTo" in object.spec ? object.spec.exportTo : object.metadata.annotations[SERVICE_EXPORT]?.split(",");
  const targets = own?.length ? own : (mesh?.defaultExports[kind] ?? ["*"]);
  return targets.some((target) =>
    ["*", namespace].includes(target.trim() === "." ? namespaceOf(object) : target.trim()),
  );
}

export const selectsPod = (labels: Labels | undefined, pod: KubeObject): boolean =>
  selects({ matchLabels: labels }, pod.metadata.labels);

/** An object with a revision label is read by that revision alone. */
export function isOfRevision({ metadata }: KubeObject, { revision }: Install): boolean {
  return [undefined, revision, DEFAULT_REVISION].includes(metadata.labels["istio.io/rev"]);
}

/** What a cluster's name says: outbound|80|v1|web.shop.svc.cluster.local. */
export interface ClusterName {
  port: number;
  subset?: string;
  host: string;
}

export function parseClusterName(name: string): ClusterName | undefined {
  const [, port, subset, host] = /^outbound\|(\d+)\|([^|]*)\|(.+)$/.exec(name) ?? [];
  return host === undefined ? undefined : { port: Number(port), subset: subset || undefined, host };
}

/** The Service that a full host name stands for, whether or not it exists. */
export function serviceNameOf(host: string, { clusterDomain }: Install): ServiceName | undefined {
  const address = parseAuthority(host, clusterDomain);
  return address?.hostname ? undefined : address;
}

export const writtenHosts = ({ spec }: VirtualService | DestinationRule): string[] =>
  "host" in spec ? [spec.host ?? ""] : ((spec as VirtualService["spec"]).hosts ?? []);

export const coveringIn = byHost(writtenHosts);
