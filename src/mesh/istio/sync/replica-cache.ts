import { flatMapTogether, mapTogether, together } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { type CachedObject, cachedObjects, registeredHosts } from "../../../evidence/istio/istiod.js";
import {
  AUTHORIZATION_POLICIES,
  DESTINATION_RULES,
  ENVOY_FILTERS,
  GATEWAYS,
  PEER_AUTHENTICATIONS,
  REQUEST_AUTHENTICATIONS,
  SERVICE_ENTRIES,
  SIDECARS,
  VIRTUAL_SERVICES,
} from "../../../evidence/istio/resources.js";
import type { KubeObject, Pod } from "../../../evidence/kube-objects.js";
import type { Resource } from "../../../evidence/kube-queries.js";
import { onceFor } from "../../../support/collections.js";
import { fullName } from "../../kube/refs.js";
import { findService } from "../../kube/services.js";
import type { Call } from "../call.js";
import { meshConfigOf } from "../control-plane.js";
import { namespaceOf, SERVICE_EXPORT, serviceNameOf, visible } from "../declared.js";
import { askIstiod } from "../sync.js";

// A replica that has lost the API server stays Ready, and its proxies hold just what it serves. Only its cache, set
// against Kubernetes, shows that both are old. Each difference is a sentence.

type Reach = Pick<Call, "install" | "namespaces">;

const KINDS: Record<string, Resource<KubeObject>> = {
  VirtualService: VIRTUAL_SERVICES,
  DestinationRule: DESTINATION_RULES,
  EnvoyFilter: ENVOY_FILTERS,
  AuthorizationPolicy: AUTHORIZATION_POLICIES,
  PeerAuthentication: PEER_AUTHENTICATIONS,
  RequestAuthentication: REQUEST_AUTHENTICATIONS,
  Gateway: GATEWAYS,
  ServiceEntry: SERVICE_ENTRIES,
  Sidecar: SIDECARS,
};
/** The other kinds are listed once the replica has one of them, or the call is seen to fail. */
const ALWAYS_LISTED = ["VirtualService", "DestinationRule", "EnvoyFilter", "AuthorizationPolicy"];

const watchesEverything = ({ install }: Reach, evidence: Evidence): boolean =>
  meshConfigOf(install, evidence)?.hasDiscoverySelectors === false;

function kindDifferences(kind: string, cached: readonly CachedObject[], call: Reach, evidence: Evidence): string[] {
  const { objects, isWhole } = visible(KINDS[kind] as Resource<KubeObject>, call.namespaces, evidence);
  const declared = objects.filter((object) => call.namespaces.includes(namespaceOf(object)));
  const own = cached.filter((each) => each.kind === kind);
  const byName = new Map(own.map((each) => [fullName(each), each]));
  const declaredNames = new Set(declared.map(({ metadata }) => fullName({ kind, ...metadata })));
  const unheard = declared.flatMap(({ metadata }) => {
    const name = fullName({ kind, ...metadata });
    const known = byName.get(name);
    // A revision's label may be a tag, which only istiod resolves.
    if (!known)
      return !("istio.io/rev" in metadata.labels) && watchesEverything(call, evidence) ? [`it lacks ${name}`] : [];
    if (known.creationTimestamp !== metadata.creationTimestamp) return [`it has an earlier ${name}`];
    return (known.generation ?? Infinity) < (metadata.generation ?? 0)
      ? [`it has generation ${known.generation} of ${name}, which is at ${metadata.generation}`]
      : [];
  });
  const deleted = own.filter((each) => isWhole && !declaredNames.has(fullName(each)));
  return [...unheard, ...deleted.map((each) => `it still has ${fullName(each)}, which was deleted`)];
}

/** Of the objects in the call's namespaces. */
export function objectDifferences(replica: Pod, call: Reach, isFailing: boolean, evidence: Evidence): string[] {
  const listed = (kinds: readonly string[]): unknown =>
    mapTogether(kinds, (kind) => visible(KINDS[kind] as Resource<KubeObject>, call.namespaces, evidence));
  const usual = isFailing || evidence.sample > 0 ? Object.keys(KINDS) : ALWAYS_LISTED;
  const [all] = together(
    () => askIstiod(cachedObjects(replica), evidence),
    () => listed(usual),
  );
  const cached = all.filter(({ namespace }) => call.namespaces.includes(namespace));
  const kinds = Object.keys(KINDS).filter((kind) => usual.includes(kind) || cached.some((each) => each.kind === kind));
  return flatMapTogether(kinds, (kind) => kindDifferences(kind, cached, call, evidence));
}

const asSet = onceFor((hosts: string[]) => new Set(hosts));

/** For a host that a proxy has no cluster for. */
export function serviceDifferences(replica: Pod, host: string, call: Reach, evidence: Evidence): string[] {
  const name = serviceNameOf(host, call.install);
  if (!name) return [];
  const service = findService(name, evidence);
  if (!service || service.metadata.annotations[SERVICE_EXPORT] === "~") return [];
  const isKnown = asSet(askIstiod(registeredHosts(replica), evidence)).has(host);
  return !isKnown && watchesEverything(call, evidence) ? [`it lacks Service ${name.namespace}/${name.name}`] : [];
}
