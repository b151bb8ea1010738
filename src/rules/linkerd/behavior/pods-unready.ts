import { somePods, whyUnready } from "../../../mesh/kube/pods.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { groupBy } from "../../../support/collections.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes } from "../wording.js";

export const podsUnready = defineRule({
  id: "linkerd/pods-unready",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "No pod behind the Service is ready",
    cause:
      "Get serves only ready endpoints. Where the mesh is why they are unready, as with a policy that denies the kubelet's probes, this nests under that finding.",
    fix: "Mend what the pod's status and events name.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    if (empty.why !== "unready") return [];
    const [first] = empty.pods;
    return [
      {
        culprit: topOwner(first, evidence),
        alternatives: empty.pods.map((pod) => topOwner(pod, evidence)),
        ...deadLeg(leg, `No pod behind ${leg.label} is ready`, evidence),
        evidence: [...groupBy(empty.pods, whyUnready)].map(([why, pods]) =>
          fromKubernetes(`${somePods(pods, empty.pods.length)}: ${why}`),
        ),
        help: "Start with the pod's events and logs.",
        kubectl: ["describe", "pod", first.metadata.name],
      },
    ];
  },
});
