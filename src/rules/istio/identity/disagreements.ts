import type { Evidence } from "../../../evidence/evidence.js";
import { unknownStep } from "../../../mesh/envoy/trace/logic.js";
import { countedAt } from "../../../mesh/istio/counters.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { hopsBehind } from "../../../mesh/istio/journey.js";
import { isMutual, type Link } from "../../../mesh/istio/links.js";
import { hasSidecar, inboundBypass } from "../../../mesh/istio/proxy.js";
import { clientTlsOf, TLS_MODE_LABEL } from "../../../mesh/istio/security/client-tls.js";
import { type PeerMode, peerModeOf } from "../../../mesh/istio/security/peer-authentication.js";
import { type ObjectRef, shortName, withField } from "../../../mesh/kube/refs.js";
import { annotationSource, topOwner } from "../../../mesh/kube/workloads.js";
import { sawOneOf } from "../../../mesh/statuses.js";
import type { Draft } from "../../rule.js";
import { type ConnectFailures, connectFailures } from "../connect-failures.js";
import { labelSource, type Plaintext, whyPlaintext } from "../plaintext.js";
import { type ClosedHop, SEEN_AS_HANDSHAKE } from "../security-subjects.js";
import { answers } from "../wording.js";

// Where the two ends of a link disagree about TLS. Each function has a held side, and a declared side that accounts for it.

/** A STRICT port has a filter chain for any TLS. Other HTTP ports have one only for Istio's. */
export const takesNoTls = ({ ending, trace }: ClosedHop): boolean =>
  ending.why === "no-chain" && trace.arrival.tls.length > 0;

/** A STRICT port, and why the call reaches it without mTLS. */
export function strictRefusalAt(hop: ClosedHop, evidence: Evidence): { peer: PeerMode; why: Plaintext } | undefined {
  const { link, pod, call } = hop;
  if (isMutual(link.tls) || takesNoTls(hop)) return undefined;
  const peer = peerModeOf(pod, link.port, call, evidence);
  if (peer.mode !== undefined && peer.mode !== "STRICT") return undefined;
  const { tls_certificates, tls_certificate_sds_secret_configs } = link.tls?.value.common_tls_context ?? {};
  if ((tls_certificates ?? tls_certificate_sds_secret_configs) && !sawOneOf(call, SEEN_AS_HANDSHAKE))
    throw unknownStep(
      "client certificate",
      "the caller's proxy presents a certificate of its own, which the destination may or may not trust",
    );
  const why = whyPlaintext(link, pod, evidence);
  return why && { peer, why };
}

/** The TLS that the sending proxy starts is ended by no proxy at the far end. */
export function isUnterminated(link: Link, evidence: Evidence): boolean {
  if (!link.tls || link.receiver === "application" || link.receiver === "outside") return link.tls !== undefined;
  return hopsBehind(link, evidence).some(({ trace: { stream, ending, unknown }, role }) => {
    if (stream.tls || unknown) return false;
    if (role === "gateway") return ending?.why === "not-http";
    return !ending || ["not-http", "no-chain"].includes(ending.why);
  });
}

/** Why nothing at the far end speaks Istio's mTLS. `automatic` is what to edit where no DestinationRule asks for it. */
export interface Deafness {
  /** Completes "and ". */
  why: string;
  source?: ObjectRef;
  automatic?: { cause: string; help: string };
}

export function whyNoMtls({ receiver, pods: [pod], port, call }: Link, evidence: Evidence): Deafness | undefined {
  if (!pod) return { why: "that host is outside the mesh" };
  const name = `pod ${pod.metadata.name}`;
  if (receiver === "gateway") return { why: `the gateway expects plaintext on port ${port}` };
  if (receiver === "sidecar") {
    const { mode = "DISABLE", source } = peerModeOf(pod, port, call, evidence);
    return mode === "DISABLE"
      ? { why: `${source ? shortName(source) : "the mesh"} turns mTLS off on port ${port}`, source }
      : undefined;
  }
  const bypass = hasSidecar(pod) && inboundBypass(pod, port);
  if (bypass)
    return {
      why: `port ${port} of ${name} is excluded from its sidecar`,
      source: annotationSource(pod, bypass, evidence),
      automatic: {
        cause: "Callers start mTLS towards every port of a pod with a sidecar",
        help: "Remove the exclusion, or set this port to DISABLE in a PeerAuthentication for the workload.",
      },
    };
  const why = `${name} has no sidecar`;
  if (pod.metadata.labels[TLS_MODE_LABEL] !== "istio") return { why, source: topOwner(pod, evidence) };
  return {
    why,
    source: labelSource(pod, TLS_MODE_LABEL, evidence),
    automatic: {
      cause: `The label ${TLS_MODE_LABEL}=istio makes callers start mTLS`,
      help: "Remove that label, or inject the pod.",
    },
  };
}

export function unansweredMtls(link: Link, evidence: Evidence): (Plaintext & { deafness: Deafness }) | undefined {
  if (!isMutual(link.tls) || !isUnterminated(link, evidence)) return undefined;
  // A virtual machine or another network's gateway is no pod here, and may well have a proxy.
  if (link.receiver === "outside" && !handshakesFail(link, evidence)) return undefined;
  const deafness = whyNoMtls(link, evidence);
  const own = deafness && clientTlsOf(link, evidence);
  if (!own)
    return deafness?.automatic && deafness.source && { ...deafness.automatic, culprit: deafness.source, deafness };
  return {
    culprit: withField(own.ref, `${own.ref.field}.mode`),
    cause: `${shortName(own.ref)} forces Istio's mTLS towards ${link.branch.label}`,
    help: `Remove its tls setting${deafness.automatic ? `. Then: ${deafness.automatic.help}` : ": automatic mTLS is used only where the other end speaks it."}`,
    deafness,
  };
}

/** Envoy counts a failed handshake as a failed connection, and counts afresh when the cluster's TLS changes. */
export function handshakesFail(
  { branch, call, hosts, receiver }: Link,
  evidence: Evidence,
): ConnectFailures | undefined {
  const counted = countedAt(branch);
  return counted && connectFailures(receiver === "outside" ? counted : { ...counted, ips: hosts }, call, evidence);
}

export function handshakeFails(
  { branch: { hop }, call }: Link,
  cause: string,
): Pick<Draft, "message" | "effect" | "seenAs"> {
  const outcome = hop
    ? ` and ${proxyName(hop)} ${answers(call, { status: hop.trace.isHttp ? 503 : undefined, flag: "UF" })}`
    : "";
  return { message: `${cause}, so the handshake fails${outcome}.`, effect: "fails", seenAs: SEEN_AS_HANDSHAKE };
}
