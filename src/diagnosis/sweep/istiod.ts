import { attempt, flatMapTogether, type Obstacle } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { istiodPods } from "../../evidence/istio/resources.js";
import { installOf, replicasOf } from "../../mesh/istio/control-plane.js";
import { hasProxy } from "../../mesh/istio/proxy.js";
import { isLive, livePods } from "../../mesh/kube/pods.js";
import type { Holding } from "../../mesh/sweep/holdings.js";
import { unique } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";

/** Where the proxies look for istiod. Objects name none, so with no proxy any istiod in scope will do. */
function homesOf(holdings: readonly Holding[], meshNamespace: string | undefined, evidence: Evidence): string[] {
  const proxies = holdings.flatMap(({ namespace }) => livePods(namespace, evidence).filter(hasProxy));
  if (proxies.length > 0) return unique(proxies.map((pod) => installOf(pod, meshNamespace).namespace));
  const isMissing = holdings.length > 0 && !holdings.some(({ hasControlPlane }) => hasControlPlane);
  return isMissing ? [installOf(undefined, meshNamespace).namespace] : [];
}

/**
 * Sound objects do nothing without an istiod to serve them. The rules see an outage only through a replica or a proxy
 * that has lost its stream, and one that runs in another cluster cannot be checked from here.
 */
export function absentIstiods(
  holdings: readonly Holding[],
  meshNamespace: string | undefined,
  evidence: Evidence,
): Obstacle[] {
  return flatMapTogether(homesOf(holdings, meshNamespace, evidence), (namespace): Obstacle[] => {
    const isThere = attempt(
      () =>
        replicasOf(installOf(undefined, namespace), evidence).length > 0 ||
        evidence.need(istiodPods(namespace)).some(isLive),
    );
    if (!isThere.ok) return [isThere.obstacle];
    if (isThere.value) return [];
    return [
      new Unmodelled(
        `istiod ${namespace}`,
        `namespace ${namespace} holds no istiod, so nothing was found that serves Istio's config`,
        "Install Istio or bring istiod back, or pass --mesh-namespace. If it runs outside this cluster, pass --allow-unknown istiod.",
      ),
    ];
  });
}
