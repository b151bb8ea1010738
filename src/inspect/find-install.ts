import { optional } from "../evidence/attempt.js";
import { Evidence } from "../evidence/evidence.js";
import type { Pod } from "../evidence/kube-objects.js";
import { livePods } from "../mesh/kube/pods.js";
import { controlPlanePods } from "../mesh/linkerd/control-plane.js";
import { type Install, installOf, USUAL_NAMESPACE } from "../mesh/linkerd/install.js";
import { CONTROL_PLANE_LABEL, proxySettings } from "../mesh/linkerd/proxy.js";
import type { Inquiry, ViewName } from "./inquiry.js";

/**
 * Get needs only the cluster's domain and its IP families. The identity pod's proxy has both, which saves
 * fetching and parsing the chart's values.
 */
function fromControlPlanePods(namespace: string, evidence: Evidence): Install | undefined {
  const pods = evidence.maybe(controlPlanePods(namespace)) ?? [];
  const pod = pods.find((each) => proxySettings(each).LINKERD2_PROXY_DESTINATION_SVC_ADDR?.includes(".svc."));
  const install = pod && installOf([pod], namespace, new Evidence({ capturedAt: "", entries: new Map() }));
  // That a proxy listens on IPv6 does not prove that the controller serves such addresses.
  return install?.ipv6 ? undefined : install;
}

/** The control plane that serves the caller, found with as little reading as will do. */
export function findInstall(view: ViewName, inquiry: Inquiry, callers: readonly Pod[], evidence: Evidence): Install {
  const { target, namespace, meshNamespace } = inquiry;
  const likely = meshNamespace ?? callers[0]?.metadata.labels[CONTROL_PLANE_LABEL] ?? USUAL_NAMESPACE;
  const quick = view === "endpoints" ? fromControlPlanePods(likely, evidence) : undefined;
  if (quick) return quick;
  const install = installOf(callers, meshNamespace, evidence);
  if (install.defaultInboundPolicy !== undefined) return install;
  // A namespace's pods can be a long list, so they are read only when the likely place has no control plane.
  const neighbours = optional(() => livePods(target.type === "authority" ? namespace : target.namespace, evidence));
  return installOf([...callers, ...(neighbours ?? [])], meshNamespace, evidence);
}
