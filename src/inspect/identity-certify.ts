import { X509Certificate } from "node:crypto";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { CertifyResponse } from "../../schema/generated/identity_pb.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Stream } from "../evidence/linkerd/apis.js";
import { type Credentials, certifyQuery, issuerCheck } from "../evidence/linkerd/identity-certify.js";
import type { CertifyQuestion } from "../evidence/linkerd/identity-question.js";
import { type Peer, peerName, type Query } from "../evidence/query.js";
import { subjectOf } from "../mesh/certificates.js";
import { type ChainCheck, checkChain } from "../mesh/linkerd/identity-chain.js";
import { Unmodelled } from "../support/errors.js";
import { explainRefusal, type Refusal } from "./identity-refusals.js";

export interface Certification {
  /** Absent when only the issuer was checked, and nothing was asked for. */
  identity?: string;
  service: string;
  outcome: "valid" | "invalid" | "unverified" | "refused" | "able-to-sign";
  chain: { subject: string; fingerprint: string; expiresAt: string }[];
  checks: ChainCheck[];
  refusal?: Refusal;
}

function answerTo(query: Query<Stream<CertifyResponse>>, evidence: Evidence): Stream<CertifyResponse> {
  const answer = evidence.need(query);
  if (answer.frames.length > 0 || (answer.end && answer.end.code !== "OK")) return answer;
  const why = `Certify ${answer.end ? "ended with OK and no certificate" : "was sent and not answered"}`;
  throw new Unmodelled(query.what, why, "Read the identity service's log, or try again with a longer --timeout.");
}

/** Without a token: whether the service is up and its issuer is in date and under its anchors. */
export function checkIssuer(peer: Peer, evidence: Evidence): Certification {
  const query = issuerCheck(peer);
  const { end } = answerTo(query, evidence);
  const base = { service: peerName(peer), chain: [], checks: [] };
  if (end?.code === "FailedPrecondition" && /CSR name does not match/.test(end.message))
    return { ...base, outcome: "able-to-sign" };
  const refusal = end && end.code !== "OK" ? explainRefusal(end, { isJwt: false }, evidence.now) : undefined;
  if (refusal?.reason === "issuer" || refusal?.reason === "not-ready") return { ...base, outcome: "refused", refusal };
  const why = `it did not answer as Linkerd's identity service does (${refusal ? `${refusal.code}: ${refusal.message}` : "OK"})`;
  throw new Unmodelled(query.what, why, "Check the address, or try --certify.");
}

export function certify(
  peer: Peer,
  identity: string,
  { publicKey, claims, anchors }: CertifyQuestion,
  evidence: Evidence,
  credentials?: Credentials,
): Certification {
  const query = certifyQuery(peer, identity, credentials);
  const { frames, end } = answerTo(query, evidence);
  const now = evidence.now + evidence.elapsedMs(query);
  const base = { identity, service: peerName(peer), chain: [], checks: [] };
  if (end && end.code !== "OK") return { ...base, outcome: "refused", refusal: explainRefusal(end, claims, now) };
  const { leafCertificate = Buffer.alloc(0), intermediateCertificates = [], validUntil } = frames[0] ?? {};
  let leaf: X509Certificate;
  let others: X509Certificate[];
  try {
    leaf = new X509Certificate(leafCertificate);
    others = intermediateCertificates.map((bytes) => new X509Certificate(bytes));
  } catch {
    throw new Unmodelled(query.what, "the answer holds no readable certificate", "Check the address.");
  }
  const expected = { identity, publicKey, now, validUntil: validUntil && timestampMs(validUntil), anchorsPem: anchors };
  const checks = checkChain(leaf, others, expected);
  const isInvalid = checks.some(({ passed }) => passed === false);
  return {
    ...base,
    outcome: isInvalid ? "invalid" : checks.every(({ passed }) => passed) ? "valid" : "unverified",
    chain: [leaf, ...others].map((certificate) => ({
      subject: subjectOf(certificate),
      fingerprint: certificate.fingerprint256.replaceAll(":", "").toLowerCase(),
      expiresAt: new Date(certificate.validTo).toISOString(),
    })),
    checks,
  };
}
