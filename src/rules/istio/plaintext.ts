import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { meshConfigOf, meshConfigRef } from "../../mesh/istio/control-plane.js";
import { proxyName } from "../../mesh/istio/hops.js";
import { INJECT } from "../../mesh/istio/inventory/members.js";
import type { Link } from "../../mesh/istio/links.js";
import { hasSidecar, outboundBypass, PROXY_CONTAINER } from "../../mesh/istio/proxy.js";
import { type ClientTls, clientTlsOf, TLS_MODE_LABEL } from "../../mesh/istio/security/client-tls.js";
import { peerModeOf } from "../../mesh/istio/security/peer-authentication.js";
import { somePods } from "../../mesh/kube/pods.js";
import { type ObjectRef, shortName, withField } from "../../mesh/kube/refs.js";
import { annotationSource, topOwner } from "../../mesh/kube/workloads.js";
import { capitalize } from "../../support/text.js";

/** Why a link carries no Istio mTLS, and what to edit so that it does. */
export interface Plaintext {
  culprit: ObjectRef;
  /** As the start of a sentence. */
  cause: string;
  seen?: string;
  help: string;
}

export function labelSource(pod: Pod, label: string, evidence: Evidence): ObjectRef {
  const owner = topOwner(pod, evidence);
  return withField(owner, `${owner.kind === "Pod" ? "" : "spec.template."}metadata.labels["${label}"]`);
}

function atCaller({ call, branch: { senders } }: Link, pod: Pod, evidence: Evidence): Plaintext {
  const { caller, destination, target } = call;
  const who = `${somePods(senders, caller.podCount)} of ${caller.label}`;
  const ip = "service" in destination ? destination.service.spec.clusterIP : undefined;
  const bypass =
    hasSidecar(pod) && (outboundBypass(pod, ip, target.port) ?? outboundBypass(pod, undefined, target.port));
  if (bypass)
    return {
      culprit: annotationSource(pod, bypass, evidence),
      cause: `Calls to port ${target.port} skip the sidecar in ${who}`,
      seen: `pod ${pod.metadata.name} has ${bypass}`,
      help: "Remove the exclusion, so that the call passes through the caller's proxy.",
    };
  return withoutSidecar(pod, who, evidence);
}

export function withoutSidecar(pod: Pod, who: string, evidence: Evidence): Plaintext {
  const isOptedOut = pod.metadata.labels[INJECT] === "false";
  return {
    culprit: isOptedOut ? labelSource(pod, INJECT, evidence) : topOwner(pod, evidence),
    cause: `There is no sidecar in ${who}`,
    seen: `pod ${pod.metadata.name} has no container ${PROXY_CONTAINER}${isOptedOut ? `, and the label ${INJECT}=false` : ""}`,
    help: isOptedOut
      ? "Remove that label."
      : "Label its namespace or its pods for injection, and restart it: a sidecar is added only when a pod is made.",
  };
}

function atDestination({ call, port }: Link, pod: Pod, evidence: Evidence): Plaintext | undefined {
  const { mode, source } = peerModeOf(pod, port, call, evidence);
  if (mode === "DISABLE" && source)
    return {
      culprit: source,
      cause: `${shortName(source)} turns mTLS off on port ${port}`,
      help: "Set the mode to PERMISSIVE or STRICT.",
    };
  const label = pod.metadata.labels[TLS_MODE_LABEL];
  if (label !== "istio")
    return {
      culprit: labelSource(pod, TLS_MODE_LABEL, evidence),
      cause: `Pod ${pod.metadata.name} has a sidecar and is labelled as if it had none`,
      seen: `its label ${TLS_MODE_LABEL} is ${label ?? "unset"}, and callers start mTLS only where it is istio`,
      help: "Remove that label from the template: the injector sets it.",
    };
  if (meshConfigOf(call.install, evidence)?.enableAutoMtls !== false) return undefined;
  return {
    culprit: meshConfigRef(call.install, "enableAutoMtls"),
    cause: "Automatic mTLS is off for the whole mesh",
    help: "Turn it on, or give this host a DestinationRule with the TLS mode ISTIO_MUTUAL.",
  };
}

/** Undefined where nothing that is declared accounts for it. */
export function whyPlaintext(link: Link, destination: Pod, evidence: Evidence): Plaintext | undefined {
  const {
    hop,
    name,
    senders: [sender],
    label,
  } = link.branch;
  if (!sender) return undefined;
  if (!hop) return atCaller(link, sender, evidence);
  if (!name)
    return {
      culprit: topOwner(sender, evidence),
      cause: `${capitalize(proxyName(hop))} knows no Service for ${link.call.label} and passes the call through`,
      help: "Dial a Service that the caller's proxy knows, on a port that it declares. To reach single pods, use a headless Service.",
    };
  const own = clientTlsOf(link, evidence);
  if (!own) return link.tls ? undefined : atDestination(link, destination, evidence);
  return byDestinationRule(own, label);
}

export function byDestinationRule(own: Pick<ClientTls, "ref" | "mode">, label: string): Plaintext {
  return {
    culprit: withField(own.ref, `${own.ref.field}.mode`),
    cause: `${shortName(own.ref)} sets the TLS mode for ${label} to ${own.mode}`,
    help: "Remove its tls setting, so that mTLS is automatic, or set the mode to ISTIO_MUTUAL.",
  };
}
