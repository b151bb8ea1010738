import { X509Certificate } from "node:crypto";
import { attempt, mapTogether, unwrap } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { identityMetrics } from "../../evidence/linkerd/apis.js";
import { TRUST_ROOTS_NAME, trustRoots } from "../../evidence/linkerd/resources.js";
import { Unmodelled } from "../../support/errors.js";
import { pemCertificates } from "../../support/pem.js";
import type { ObjectRef } from "../kube/refs.js";
import { readControlPlane, readyReplicas } from "./control-plane.js";
import type { Install } from "./install.js";
import { proxySettings } from "./proxy.js";

export interface Anchor {
  subject: string;
  /** Of the certificate. */
  fingerprint: string;
  /** A root that was renewed with the same name and key still verifies the same chains, so this is what is compared. */
  signer: string;
  expiresAt: number;
}

function parseAnchors(pem: string): Anchor[] {
  return pemCertificates(pem).map((text) => {
    const { subject, fingerprint256, publicKey, validTo } = new X509Certificate(text);
    return {
      subject: (subject ?? "").replaceAll("\n", ", "),
      fingerprint: fingerprint256.replaceAll(":", "").toLowerCase(),
      signer: `${subject} ${publicKey.export({ type: "spki", format: "der" }).toString("base64")}`,
      expiresAt: Date.parse(validTo),
    };
  });
}

/** Nearly every pod holds the same text, and parsing it costs more than all the rules. */
const parsedAnchors = new Map<string, Anchor[]>();
const MOST_CACHED = 500;

export function readAnchors(pem: string): Anchor[] {
  const anchors = parsedAnchors.get(pem) ?? parseAnchors(pem);
  if (parsedAnchors.size < MOST_CACHED) parsedAnchors.set(pem, anchors);
  return [...anchors];
}

/** The copy that was injected when the pod was made. Control plane pods read the ConfigMap instead, and have none. */
export const podAnchors = derived((pod: Pod): Anchor[] =>
  readAnchors(proxySettings(pod).LINKERD2_PROXY_IDENTITY_TRUST_ANCHORS ?? ""),
);

export function meshAnchors(install: Install, evidence: Evidence): Anchor[] {
  const anchors = readAnchors(readControlPlane(install, trustRoots(install.namespace), evidence) ?? "");
  if (anchors.length > 0) return anchors;
  throw new Unmodelled(
    "trust-roots",
    `ConfigMap ${install.namespace}/${TRUST_ROOTS_NAME} is absent or holds no certificate`,
    "Check --mesh-namespace.",
  );
}

export function shareAnAnchor(some: readonly Anchor[], others: readonly Anchor[]): boolean {
  return some.some(({ signer }) => others.some((other) => other.signer === signer));
}

export function describeAnchors(anchors: readonly Anchor[]): string {
  return anchors.map(({ subject, fingerprint }) => `${subject} (${fingerprint.slice(0, 12)})`).join(" and ");
}

export function trustRootsRef({ namespace }: Install): ObjectRef {
  return { kind: "ConfigMap", namespace, name: TRUST_ROOTS_NAME, field: 'data["ca-bundle.crt"]' };
}

export function issuerRef({ namespace, issuerScheme }: Install): ObjectRef {
  const key = issuerScheme === "kubernetes.io/tls" ? "tls.crt" : "crt.pem";
  return { kind: "Secret", namespace, name: "linkerd-identity-issuer", field: `data["${key}"]` };
}

/** How long the issuer has left on each identity replica, from a gauge that 2.18 added. The Secret is never read. */
export function issuerLifetimes(install: Install, evidence: Evidence): { replica: Pod; leftMs: number }[] {
  const scrapes = mapTogether(readyReplicas(install, "identity", evidence), (replica) => ({
    replica,
    scrape: attempt(() => evidence.need(identityMetrics(replica.metadata.namespace, replica.metadata.name))),
  }));
  // Replicas load the same Secret, so one that answers is enough; the rule identity-down reports the others.
  const answered = scrapes.filter(({ scrape }) => scrape.ok);
  return (answered.length > 0 ? answered : scrapes).map(({ replica, scrape }) => {
    const seconds = unwrap(scrape).gauge("issuer_cert_ttl_seconds");
    if (seconds !== undefined) return { replica, leftMs: seconds * 1000 };
    throw new Unmodelled(
      "issuer",
      "this identity service does not publish its issuer's expiry, and meshdx reads no Secret",
      "Check it with: linkerd check",
    );
  });
}
