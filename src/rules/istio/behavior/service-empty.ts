import { addressesOf } from "../../../mesh/istio/branches.js";
import { emptinessOf, isIdle } from "../../../mesh/istio/emptiness.js";
import { routeOriginOf } from "../../../mesh/istio/origin.js";
import { hasSelector } from "../../../mesh/kube/services.js";
import { emptyService } from "../../kube/empty-service.js";
import { defineRule } from "../../rule.js";
import { judgedServices, judging } from "../object-subjects.js";
import { branches } from "../subjects.js";
import { deadBranch } from "../wording.js";
import { emptyServiceAlone } from "./service-empty-alone.js";

export const serviceEmpty = defineRule({
  id: "istio/service-empty",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["declared"],
  explains: ["istio/cluster-empty"],
  page: {
    title: "Kubernetes has no ready endpoint for the Service, or for its subset",
    cause:
      "Its selector matches nothing, its workload is scaled to zero or has no pods, no pod is ready, or its targetPort names no port. istiod leaves unready pods out of EDS. Where the mesh is why they are unready, this nests under that finding. With no call named, a workload that is scaled to zero is a warning. From the objects alone, a Service counts only if calls would reach it: the apex of a split and a leg without weight do not, nor does a controller's Service that no route leads to. One with WorkloadEntries, Jobs or CronJobs behind it is left alone.",
    fix: "The finding names the reason, and the object that it lies in.",
  },
  subjects: branches,
  check(branch, evidence) {
    const empty = emptinessOf(branch, evidence);
    if (!empty || empty.why === "subset") return [];
    // A pod that has just become ready is listed a moment later.
    if (empty.why === "slices" && hasSelector(empty.service) && !emptinessOf(branch, evidence.later())) return [];
    const { call, hop, label, name, senders } = branch;
    const { cause, ...parts } = emptyService(
      empty,
      {
        label,
        port: name?.port ?? call.target.port,
        addresses: addressesOf(branch, evidence),
        caller: { ...call.caller, pods: senders, node: senders[0]?.spec.nodeName },
        source: hop && routeOriginOf(hop, evidence)?.ref,
      },
      evidence,
    );
    return [{ ...parts, ...deadBranch(branch, cause), ...(isIdle(branch, evidence) && { effect: "later" }) }];
  },
  alone: judging(judgedServices, emptyServiceAlone),
});
