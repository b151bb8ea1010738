import type { Evidence } from "../../evidence/evidence.js";
import { somePods } from "../../mesh/kube/pods.js";
import { annotationSource } from "../../mesh/kube/workloads.js";
import type { Call } from "../../mesh/linkerd/call.js";
import { isMeshed, PROXY_CONTAINER, SKIP_OUTBOUND_PORTS } from "../../mesh/linkerd/proxy.js";
import type { Draft } from "../rule.js";
import { fromKubernetes } from "../wording.js";

/** Why a caller's call does not pass through a proxy, and what to edit so that it does. */
export function unproxiedCaller(
  { caller, port }: Pick<Call, "caller" | "port">,
  evidence: Evidence,
): (Pick<Draft, "culprit" | "evidence" | "help"> & { why: string }) | undefined {
  const [pod] = caller.pods;
  if (!pod || caller.proxied) return undefined;
  const who = `${somePods(caller.pods, caller.podCount)} of ${caller.label}`;
  if (isMeshed(pod)) {
    return {
      culprit: annotationSource(pod, SKIP_OUTBOUND_PORTS, evidence),
      why: `Calls to port ${port} skip the proxy in ${who}`,
      evidence: [fromKubernetes("the pod's skipped ports or subnets cover this call")],
      help: "Stop skipping it. If it is not HTTP, mark the port opaque instead.",
    };
  }
  const inject = pod.metadata.annotations["linkerd.io/inject"];
  return {
    culprit: annotationSource(pod, "linkerd.io/inject", evidence),
    why: `There is no proxy in ${who}`,
    evidence: [
      fromKubernetes(
        `pod ${pod.metadata.name} has no ${PROXY_CONTAINER} container, and its linkerd.io/inject is ${inject ?? "unset"}`,
      ),
    ],
    help: "Set linkerd.io/inject to enabled, and restart the pods: the proxy is added only when a pod is made.",
  };
}
