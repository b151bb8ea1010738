import { NotChecked } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { MeshConfig } from "../../evidence/istio/objects.js";
import { istiodPods, meshConfig } from "../../evidence/istio/resources.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { isLive, isReady } from "../kube/pods.js";
import type { ObjectRef } from "../kube/refs.js";
import { DEFAULT_REVISION, proxySettings, revisionOf } from "./proxy.js";

export const USUAL_NAMESPACE = "istio-system";

/** One revision of istiod. */
export interface Install {
  namespace: string;
  revision: string;
  clusterDomain: string;
}

/** "istiod", or "istiod-canary" for that revision. */
export const revisioned = (name: string, { revision }: Install): string =>
  revision === DEFAULT_REVISION ? name : `${name}-${revision}`;

/** The control plane that this pod's proxy was told to use. */
export function installOf(pod: Pod | undefined, chosenNamespace?: string): Install {
  const settings = pod ? proxySettings(pod) : {};
  return {
    namespace:
      chosenNamespace ??
      /^[^.]+\.([^.]+)\.svc\b/.exec(settings.CA_ADDR?.startsWith("istiod") ? settings.CA_ADDR : "")?.[1] ??
      USUAL_NAMESPACE,
    revision: pod ? revisionOf(pod) : DEFAULT_REVISION,
    clusterDomain: /\.svc\.(.+)$/.exec(settings["--domain"] ?? "")?.[1] ?? "cluster.local",
  };
}

/** The live istiod pods of a revision. Most engineers have no rights there: for them this is "not checked", not unknown. */
export function replicasOf({ namespace, revision }: Install, evidence: Evidence): Pod[] {
  const pods = evidence.observe(istiodPods(namespace));
  if (!pods.ok && pods.gap === "denied") {
    throw new NotChecked(
      "control-plane",
      `you have no rights in namespace ${namespace}, so this answer rests on the declared objects and your own proxies`,
    );
  }
  return evidence.need(istiodPods(namespace)).filter((pod) => isLive(pod) && revisionOf(pod) === revision);
}

export function readyReplicasOf(install: Install, evidence: Evidence): Pod[] {
  return replicasOf(install, evidence).filter(isReady);
}

export function istiodRef(install: Install): ObjectRef {
  return { kind: "Deployment", group: "apps", namespace: install.namespace, name: revisioned("istiod", install) };
}

export function meshConfigRef(install: Install, field: string): ObjectRef {
  return {
    kind: "ConfigMap",
    namespace: install.namespace,
    name: revisioned("istio", install),
    field: `data.mesh: ${field}`,
  };
}

/** Undefined for a user who may not read it. What the proxies hold then has to tell. */
export function meshConfigOf(install: Install, evidence: Evidence): MeshConfig | undefined {
  return evidence.maybe(meshConfig(install.namespace, revisioned("istio", install))) ?? undefined;
}

/** Where config for the whole mesh stands. */
export function rootNamespaceOf(install: Install, evidence: Evidence): string {
  return meshConfigOf(install, evidence)?.rootNamespace ?? install.namespace;
}
