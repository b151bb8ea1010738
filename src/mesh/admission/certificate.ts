import type { X509Certificate } from "node:crypto";
import { DAY_MS } from "../../support/duration.js";
import { certificatesIn, lapse, trustOf } from "../certificates.js";
import type { Webhook } from "./webhooks.js";

export type Flaw = "bundle-empty" | "lapsed" | "untrusted" | "misnamed";

const WARN_MS = 30 * DAY_MS;
/** Whatever renews a certificate does so with more of its life left than this. */
const LAST_SHARE = 1 / 30;

/** What makes the API server turn a served chain down, if anything does. */
export function flawOf(
  { caBundle }: Webhook,
  [leaf, ...others]: readonly [X509Certificate, ...X509Certificate[]],
  host: string,
  now: number,
): { flaw: Flaw; detail: string } | undefined {
  const lapsed = lapse(leaf, now);
  if (lapsed) return { flaw: "lapsed", detail: lapsed };
  // Go does not fall back on the common name.
  if (!leaf.checkHost(host, { subject: "never", partialWildcards: false }))
    return {
      flaw: "misnamed",
      detail: `the certificate is for ${leaf.subjectAltName ?? "no DNS name"}, and not ${host}`,
    };
  const roots = certificatesIn(caBundle);
  if (roots.length === 0) return { flaw: "bundle-empty", detail: "caBundle holds no certificate" };
  // Linkerd's chart puts the self-signed leaf itself in the bundle.
  if (roots.some(({ raw }) => raw.equals(leaf.raw))) return undefined;
  const { passed, detail } = trustOf(leaf, others, roots, now);
  return passed === false
    ? { flaw: "untrusted", detail: detail.replace("trust anchor", "certificate in caBundle") }
    : undefined;
}

/** The time that is left, if it is short. Nothing renews the certificates that Linkerd's chart makes. */
export function nearEnd({ validator, isInjected }: Webhook, leaf: X509Certificate, now: number): number | undefined {
  const [from, to] = [Date.parse(leaf.validFrom), Date.parse(leaf.validTo)];
  const isManual = validator?.mesh === "linkerd" && !isInjected;
  return to - now < Math.min(WARN_MS, isManual ? WARN_MS : (to - from) * LAST_SHARE) ? to - now : undefined;
}
