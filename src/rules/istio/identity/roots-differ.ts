import type { X509Certificate } from "node:crypto";
import { mapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { publishedRoots } from "../../../evidence/istio/resources.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { certificatesIn, signs, subjectOf } from "../../../mesh/certificates.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { hopsBehind } from "../../../mesh/istio/journey.js";
import { isMutual } from "../../../mesh/istio/links.js";
import { type Credentials, credentialsOf } from "../../../mesh/istio/security/certificates.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { fullName, oldestFirst, shortName } from "../../../mesh/kube/refs.js";
import { siblingCount, topOwner } from "../../../mesh/kube/workloads.js";
import { groupBy, unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies, restart } from "../../wording.js";
import { HANDSHAKE_SYMPTOMS } from "../security-subjects.js";
import { links } from "../subjects.js";
import { handshakeFails } from "./disagreements.js";

/** Whether a chain leads to one of these roots. Its dates are other rules' concern. */
function leadsTo({ chain }: Credentials, roots: readonly X509Certificate[]): boolean {
  return chain.length === 0 || roots.length === 0 || chain.some((link) => roots.some((root) => signs(root, link)));
}

const describe = (roots: readonly X509Certificate[]): string =>
  listOf(
    roots.map((root) => `${subjectOf(root)} (${root.fingerprint256.replaceAll(":", "").slice(0, 12).toLowerCase()})`),
  );

/** The end that is left behind: the one whose certificate the published root does not cover, or else the older. */
function leftBehind(pair: [Pod, Pod], evidence: Evidence): Pod {
  const isCovered = (pod: Pod): boolean => {
    const published = certificatesIn(evidence.maybe(publishedRoots(namespaceOf(pod))) ?? "");
    const own = credentialsOf(pod, evidence);
    return leadsTo(own, published) && published.every((root) => own.roots.some((each) => signs(each, root)));
  };
  const covered = mapTogether(pair, isCovered);
  return (covered[0] === covered[1] ? oldestFirst(pair)[0] : pair[covered.indexOf(false)]) ?? pair[0];
}

export const rootsDiffer = defineRule({
  id: "istio/roots-differ",
  axis: "identity",
  stage: "endpoints",
  stream: "sds",
  views: ["held"],
  explains: HANDSHAKE_SYMPTOMS,
  page: {
    title: "The two ends do not trust each other's root",
    cause:
      "Each proxy verifies the other's chain against the roots that it holds. After the mesh's CA is replaced, a pod keeps its old certificate until it renews or restarts, and calls between old and new pods get 503 UF. The finding names the end that does not fit the root in ConfigMap istio-ca-root-cert.",
    fix: "Restart the workloads that hold the old root. To replace a CA without failures, first add the new root to the old one's bundle.",
  },
  subjects: only(links, ({ tls, receiver }) => isMutual(tls) && receiver === "sidecar"),
  check(link, evidence) {
    const { senders } = link.branch;
    const terminating = hopsBehind(link, evidence).flatMap(({ pods, trace }) => (trace.stream.tls ? pods : []));
    const pairs = senders.flatMap((sender) => terminating.map((pod): [Pod, Pod] => [sender, pod]));
    const broken = pairs.filter(([sender, pod]) => {
      const [ours, theirs] = [credentialsOf(sender, evidence), credentialsOf(pod, evidence)];
      return !leadsTo(ours, theirs.roots) || !leadsTo(theirs, ours.roots);
    });
    const behind = unique(mapTogether(broken, (pair) => leftBehind(pair, evidence)));
    return [...groupBy(behind, (pod) => fullName(topOwner(pod, evidence))).values()].map((pods) => {
      const owner = topOwner(pods[0], evidence);
      const podCount = siblingCount(pods[0], evidence);
      const pair = broken.find((each) => each.includes(pods[0])) ?? [];
      return {
        ...handshakeFails(
          link,
          `The proxy in ${somePods(pods, podCount)} of ${shortName(owner)} is under another root than its peer`,
        ),
        culprit: owner,
        alternatives: pair.map((pod) => topOwner(pod, evidence)),
        evidence: pair.map((pod) => fromProxies([pod], `trusts ${describe(credentialsOf(pod, evidence).roots)}`)),
        help: "Restart it, so that it gets a certificate from the present CA. If it mounts certificates of its own, replace those.",
        kubectl: restart(owner, pods, podCount),
      };
    });
  },
});
