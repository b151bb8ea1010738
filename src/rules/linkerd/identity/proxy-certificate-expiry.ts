import { somePods } from "../../../mesh/kube/pods.js";
import { shortName } from "../../../mesh/kube/refs.js";
import { issuerRef } from "../../../mesh/linkerd/certificates.js";
import { componentRef } from "../../../mesh/linkerd/control-plane.js";
import { certificateTimes } from "../../../mesh/linkerd/counters.js";
import { readProxies } from "../../../mesh/linkerd/held.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { formatRelative } from "../../../support/duration.js";
import { defineRule } from "../../rule.js";
import { fromProxies, present, restart } from "../../wording.js";
import { proxyGroups } from "../subjects.js";
import { HANDSHAKE_SYMPTOMS } from "./symptoms.js";

/** A proxy renews at 70% of its certificate's life, so past this its renewals have been failing. */
const OVERDUE_SHARE = 0.85;

export const proxyCertificateExpiry = defineRule({
  id: "linkerd/proxy-certificate-expiry",
  axis: "identity",
  stage: "caller",
  views: ["held"],
  explains: HANDSHAKE_SYMPTOMS,
  page: {
    title: "A proxy's certificate has expired, or is overdue for renewal",
    cause:
      "A proxy renews its certificate at 70% of its life. One that cannot stays Ready, often counts no error, and fails every new handshake once the certificate ends. Past 85% it is a warning.",
    fix: "Mend the issuer or the identity service if they are at fault, then restart the pod.",
  },
  subjects: proxyGroups,
  check({ install, owner, pods, podCount }, evidence) {
    const times = readProxies(pods, evidence).flatMap(({ pod, metrics }) =>
      present(certificateTimes(metrics)).map((time) => ({ pod, ...time })),
    );
    const expired = times.filter(({ expiresAt }) => expiresAt <= evidence.now);
    const overdue = times.filter(
      ({ refreshedAt, expiresAt }) =>
        refreshedAt !== undefined && evidence.now > refreshedAt + OVERDUE_SHARE * (expiresAt - refreshedAt),
    );
    const affected = expired.length > 0 ? expired : overdue;
    const [first] = affected;
    if (!first) return [];
    const affectedPods = affected.map(({ pod }) => pod);
    return [
      {
        culprit: owner,
        alternatives: [issuerRef(install), componentRef(install, "identity")],
        effect: expired.length > 0 ? "fails" : "later",
        seenAs: SEEN_AS.hangs,
        message: `The certificate in ${somePods(affectedPods, podCount)} of ${shortName(owner)} ${expired.length > 0 ? "has expired, so every new mTLS connection there fails" : "is overdue for renewal, and calls will fail when it ends"}.`,
        evidence: [
          fromProxies([first.pod], `its certificate's end is ${formatRelative(first.expiresAt - evidence.now)}`),
        ],
        help: "Make sure that the issuer is valid and the identity service is up before you restart it: a new pod cannot start without them.",
        kubectl: restart(owner, affectedPods, podCount),
      },
    ];
  },
});
