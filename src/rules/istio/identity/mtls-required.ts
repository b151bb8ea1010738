import type { Evidence } from "../../../evidence/evidence.js";
import type { PeerAuthentication } from "../../../evidence/istio/objects.js";
import { proxyName } from "../../../mesh/istio/hops.js";
import { hasSelector, strayOf } from "../../../mesh/istio/security/attachment.js";
import { type PeerMode, settingOf } from "../../../mesh/istio/security/peer-authentication.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, fromProxies, present } from "../../wording.js";
import type { Plaintext } from "../plaintext.js";
import { type ClosedHop, closedHops, HANDSHAKE_SYMPTOMS, SEEN_AS_HANDSHAKE } from "../security-subjects.js";
import { strictRefusalAt } from "./disagreements.js";
import { exceptionAtServicePort, mtlsRequiredAlone } from "./mtls-required-alone.js";

/** An exception to STRICT that was written for this port, and misses it. */
function missedException(
  { own, shadowed, unselecting }: PeerMode,
  { link, pod, call }: ClosedHop,
  evidence: Evidence,
): Plaintext | undefined {
  const isOpen = (policy: PeerAuthentication | undefined, port: number): boolean =>
    ["PERMISSIVE", "DISABLE"].includes(settingOf(policy, port)?.mode ?? "");
  const dialled = link.branch.name?.port ?? call.target.port;
  if (own?.spec.portLevelMtls?.[dialled] && isOpen(own, dialled))
    return exceptionAtServicePort(own, dialled, link.port);
  const loser = shadowed.find((policy) => isOpen(policy, link.port) && hasSelector(policy) === (own !== undefined));
  if (loser)
    return {
      culprit: refOf(loser),
      cause: `${shortName(refOf(loser))} would admit plaintext, but an older policy for the same pods wins`,
      help: "Merge the two into one.",
    };
  return unselecting.flatMap((policy) => {
    const stray = isOpen(policy, link.port) ? strayOf(policy, pod, evidence) : undefined;
    const cause = `${shortName(refOf(policy))} would admit plaintext, but ${stray?.why}`;
    return stray?.isNear ? [{ culprit: refOf(policy, stray.field), cause, help: stray.help }] : [];
  })[0];
}

export const mtlsRequired = defineRule({
  id: "istio/mtls-required",
  axis: "identity",
  stage: "server",
  stream: "lds",
  views: ["declared", "held"],
  explains: [...HANDSHAKE_SYMPTOMS, "istio/caller-unmeshed"],
  page: {
    title: "The destination demands Istio's mTLS, and the call comes without it",
    cause:
      "Under a STRICT PeerAuthentication the destination's proxy closes every connection that has no mesh certificate. A caller with a proxy gets 503, and one without a reset; there is no 403. The finding names what keeps the call from using mTLS: a DestinationRule, a caller without a sidecar, an excluded port, a call that is passed through, or a wrong tlsMode label. If an exception was written for this port and misses it, it names that. From the objects alone, it finds a DestinationRule with the mode DISABLE or SIMPLE and, as a warning, an exception that names the Service's port.",
    fix: "Let the call use mTLS, or make that port PERMISSIVE.",
  },
  subjects: closedHops,
  check(hop, evidence) {
    const { link, pods, ending } = hop;
    const refusal = strictRefusalAt(hop, evidence);
    if (!refusal) return [];
    const { peer, why } = refusal;
    const exception = link.tls ? undefined : missedException(peer, hop, evidence);
    const { culprit, cause, help } = exception ?? why;
    const demand = peer.source ? shortName(peer.source) : "the mesh";
    const outcome = link.branch.hop?.trace.isHttp ? ", which the caller sees as 503" : "";
    return [
      {
        culprit,
        alternatives: present(why.culprit, peer.source),
        effect: "fails",
        seenAs: SEEN_AS_HANDSHAKE,
        message: `${cause}, and ${demand} demands mTLS on port ${link.port}, so ${proxyName(hop)} closes the connection${outcome}.`,
        evidence: present(
          exception && fromKubernetes(why.cause),
          why.seen === undefined ? undefined : fromKubernetes(why.seen),
          fromProxies(
            pods,
            ending.why === "no-chain" ? `port ${link.port} has no filter chain for plaintext` : ending.detail,
          ),
        ),
        help,
      },
    ];
  },
  alone: mtlsRequiredAlone,
});
