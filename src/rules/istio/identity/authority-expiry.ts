import type { X509Certificate } from "node:crypto";
import { signs, subjectOf } from "../../../mesh/certificates.js";
import { istiodRef } from "../../../mesh/istio/control-plane.js";
import { type Credentials, credentialsOf } from "../../../mesh/istio/security/certificates.js";
import { eachProxy } from "../../../mesh/istio/sync/connection.js";
import { DAY_MS, formatRelative } from "../../../support/duration.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { HANDSHAKE_SYMPTOMS, SEEN_AS_HANDSHAKE, usesMtls } from "../security-subjects.js";
import { ends } from "../subjects.js";

const WARN_MS = 30 * DAY_MS;
/** istiod renews its own root with a fifth of its life left, and a short-lived intermediate is renewed late too. */
const WARN_SHARE = 0.1;

const endOf = ({ validTo }: X509Certificate): number => Date.parse(validTo);

/** The CA above the proxy's certificate that ends first. Of a root that was renewed, the newest copy counts. */
function firstToEnd({ chain: [own, ...above], roots }: Credentials): X509Certificate | undefined {
  const candidates = [...roots, ...above].sort((a, b) => endOf(b) - endOf(a));
  const path: X509Certificate[] = [];
  for (let child = own; child && !roots.includes(child); ) {
    const below: X509Certificate = child;
    child = candidates.find((each) => !path.includes(each) && signs(each, below));
    if (child) path.push(child);
  }
  return path.sort((a, b) => endOf(a) - endOf(b))[0];
}

export const authorityExpiry = defineRule({
  id: "istio/authority-expiry",
  axis: "identity",
  stage: "control-plane",
  stream: "sds",
  views: ["held"],
  explains: [...HANDSHAKE_SYMPTOMS, "istio/certificate-expiry", "istio/certificate-missing"],
  page: {
    title: "The mesh's root or intermediate CA has expired, or soon will",
    cause:
      "Every certificate below it then fails, at both ends of every mTLS connection. It is read from the chain and the roots that the proxies hold, never from a Secret, so the Secret that is named is the usual one for such a chain. It warns in the last tenth of the CA's life, and at most 30 days ahead.",
    fix: "Renew the CA, restart istiod, then restart the meshed pods.",
  },
  subjects: ends,
  check(end, evidence) {
    const { install } = end;
    return eachProxy(end, evidence, (pod): Draft[] => {
      const credentials = credentialsOf(pod, evidence);
      const authority = firstToEnd(credentials);
      if (!authority) return [];
      const leftMs = endOf(authority) - evidence.now;
      if (leftMs > Math.min(WARN_MS, WARN_SHARE * (endOf(authority) - Date.parse(authority.validFrom)))) return [];
      // The root that istiod makes for itself has only an organization.
      const isIstiods = /^O=[^\n]*$/.test(authority.subject);
      const name = `${credentials.roots.includes(authority) ? "root" : "intermediate CA"} ${subjectOf(authority)}`;
      return [
        {
          culprit: { kind: "Secret", namespace: install.namespace, name: isIstiods ? "istio-ca-secret" : "cacerts" },
          alternatives: [istiodRef(install)],
          effect: leftMs <= 0 && usesMtls(end, [pod], evidence) ? "fails" : "later",
          seenAs: SEEN_AS_HANDSHAKE,
          message: `The mesh's ${name} ${leftMs <= 0 ? "has expired, so every new mTLS connection fails" : "is about to expire, and mTLS will then fail"}.`,
          evidence: [fromProxies([pod], `its end is ${formatRelative(leftMs)}`)],
          help: "Renew the CA, restart istiod, then restart the meshed pods. If it has been renewed already, these pods still hold the old one.",
        },
      ];
    }).flat();
  },
});
