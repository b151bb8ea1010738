import { X509Certificate } from "node:crypto";
import { pemCertificates } from "../../evidence/linkerd/resources.js";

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
// Node exposes neither extension, so they are found by their DER.
const PATH_LENGTH = /0603551d13(?:0101ff)?040830060101ff0201(..)/;
const NAME_CONSTRAINTS = Buffer.from("0603551d1e", "hex");

export const subjectOf = ({ subject, subjectAltName }: X509Certificate): string =>
  subject ? subject.replaceAll("\n", ", ") : (subjectAltName ?? "no subject");
const signs = (parent: X509Certificate, child: X509Certificate): boolean =>
  parent.ca && child.checkIssued(parent) && child.verify(parent.publicKey);

function lapse(certificate: X509Certificate, now: number): string | undefined {
  const [from, to] = [new Date(certificate.validFrom), new Date(certificate.validTo)];
  if (now > to.getTime()) return `${subjectOf(certificate)} expired at ${to.toISOString()}`;
  if (now >= from.getTime()) return undefined;
  return `${subjectOf(certificate)} is not valid before ${from.toISOString()}; check this machine's clock and the cluster's`;
}

function trustOf(leaf: X509Certificate, others: X509Certificate[], expected: Expected): Omit<ChainCheck, "check"> {
  const { anchorsPem, now } = expected;
  if (anchorsPem === undefined) return { detail: "there are no trust anchors to verify it against" };
  // A bundle may hold a root twice, once as it was before its renewal.
  const anchors = pemCertificates(anchorsPem)
    .map((pem) => new X509Certificate(pem))
    .sort((a, b) => Number(!!lapse(a, now)) - Number(!!lapse(b, now)));
  const path: X509Certificate[] = [];
  for (let child = leaf; !anchors.includes(child); ) {
    const parent = [...anchors, ...others].find((each) => !path.includes(each) && signs(each, child));
    if (!parent) return { passed: false, detail: `no trust anchor signed ${subjectOf(child)}` };
    const mostBelow = Number.parseInt(PATH_LENGTH.exec(parent.raw.toString("hex"))?.[1] ?? "ff", 16);
    if (path.length > mostBelow)
      return { passed: false, detail: `${subjectOf(parent)} allows ${mostBelow} CAs below it, and has ${path.length}` };
    const lapsed = lapse(parent, now);
    if (lapsed) return { passed: false, detail: lapsed };
    path.push(parent);
    child = parent;
  }
  const constrained = path.find(({ raw }) => raw.includes(NAME_CONSTRAINTS));
  if (constrained) return { detail: `${subjectOf(constrained)} has name constraints, which meshdx does not evaluate` };
  return { passed: true, detail: `signed by ${path.map(subjectOf).join(", under ")}, a trust anchor` };
}

/** What a peer's proxy would check, and that the certificate is the one that was asked for. */
export function checkChain(leaf: X509Certificate, others: X509Certificate[], expected: Expected): ChainCheck[] {
  const { identity, now, validUntil } = expected;
  const isOurKey = leaf.publicKey.export({ type: "spki", format: "der" }).toString("base64") === expected.publicKey;
  const usage: readonly string[] | undefined = leaf.keyUsage;
  const isForPeers = !leaf.ca && SERVER_AND_CLIENT.every((purpose) => usage?.includes(purpose) ?? true);
  const endsAt = new Date(leaf.validTo);
  const overstated = validUntil !== undefined && validUntil - endsAt.getTime() > 1000;
  const fault = lapse(leaf, now) ?? (overstated ? "valid_until is later than the certificate's own end" : undefined);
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
    { check: "trust", ...trustOf(leaf, others, expected) },
  ];
}
