import { serviceOf } from "../../../mesh/istio/branches.js";
import { subsetOf } from "../../../mesh/istio/destination-rules.js";
import { emptinessOf } from "../../../mesh/istio/emptiness.js";
import { routeOriginOf } from "../../../mesh/istio/origin.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { formatLabels } from "../../../mesh/kube/selectors.js";
import { selectedPods } from "../../../mesh/kube/services.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { namedBranches } from "../routing-subjects.js";
import { deadBranch } from "../wording.js";

export const subsetEmpty = defineRule({
  id: "istio/subset-empty",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["declared"],
  explains: ["istio/cluster-empty"],
  page: {
    title: "A subset's labels match no pod of the Service",
    cause:
      "The subset has a cluster, and that cluster has no endpoint, so its share of the calls gets 503 UH. No workload's template has those labels either.",
    fix: "Correct the subset's labels, label the pods, or stop routing to the subset.",
  },
  subjects: namedBranches,
  check(branch, evidence) {
    const found = emptinessOf(branch, evidence)?.why === "subset" ? subsetOf(branch, evidence) : undefined;
    const service = found && serviceOf(branch, evidence)?.service;
    if (!found || !service) return [];
    const {
      rule,
      subset: { name, labels = {} },
      field,
    } = found;
    const theirs = selectedPods(service, evidence).map(({ metadata }) =>
      formatLabels(Object.fromEntries(Object.keys(labels).map((key) => [key, metadata.labels[key] ?? "(unset)"]))),
    );
    return [
      {
        culprit: refOf(rule, `${field}.labels`),
        alternatives: present(routeOriginOf(branch.hop, evidence)?.ref),
        ...deadBranch(
          branch,
          `Subset ${name} wants ${formatLabels(labels)}, which no pod of Service ${service.metadata.name} has`,
        ),
        evidence: [fromKubernetes(`its pods have ${listOf(unique(theirs)) || "gone"}`)],
        help: "Correct the subset's labels or the pods', or route elsewhere.",
      },
    ];
  },
});
