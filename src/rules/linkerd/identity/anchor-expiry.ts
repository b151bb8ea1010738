import { optional } from "../../../evidence/attempt.js";
import {
  type Anchor,
  describeAnchors,
  meshAnchors,
  podAnchors,
  trustRootsRef,
} from "../../../mesh/linkerd/certificates.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { uniqueBy } from "../../../support/collections.js";
import { DAY_MS, formatRelative } from "../../../support/duration.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { proxyGroups } from "../subjects.js";
import { CERTIFICATE_SYMPTOMS } from "./symptoms.js";

const WARN_MS = 60 * DAY_MS;

const endOf = (anchors: readonly Anchor[]): number => Math.max(...anchors.map(({ expiresAt }) => expiresAt));

export const anchorExpiry = defineRule({
  id: "linkerd/anchor-expiry",
  axis: "identity",
  stage: "control-plane",
  views: ["declared"],
  explains: CERTIFICATE_SYMPTOMS,
  page: {
    title: "The trust anchors have expired, or soon will",
    cause:
      "Once the last anchor ends, the identity service can no longer verify its issuer and signs nothing. Each pod holds the copy that it was injected with. It warns 60 days ahead, since a rotation takes two restarts of every meshed pod.",
    fix: "Add a new anchor to the bundle, restart the meshed pods, then move the issuer under it.",
  },
  subjects: proxyGroups,
  check({ install, pods }, evidence) {
    const bundle = optional(() => meshAnchors(install, evidence));
    // A pod whose copy is older than a renewed bundle is for anchors-mismatch.
    const anchors = bundle ?? pods.flatMap((pod) => podAnchors(pod, evidence));
    const leftMs = endOf(anchors) - evidence.now;
    if (anchors.length === 0 || leftMs > WARN_MS) return [];
    return [
      {
        culprit: trustRootsRef(install),
        effect: leftMs <= 0 ? "fails" : "later",
        seenAs: SEEN_AS.hangs,
        message:
          leftMs <= 0
            ? "Every trust anchor has expired, so no certificate can be issued or renewed."
            : `The last trust anchor expires ${formatRelative(leftMs)}, and no certificate can be issued after that.`,
        evidence: [
          fromKubernetes(
            `${describeAnchors(uniqueBy(anchors, ({ fingerprint }) => fingerprint))} ends at ${new Date(endOf(anchors)).toISOString()}`,
          ),
        ],
        help: "Rotate the anchor: add a new one to the bundle, restart the meshed pods, then replace the issuer.",
      },
    ];
  },
});
