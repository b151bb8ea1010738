import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes } from "../wording.js";

export const podsMissing = defineRule({
  id: "linkerd/pods-missing",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The workload behind the Service has no pods",
    cause:
      "It wants replicas and has none, as when a quota, an admission webhook or a missing ServiceAccount refuses them.",
    fix: "Read the workload's events, and remove what refuses its pods.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    if (empty.why !== "no-pods") return [];
    const workload = refOf(empty.workload);
    const failure = empty.workload.status.conditions.find(
      ({ type, status }) => type === "ReplicaFailure" && status === "True",
    );
    return [
      {
        culprit: workload,
        ...deadLeg(leg, `${shortName(workload)} has no pods, so ${leg.label} has no endpoints`, evidence),
        evidence: [
          fromKubernetes(
            `Service ${empty.service.metadata.name} selects its template and no live pod${failure ? `; it reports ${failure.reason}` : ""}`,
          ),
        ],
        help: "Its events say why no pod is made.",
        kubectl: ["get", "events", "--field-selector=type=Warning"],
      },
    ];
  },
});
