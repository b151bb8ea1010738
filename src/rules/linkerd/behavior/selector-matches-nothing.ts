import { livePods } from "../../../mesh/kube/pods.js";
import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { formatLabels, missesBySlip } from "../../../mesh/kube/selectors.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes, present } from "../wording.js";

export const selectorMatchesNothing = defineRule({
  id: "linkerd/selector-matches-nothing",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "The Service selects no pod and no workload",
    cause:
      "No pod, and no workload's pod template, has every label of the selector. Get then stays open and says nothing, and callers fail fast after 3s.",
    fix: "Correct the selector, or the labels of the workload that should be behind it.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    if (empty.why !== "selector") return [];
    const {
      metadata,
      spec: { selector = {} },
    } = empty.service;
    const pods = livePods(metadata.namespace, evidence);
    const absent = Object.entries(selector).filter(
      ([key, value]) => !pods.some((pod) => pod.metadata.labels[key] === value),
    );
    const near = pods.find((pod) => missesBySlip(selector, pod.metadata.labels));
    const owner = near && topOwner(near, evidence);
    const nearLabels = Object.entries(near?.metadata.labels ?? {}).filter(
      ([key, value]) => key in selector || Object.values(selector).includes(value),
    );
    return [
      {
        culprit: refOf(empty.service, "spec.selector"),
        alternatives: present(owner, leg.backend.source),
        ...deadLeg(leg, `The selector ${formatLabels(selector)} of Service ${metadata.name} matches no pod`, evidence),
        evidence: [
          fromKubernetes(
            absent.length > 0
              ? `no pod in ${metadata.namespace} has ${formatLabels(Object.fromEntries(absent))}`
              : "no pod has all of those labels at once",
          ),
        ],
        help: `${owner ? `The closest is ${formatLabels(Object.fromEntries(nearLabels))}, on ${shortName(owner)}. ` : ""}Correct the selector or the pods' labels.`,
      },
    ];
  },
});
