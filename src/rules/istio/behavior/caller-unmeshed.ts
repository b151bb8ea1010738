import { hostOf } from "../../../mesh/istio/call.js";
import { meshConfigOf } from "../../../mesh/istio/control-plane.js";
import { isExportedTo } from "../../../mesh/istio/declared.js";
import { hasSidecar, outboundBypass, PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { isForSidecars, namesHost, virtualServicesFor } from "../../../mesh/istio/virtual-services.js";
import { somePods } from "../../../mesh/kube/pods.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { annotationSource, topOwner } from "../../../mesh/kube/workloads.js";
import { defineRule, only } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { branches } from "../subjects.js";

export const callerUnmeshed = defineRule({
  id: "istio/caller-unmeshed",
  axis: "behavior",
  stage: "caller",
  views: ["declared"],
  explains: ["istio/service-empty"],
  page: {
    title: "The host has a VirtualService, and the call passes through no proxy at its caller",
    cause:
      "Routes, timeouts and retries are applied by the caller's sidecar. A caller that has none, or whose annotations exclude this port or address from it, goes straight to the Service.",
    fix: "Inject the caller and restart it, or remove the exclusion.",
  },
  subjects: only(branches, ({ hop, call }) => !hop && call.origin === "named"),
  check({ call, senders: [pod], senders }, evidence) {
    const { caller, destination, target } = call;
    const mesh = meshConfigOf(call.install, evidence);
    const skipped = virtualServicesFor(call, evidence).find(
      (service) =>
        isForSidecars(service) &&
        namesHost(service, hostOf(call), call) &&
        isExportedTo(service, caller.namespace, mesh),
    );
    if (!pod || !skipped) return [];
    const bypass = hasSidecar(pod)
      ? outboundBypass(pod, "service" in destination ? destination.service.spec.clusterIP : undefined, target.port)
      : undefined;
    return [
      {
        culprit: bypass ? annotationSource(pod, bypass, evidence) : topOwner(pod, evidence),
        alternatives: [refOf(skipped)],
        effect: "inert",
        message: `${shortName(refOf(skipped))} has no effect on this call: ${bypass ? "it is excluded from the sidecar" : "there is no sidecar"} in ${somePods(senders, caller.podCount)}.`,
        evidence: [fromKubernetes(bypass ? `the pod has ${bypass}` : `the pod has no container ${PROXY_CONTAINER}`)],
        help: bypass ? "Remove the exclusion." : "Label its namespace or its pods for injection, and restart it.",
      },
    ];
  },
});
