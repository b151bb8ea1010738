import type { Evidence } from "../../../evidence/evidence.js";
import type { PeerAuthentication } from "../../../evidence/istio/objects.js";
import { PEER_AUTHENTICATIONS } from "../../../evidence/istio/resources.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { type ObjectRef, refOf } from "../../kube/refs.js";
import { rootNamespaceOf } from "../control-plane.js";
import { namespaceOf } from "../declared.js";
import { attachedTo, hasSelector, type PolicyAsker } from "./attachment.js";

/** What a pod's proxy is told to ask of those who connect to one port. */
export interface PeerMode {
  /** Absent where it would come from a namespace that may not be read. */
  mode?: string;
  source?: ObjectRef;
  /** The policy that selects the pod. */
  own?: PeerAuthentication;
  /** Of the pod's namespace, and without effect on it: an older one wins, or they select other pods. */
  shadowed: PeerAuthentication[];
  unselecting: PeerAuthentication[];
}

const isSet = (mode: string | undefined): boolean => mode !== undefined && mode !== "UNSET";

/** What one policy says of a port. Only a policy with a selector has a say on single ports. */
export function settingOf(
  policy: PeerAuthentication | undefined,
  port: number,
): Pick<PeerMode, "mode" | "source"> | undefined {
  if (!policy) return undefined;
  const { mtls, portLevelMtls } = policy.spec;
  const forPort = hasSelector(policy) ? portLevelMtls?.[port]?.mode : undefined;
  if (isSet(forPort)) return { mode: forPort, source: refOf(policy, `spec.portLevelMtls["${port}"].mode`) };
  return isSet(mtls?.mode) ? { mode: mtls?.mode, source: refOf(policy, "spec.mtls.mode") } : undefined;
}

/** The port's own setting, then the workload's, the namespace's and the mesh's. At each level only the oldest policy counts. */
export function peerModeOf(pod: KubeObject, port: number, call: PolicyAsker, evidence: Evidence): PeerMode {
  const { applied, others, hidden } = attachedTo(PEER_AUTHENTICATIONS, pod, call, evidence);
  const root = rootNamespaceOf(call.install, evidence);
  const isLocal = (policy: PeerAuthentication): boolean =>
    namespaceOf(policy) === namespaceOf(pod) && namespaceOf(policy) !== root;
  const levels = [
    applied.find((policy) => isLocal(policy) && hasSelector(policy)),
    applied.find((policy) => isLocal(policy) && !hasSelector(policy)),
    applied.find((policy) => !isLocal(policy) && !hasSelector(policy)),
  ];
  const fallback = hidden.includes(root) ? {} : { mode: "PERMISSIVE" };
  return {
    ...(levels.map((policy) => settingOf(policy, port)).find(Boolean) ?? fallback),
    own: levels[0],
    shadowed: applied.filter((policy) => isLocal(policy) && !levels.includes(policy)),
    unselecting: others.filter(isLocal),
  };
}
