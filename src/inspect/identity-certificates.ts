import { attempt, mapTogether, optional } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Pod } from "../evidence/kube-objects.js";
import { identityMetrics } from "../evidence/linkerd/apis.js";
import { isReady, samplePods } from "../mesh/kube/pods.js";
import { fullName } from "../mesh/kube/refs.js";
import { topOwner } from "../mesh/kube/workloads.js";
import { type Anchor, issuerLifetimes, meshAnchors, podAnchors, shareAnAnchor } from "../mesh/linkerd/certificates.js";
import { componentPods } from "../mesh/linkerd/control-plane.js";
import { certificateTimes } from "../mesh/linkerd/counters.js";
import { readProxy } from "../mesh/linkerd/held.js";
import { type Install, podIdentity } from "../mesh/linkerd/install.js";
import { isMeshed, proxyVersion } from "../mesh/linkerd/proxy.js";
import { compareText, groupBy } from "../support/collections.js";

// The rows of the identity view. They describe; the rules judge.

export interface AnchorRow {
  subject: string;
  fingerprint: string;
  expiresAt: string;
}

export interface IssuerRow {
  replica: string;
  ready: boolean;
  /** Absent when this replica did not say. */
  expiresAt?: string;
}

export interface ProxyRow {
  namespace: string;
  pod: string;
  identity: string;
  version?: string;
  certificate: "held" | "none" | "not-running" | "unknown";
  expiresAt?: string;
  refreshedAt?: string;
  /** The fingerprints of the anchors that it was injected with. */
  anchors: string[];
  /** How many of the mesh's anchors it trusts. Absent when either side is unknown. */
  trusts?: "all" | "some" | "none";
}

const iso = (ms: number): string => new Date(Math.round(ms / 1000) * 1000).toISOString().replace(".000", "");

export function anchorRows(install: Install, evidence: Evidence): AnchorRow[] {
  return meshAnchors(install, evidence).map(({ subject, fingerprint, expiresAt }) => ({
    subject,
    fingerprint,
    expiresAt: iso(expiresAt),
  }));
}

export function issuerRows(install: Install, evidence: Evidence): IssuerRow[] {
  const lifetimes = optional(() => issuerLifetimes(install, evidence)) ?? [];
  return componentPods(install, "identity", evidence).map((pod) => {
    const { namespace, name } = pod.metadata;
    const leftMs = lifetimes.find(({ replica }) => replica.metadata.name === name)?.leftMs;
    const readAt = evidence.now + evidence.elapsedMs(identityMetrics(namespace, name));
    return { replica: name, ready: isReady(pod), expiresAt: leftMs === undefined ? undefined : iso(readAt + leftMs) };
  });
}

function trustOf(own: readonly Anchor[], mesh: readonly Anchor[]): ProxyRow["trusts"] {
  if (own.length === 0 || mesh.length === 0) return undefined;
  if (!shareAnAnchor(own, mesh)) return "none";
  return mesh.every((anchor) => shareAnAnchor([anchor], own)) ? "all" : "some";
}

/** Up to `maxPods` of each workload: the same ones that the rules read. */
export function sampledProxies(pods: readonly Pod[], maxPods: number, evidence: Evidence): Pod[] {
  const byOwner = groupBy(pods.filter(isMeshed), (pod) => fullName(topOwner(pod, evidence)));
  return [...byOwner.values()].flatMap((members) => samplePods(members, maxPods));
}

export function proxyRows(pods: readonly Pod[], install: Install, evidence: Evidence): ProxyRow[] {
  const mesh = optional(() => meshAnchors(install, evidence)) ?? [];
  return mapTogether(pods, (pod): ProxyRow => {
    const scrape = attempt(() => readProxy(pod, evidence));
    const times = scrape.ok && scrape.value ? certificateTimes(scrape.value) : undefined;
    const own = podAnchors(pod, evidence);
    return {
      namespace: pod.metadata.namespace,
      pod: pod.metadata.name,
      identity: podIdentity(install, pod),
      version: proxyVersion(pod),
      certificate: !scrape.ok ? "unknown" : times ? "held" : scrape.value ? "none" : "not-running",
      expiresAt: times && iso(times.expiresAt),
      refreshedAt: times?.refreshedAt === undefined ? undefined : iso(times.refreshedAt),
      anchors: own.map(({ fingerprint }) => fingerprint),
      trusts: trustOf(own, mesh),
    };
  }).sort((a, b) => compareText(`${a.namespace} ${a.pod}`, `${b.namespace} ${b.pod}`));
}
