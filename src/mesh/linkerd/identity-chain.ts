import type { X509Certificate } from "node:crypto";
import { certificatesIn, lapse, trustOf } from "../certificates.js";

export interface ChainCheck {
  check: "key" | "name" | "usage" | "validity" | "trust";
  /** Absent when it could not be checked. */
  passed?: boolean;
  detail: string;
}

export interface Expected {
  identity: string;
  /** SubjectPublicKeyInfo, in base64. */
  publicKey: string;
  now: number;
  /** What the answer says beside the certificate. The proxy schedules its renewal by this. */
  validUntil?: number;
  anchorsPem?: string;
}

const SERVER_AND_CLIENT = ["1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"];

/** What a peer's proxy would check, and that the certificate is the one that was asked for. */
export function checkChain(leaf: X509Certificate, others: X509Certificate[], expected: Expected): ChainCheck[] {
  const { identity, now, validUntil, anchorsPem } = expected;
  const isOurKey = leaf.publicKey.export({ type: "spki", format: "der" }).toString("base64") === expected.publicKey;
  const usage: readonly string[] | undefined = leaf.keyUsage;
  const isForPeers = !leaf.ca && SERVER_AND_CLIENT.every((purpose) => usage?.includes(purpose) ?? true);
  const endsAt = new Date(leaf.validTo);
  const overstated = validUntil !== undefined && validUntil - endsAt.getTime() > 1000;
  const fault = lapse(leaf, now) ?? (overstated ? "valid_until is later than the certificate's own end" : undefined);
  const trust =
    anchorsPem === undefined
      ? { detail: "there are no trust anchors to verify it against" }
      : trustOf(leaf, others, certificatesIn(anchorsPem), now);
  return [
    { check: "key", passed: isOurKey, detail: isOurKey ? "it holds the new key" : "it holds some other key" },
    {
      check: "name",
      passed: leaf.subjectAltName === `DNS:${identity}`,
      detail: `it names ${leaf.subjectAltName ?? "no one"}`,
    },
    {
      check: "usage",
      passed: isForPeers,
      detail: `it is ${isForPeers ? "" : "not "}a leaf for both TLS clients and servers`,
    },
    { check: "validity", passed: !fault, detail: fault ?? `it is in date until ${endsAt.toISOString()}` },
    { check: "trust", ...trust },
  ];
}
