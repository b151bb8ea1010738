import { NotChecked } from "../../../evidence/attempt.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { KubeObject, Pod } from "../../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, PODS, type Resource } from "../../../evidence/kube-queries.js";
import type { Query } from "../../../evidence/query.js";
import { unique } from "../../../support/collections.js";
import { installOf, meshConfigOf, rootNamespaceOf, USUAL_NAMESPACE } from "../control-plane.js";
import { isDenied, namespaceOf, serviceNameOf, type Vantage } from "../declared.js";
import { DEFAULT_REVISION, hasProxy, proxySettings } from "../proxy.js";

// What can be seen from one namespace, and what may lie beyond that.

/** Memoises a step for each namespace, or for all of them at once. */
export function perNamespace<T>(step: (namespace: string, evidence: Evidence) => T): typeof step {
  const once = derived(({ objects }: Query<unknown>, evidence) => step(objects?.namespace ?? "", evidence));
  return (namespace, evidence) => once(list(PODS, namespace), evidence);
}

const proxiedPodIn = perNamespace((namespace, evidence) => evidence.maybe(list(PODS, namespace))?.find(hasProxy));

/** A pod whose settings tell of the install: one of the namespace's own, or else a gateway beside istiod. */
function witnessFor(namespace: string, meshNamespace: string | undefined, evidence: Evidence): Pod | undefined {
  return proxiedPodIn(namespace, evidence) ?? proxiedPodIn(meshNamespace ?? USUAL_NAMESPACE, evidence);
}

/** An object with a revision label is judged as that revision sees it. */
export function vantageOf({ metadata }: KubeObject, meshNamespace: string | undefined, evidence: Evidence): Vantage {
  const usual = installOf(witnessFor(metadata.namespace, meshNamespace, evidence), meshNamespace);
  const label = metadata.labels["istio.io/rev"] ?? DEFAULT_REVISION;
  const install = label === DEFAULT_REVISION ? usual : { ...usual, revision: label };
  return { install, namespaces: unique([metadata.namespace, rootNamespaceOf(install, evidence)]) };
}

const witnessAt = ({ namespaces: [own = ""], install }: Vantage, evidence: Evidence): Pod | undefined =>
  witnessFor(own, install.namespace, evidence);

/** With no proxy to ask, cluster.local is only a guess. */
export const knowsDomain = (vantage: Vantage, evidence: Evidence): boolean =>
  witnessAt(vantage, evidence) !== undefined;

/** For a user who may read only some namespaces, the host's own joins them. */
export function toward(host: string, vantage: Vantage): Vantage {
  const home = serviceNameOf(host, vantage.install)?.namespace;
  return home ? { ...vantage, namespaces: unique([...vantage.namespaces, home]) } : vantage;
}

export const OTHER_NAMESPACES = new NotChecked(
  "other-namespaces",
  "some of Istio's objects depend on what is in namespaces that you may not read",
);

const OTHER_CLUSTERS = new NotChecked(
  "other-clusters",
  "the mesh may span clusters or registries, so a Service or a workload that is not in this one may be in another",
);

/** Each cluster of a larger mesh must be given a name, so the stock name shows that there is just one. */
export function otherClusters(vantage: Vantage, evidence: Evidence): NotChecked | undefined {
  const pod = witnessAt(vantage, evidence);
  const isNamed = pod !== undefined && (proxySettings(pod).ISTIO_META_CLUSTER_ID ?? "Kubernetes") !== "Kubernetes";
  return isNamed || meshConfigOf(vantage.install, evidence)?.hasConfigSources ? OTHER_CLUSTERS : undefined;
}

export function refuseOtherClusters(vantage: Vantage, evidence: Evidence): void {
  const doubt = otherClusters(vantage, evidence);
  if (doubt) throw doubt;
}

export function refusePartial(resource: Resource<KubeObject>, evidence: Evidence): void {
  if (isDenied(list(resource, ALL_NAMESPACES), evidence)) throw OTHER_NAMESPACES;
}

/** A namespace's list and the whole cluster's hold two copies of one object. */
export const isSameObject = (a: KubeObject, b: KubeObject): boolean =>
  a.kind === b.kind && namespaceOf(a) === namespaceOf(b) && a.metadata.name === b.metadata.name;
