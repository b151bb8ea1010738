import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { workloadLabel } from "../../../mesh/kube/workloads.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes, present } from "../wording.js";

export const scaledToZero = defineRule({
  id: "linkerd/scaled-to-zero",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The workload behind the Service is scaled to zero",
    cause:
      "The Service has no endpoints. As the only backend it fails every call. As one leg of a split, its share fails for the first 3s after the caller's proxy wakes, and then the other legs take everything. With no call named this is a warning.",
    fix: "Scale the workload up, or take its weight out of the split.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    if (empty.why !== "scaled-to-zero") return [];
    const workload = refOf(empty.workload, "spec.replicas");
    return [
      {
        culprit: workload,
        alternatives: present(leg.backend.source, refOf(empty.service)),
        ...deadLeg(leg, `${shortName(workload)} is scaled to zero, so ${leg.label} has no endpoints`, evidence),
        evidence: [
          fromKubernetes(
            `Service ${empty.service.metadata.name} selects no pod, and ${shortName(workload)} has 0 replicas`,
          ),
        ],
        help: `Scale it up${leg.backend.source ? `, or give it no weight in ${shortName(leg.backend.source)}` : ""}.`,
        kubectl: workload.managedBy ? undefined : ["scale", workloadLabel(workload), "--replicas=1"],
      },
    ];
  },
});
