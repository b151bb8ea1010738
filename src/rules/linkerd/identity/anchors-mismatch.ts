import { optional } from "../../../evidence/attempt.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { oldestFirst, shortName } from "../../../mesh/kube/refs.js";
import { cutOffPods } from "../../../mesh/linkerd/balancers.js";
import {
  type Anchor,
  describeAnchors,
  meshAnchors,
  podAnchors,
  shareAnAnchor,
  trustRootsRef,
} from "../../../mesh/linkerd/certificates.js";
import { SEEN_AS } from "../../../mesh/linkerd/statuses.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies, present, restart } from "../../wording.js";
import { proxyGroups } from "../subjects.js";
import { CERTIFICATE_SYMPTOMS } from "./symptoms.js";

export const anchorsMismatch = defineRule({
  id: "linkerd/anchors-mismatch",
  axis: "identity",
  stage: "caller",
  views: ["declared", "held"],
  explains: CERTIFICATE_SYMPTOMS,
  page: {
    title: "A pod trusts other roots than the mesh or its peer",
    cause:
      "A pod keeps the anchors that it was injected with. After a rotation, one that was not restarted stays Ready while its handshakes fail. It is an error when its proxy is cut off from the control plane, or shares no root with the other end. One that only lacks a new root, and still works, is a warning.",
    fix: "Restart the pod, so that it is injected with the present bundle.",
  },
  subjects: proxyGroups,
  check({ install, owner, pods, podCount, peers }, evidence) {
    const bundle = optional(() => meshAnchors(install, evidence));
    const anchorsOf = (pod: Pod): Anchor[] => podAnchors(pod, evidence);
    const lacks = (pod: Pod, wanted: readonly Anchor[]): boolean =>
      anchorsOf(pod).length > 0 && wanted.some((anchor) => !shareAnAnchor([anchor], anchorsOf(pod)));
    const others = [...peers, ...pods].filter((pod) => anchorsOf(pod).length > 0);
    const suspects = pods.filter((pod) => lacks(pod, bundle ?? others.flatMap(anchorsOf)));
    if (suspects.length === 0) return [];
    const cutOff = cutOffPods(suspects, evidence);
    const strangersTo = (pod: Pod): Pod[] =>
      peers.filter((peer) => anchorsOf(peer).length > 0 && !shareAnAnchor(anchorsOf(pod), anchorsOf(peer)));
    // Of two strangers, the one that is cut off is at fault; failing that the one off the bundle, or else the older.
    const isOdd = (pod: Pod): boolean =>
      strangersTo(pod).some(
        (peer) =>
          cutOffPods([peer], evidence).length === 0 && (bundle !== undefined || oldestFirst([pod, peer])[0] === pod),
      );
    const broken = suspects.filter((pod) => cutOff.includes(pod) || isOdd(pod));
    const [first] = broken.length > 0 || !bundle ? broken : suspects;
    if (!first) return [];
    const affected = broken.length > 0 ? broken : suspects;
    const reference =
      bundle ??
      others
        .flatMap(anchorsOf)
        .filter((anchor) => !shareAnAnchor([anchor], anchorsOf(first)))
        .slice(0, 1);
    return [
      {
        culprit: owner,
        alternatives: [trustRootsRef(install)],
        effect: broken.length > 0 ? "fails" : "later",
        seenAs: [...SEEN_AS.hangs, "500"],
        message: `The proxy in ${somePods(affected, podCount)} of ${shortName(owner)} ${broken.length > 0 ? "trusts other roots than its peers, so its TLS handshakes fail" : "lacks a root of the present bundle, and will fail once the issuer is under that root"}.`,
        evidence: present(
          fromKubernetes(
            `pod ${first.metadata.name} trusts ${describeAnchors(anchorsOf(first))}; ${bundle ? "the bundle holds" : "its peers trust"} ${describeAnchors(reference)}`,
          ),
          cutOff.length > 0 ? fromProxies(cutOff, "has no connection to the control plane") : undefined,
        ),
        help: "Restart it, to inject the present bundle. If the anchors are written into its template, remove them there.",
        kubectl: restart(owner, affected, podCount),
      },
    ];
  },
});
