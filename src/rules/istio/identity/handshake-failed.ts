import { unwrap } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { hopsBehind, type Journey } from "../../../mesh/istio/journey.js";
import { isMutual, type Link } from "../../../mesh/istio/links.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { asClosed, HANDSHAKE_SYMPTOMS, lasts, SEEN_AS_HANDSHAKE } from "../security-subjects.js";
import { links } from "../subjects.js";
import { ownerOf } from "../wording.js";
import { isUnterminated, strictRefusalAt, takesNoTls, unansweredMtls } from "./disagreements.js";

/** What the proxies hold that cannot work, where nothing that is declared accounts for it. */
function unaccounted(link: Link, evidence: Evidence): { hop: Hop; detail: string } | undefined {
  const { hop } = link.branch;
  if (link.receiver !== "sidecar" && link.receiver !== "application") return undefined;
  if (isMutual(link.tls)) {
    const isUnaccounted = hop && isUnterminated(link, evidence) && !unansweredMtls(link, evidence);
    return isUnaccounted
      ? { hop, detail: `starts mTLS towards port ${link.port}, where no proxy expects it` }
      : undefined;
  }
  const closed = hopsBehind(link, evidence)
    .flatMap(asClosed)
    .find((each) => !strictRefusalAt(each, evidence));
  return closed && !takesNoTls(closed) ? { hop: closed, detail: closed.ending.detail } : undefined;
}

export const handshakeFailed = defineRule({
  id: "istio/handshake-failed",
  axis: "identity",
  stage: "server",
  views: ["declared", "held"],
  explains: HANDSHAKE_SYMPTOMS,
  page: {
    title: "The two proxies disagree about mTLS, and no declared object says why",
    cause:
      "In two samples one end uses mTLS and the other does not, though the PeerAuthentications and DestinationRules that are declared now agree. One proxy has not taken up a change, and this then nests under the rejection or the lost connection; or an EnvoyFilter has changed its TLS.",
    fix: "Mend whatever keeps that proxy from its config.",
  },
  subjects: links,
  check(link, evidence) {
    const found = unaccounted(link, evidence);
    const isStillThere = (journey: Journey): boolean =>
      journey.links.map(unwrap).some((each) => each.scope === link.scope && unaccounted(each, evidence.later()));
    if (!found || !lasts(link.call, evidence, isStillThere)) return [];
    const { hop, detail } = found;
    return [
      {
        culprit: ownerOf(hop, evidence),
        alternatives: [...link.branch.senders, ...link.pods].map((pod) => topOwner(pod, evidence)),
        effect: "fails",
        seenAs: SEEN_AS_HANDSHAKE,
        message: `The two ends of ${link.branch.label} disagree about mTLS under config that no declared object accounts for, so the connection is closed.`,
        evidence: [fromProxies(hop.pods, detail)],
        help: "Find out with meshdx xds status whether either proxy is behind, before you restart it.",
      },
    ];
  },
});
