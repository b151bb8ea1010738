import { X509Certificate } from "node:crypto";
import { pemCertificates } from "../support/pem.js";

// X.509 chains, as a TLS peer checks them.

export const certificatesIn = (pem: string): X509Certificate[] =>
  pemCertificates(pem).map((text) => new X509Certificate(text));

// Node exposes neither extension, so they are found by their DER.
const PATH_LENGTH = /0603551d13(?:0101ff)?040830060101ff0201(..)/;
const NAME_CONSTRAINTS = Buffer.from("0603551d1e", "hex");

export const subjectOf = ({ subject, subjectAltName }: X509Certificate): string =>
  subject ? subject.replaceAll("\n", ", ") : (subjectAltName ?? "no subject");
export const signs = (parent: X509Certificate, child: X509Certificate): boolean =>
  parent.ca && child.checkIssued(parent) && child.verify(parent.publicKey);

export function lapse(certificate: X509Certificate, now: number): string | undefined {
  const [from, to] = [new Date(certificate.validFrom), new Date(certificate.validTo)];
  if (now > to.getTime()) return `${subjectOf(certificate)} expired at ${to.toISOString()}`;
  if (now >= from.getTime()) return undefined;
  return `${subjectOf(certificate)} is not valid before ${from.toISOString()}; check this machine's clock and the cluster's`;
}

/** `passed` is absent where it cannot be told. */
export function trustOf(
  leaf: X509Certificate,
  others: readonly X509Certificate[],
  roots: readonly X509Certificate[],
  now: number,
): { passed?: boolean; detail: string } {
  // A bundle may hold a root twice, once as it was before its renewal.
  const anchors = roots.toSorted((a, b) => Number(!!lapse(a, now)) - Number(!!lapse(b, now)));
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
