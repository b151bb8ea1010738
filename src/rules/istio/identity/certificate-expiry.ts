import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { istiodRef } from "../../../mesh/istio/control-plane.js";
import { PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { credentialsOf } from "../../../mesh/istio/security/certificates.js";
import { eachProxy } from "../../../mesh/istio/sync/connection.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { formatRelative } from "../../../support/duration.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { HANDSHAKE_SYMPTOMS, SEEN_AS_HANDSHAKE, usesMtls } from "../security-subjects.js";
import { ends } from "../subjects.js";

/** The agent renews at half of a certificate's life, so past this its renewals have been failing. */
const OVERDUE_SHARE = 0.85;
/** istiod dates a certificate back by this, against skewed clocks. */
const BACKDATED_MS = 120_000;

interface Aged {
  pod: Pod;
  endsAt: number;
}

function overdueIn(pod: Pod, evidence: Evidence): Aged | undefined {
  const [own] = credentialsOf(pod, evidence).chain;
  if (!own) return undefined;
  const endsAt = Date.parse(own.validTo);
  const issuedAt = Math.min(endsAt, Date.parse(own.validFrom) + BACKDATED_MS);
  return evidence.now > issuedAt + OVERDUE_SHARE * (endsAt - issuedAt) ? { pod, endsAt } : undefined;
}

export const certificateExpiry = defineRule({
  id: "istio/certificate-expiry",
  axis: "identity",
  stage: "caller",
  stream: "sds",
  views: ["held"],
  explains: HANDSHAKE_SYMPTOMS,
  page: {
    title: "A proxy's certificate has expired, or is overdue for renewal",
    cause:
      "A proxy's agent renews its certificate at half of its life, which is 24 hours by default. One that cannot reach its CA stays Ready, and fails every new mTLS handshake once the certificate ends; open connections go on. Past 85% of that life it is a warning, as is an expired certificate that this call does not use. Times are compared with this machine's clock.",
    fix: "Let the pod reach istiod, or mend the CA, then restart the pod.",
  },
  subjects: ends,
  check(end, evidence) {
    const { owner, podCount, install } = end;
    const overdue = eachProxy(end, evidence, (pod) => overdueIn(pod, evidence));
    const expired = overdue.filter(({ endsAt }) => endsAt <= evidence.now);
    const affected = expired.length > 0 ? expired : overdue;
    const [first] = affected;
    if (!first) return [];
    const pods = affected.map(({ pod }) => pod);
    const state =
      expired.length > 0
        ? "has expired, so every new mTLS connection there fails"
        : "is overdue for renewal, and mTLS will fail there when it ends";
    return [
      {
        culprit: owner,
        alternatives: [istiodRef(install)],
        effect: expired.length > 0 && usesMtls(end, pods, evidence) ? "fails" : "later",
        seenAs: SEEN_AS_HANDSHAKE,
        message: `The certificate in ${somePods(pods, podCount)} of ${shortName(owner)} ${state}.`,
        evidence: [fromProxies([first.pod], `its certificate's end is ${formatRelative(first.endsAt - evidence.now)}`)],
        help: "Its agent's log says why it cannot renew. Make sure that the pod can reach istiod before you restart it: a new pod cannot start without a certificate.",
        kubectl: ["logs", first.pod.metadata.name, "-c", PROXY_CONTAINER, "--tail", "50"],
      },
    ];
  },
});
