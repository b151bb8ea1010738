import { glanceAt } from "../diagnosis/sweep/examine.js";
import { attempt, MissingEvidence, mapTogether, together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import { API_GATEWAYS, REFERENCE_GRANTS } from "../evidence/gateway-api.js";
import * as istio from "../evidence/istio/resources.js";
import type { KubeObject } from "../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, NAMESPACES, type Resource, resourceName, SERVICES } from "../evidence/kube-queries.js";
import * as linkerd from "../evidence/linkerd/resources.js";
import type { Sweep } from "../evidence/sweep.js";
import type { Watch } from "../evidence/watch.js";
import { type WrittenObject, writtenList } from "../evidence/written.js";
import { isDenied } from "../mesh/istio/declared.js";
import { named, namesOf, type ObjectRef, refOf } from "../mesh/kube/refs.js";
import { selects } from "../mesh/kube/selectors.js";
import { holdingsIn } from "../mesh/sweep/holdings.js";
import { inNamespace } from "../mesh/sweep/lens.js";

/** One object of a version, as it would be written again. */
export interface SourceObject {
  ref: ObjectRef;
  /** As kubectl takes its kind: "services", "serviceprofiles.linkerd.io". */
  resource: string;
  /** With only apiVersion, kind, a name, a namespace, labels, mesh annotations and a spec. */
  manifest: Record<string, unknown>;
  /** The fields of `manifest` that hold a stand-in for a secret. With any, it cannot be applied. */
  withheld: string[];
  /** Equal in two versions only if the object's spec was not written between them. */
  revision?: string;
  /** The keys of the annotations that `manifest` lacks. */
  foreignAnnotations?: string[];
  /**
   * Set on an entry that is no object. It says that `resource` could not be read in `ref.namespace`, where "*" is every
   * kind, or every namespace but the sweep's own.
   */
  isUnread?: true;
}

export const ANY = "*";

/** What others name comes first, so that applying in this order leaves no reference dangling. */
export const KINDS: readonly Resource<KubeObject>[] = [
  SERVICES,
  REFERENCE_GRANTS,
  API_GATEWAYS,
  istio.SERVICE_ENTRIES,
  istio.WORKLOAD_ENTRIES,
  istio.DESTINATION_RULES,
  istio.GATEWAYS,
  istio.VIRTUAL_SERVICES,
  istio.SIDECARS,
  istio.ENVOY_FILTERS,
  istio.TELEMETRIES,
  istio.WASM_PLUGINS,
  istio.REQUEST_AUTHENTICATIONS,
  istio.AUTHORIZATION_POLICIES,
  istio.PEER_AUTHENTICATIONS,
  linkerd.EGRESS_NETWORKS,
  linkerd.PROFILES,
  linkerd.MESH_TLS_AUTHENTICATIONS,
  linkerd.NETWORK_AUTHENTICATIONS,
  linkerd.SERVERS,
  ...linkerd.ROUTES,
  linkerd.AUTHORIZATION_POLICIES,
  linkerd.SERVER_AUTHORIZATIONS,
  linkerd.RATE_LIMITS,
];

/** Whether --mesh leaves the kind in scope. Services and the Gateway API belong to both meshes. */
export function isOfMesh(resource: string, mesh: Sweep["mesh"]): boolean {
  return !mesh || !resource.endsWith(mesh === "istio" ? ".linkerd.io" : ".istio.io");
}

/** Something else writes it, and would undo an edit. Istio's own owner references name no controller. */
export const isOwned = ({ metadata }: KubeObject): boolean =>
  Boolean(metadata.ownerReferences?.length) || "mirror.linkerd.io/mirrored-service" in metadata.labels;

export interface LiveObject {
  source: SourceObject;
  written: WrittenObject;
  isInScope: boolean;
}

/** Every object of the namespaces that were read, in scope or not, and what could not be read. */
export interface LiveObjects {
  objects: LiveObject[];
  unread: SourceObject[];
}

function sourceOf(written: WrittenObject, resource: string): SourceObject {
  const { apiVersion, kind, metadata, spec, withheld, foreignAnnotations } = written;
  const { name, namespace, labels, annotations, creationTimestamp, generation } = metadata;
  return {
    ref: refOf(written),
    resource,
    manifest: { apiVersion, kind, metadata: { name, namespace, labels, annotations }, spec },
    withheld,
    revision: generation === undefined ? undefined : `${creationTimestamp}/${generation}`,
    foreignAnnotations,
  };
}

function unreadIn(namespace: string, resource: string): LiveObjects {
  const ref = { kind: resource, namespace, name: ANY };
  return { objects: [], unread: [{ ref, resource, manifest: {}, withheld: [], isUnread: true }] };
}

const joined = (parts: readonly LiveObjects[]): LiveObjects => ({
  objects: parts.flatMap(({ objects }) => objects),
  unread: parts.flatMap(({ unread }) => unread),
});

/** Undefined where it may not be read. */
function listed(
  kind: Resource<KubeObject>,
  namespace: string,
  { everywhere }: Sweep,
  evidence: Evidence,
): WrittenObject[] | undefined {
  const [wide, narrow] = [writtenList(kind, ALL_NAMESPACES), writtenList(kind, namespace)];
  if (everywhere && !isDenied(wide, evidence)) return inNamespace(evidence.need(wide), namespace);
  return kind !== SERVICES && isDenied(narrow, evidence) ? undefined : evidence.need(narrow);
}

function liveIn(namespace: string, sweep: Sweep, evidence: Evidence): LiveObjects {
  const { selector, everywhere, mesh } = sweep;
  const kinds = KINDS.filter((kind) => isOfMesh(resourceName(kind), mesh));
  const [lists, holdings] = together(
    () => mapTogether(kinds, (kind) => listed(kind, namespace, sweep, evidence)),
    () => (selector || everywhere ? holdingsIn(namespace, sweep, glanceAt(sweep, evidence)) : []),
  );
  const isInScope = (object: KubeObject): boolean => {
    const { name, labels, deletionTimestamp } = object.metadata;
    if (isOwned(object) || deletionTimestamp || (everywhere && holdings.length === 0)) return false;
    if (!selector || selects(selector, labels)) return true;
    return object.kind === "Service" && holdings.some(({ services }) => named(services, name));
  };
  return joined(
    kinds.map((kind, index) => {
      const objects = lists[index]?.map((written) => ({
        source: sourceOf(written, resourceName(kind)),
        written,
        isInScope: isInScope(written),
      }));
      return objects ? { objects, unread: [] } : unreadIn(namespace, resourceName(kind));
    }),
  );
}

function liveOf(sweep: Sweep, evidence: Evidence): LiveObjects {
  if (!sweep.everywhere) return liveIn(sweep.namespace, sweep, evidence);
  const namespaces = list(NAMESPACES, ALL_NAMESPACES);
  if (isDenied(namespaces, evidence)) return joined([liveIn(sweep.namespace, sweep, evidence), unreadIn(ANY, ANY)]);
  return joined(
    mapTogether(namesOf(evidence.need(namespaces)), (namespace) => {
      const found = attempt(() => liveIn(namespace, sweep, evidence));
      if (found.ok) return found.value;
      if (found.obstacle instanceof MissingEvidence && found.obstacle.gap.gap === "denied")
        return unreadIn(namespace, ANY);
      throw found.obstacle;
    }),
  );
}

export const liveObjectsOf = ({ sweeps }: Watch, evidence: Evidence): LiveObjects =>
  joined(mapTogether(sweeps, (sweep) => liveOf(sweep, evidence)));

/** The scope's mesh objects and Services, then an `isUnread` entry for each kind that this user may not read. */
export function sourcesOf(watch: Watch, evidence: Evidence): SourceObject[] {
  const { objects, unread } = liveObjectsOf(watch, evidence);
  return [...objects.flatMap(({ source, isInScope }) => (isInScope ? [source] : [])), ...unread];
}
