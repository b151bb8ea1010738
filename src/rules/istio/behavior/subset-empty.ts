import type { Evidence } from "../../../evidence/evidence.js";
import type { KubeObject, Service } from "../../../evidence/kube-objects.js";
import { serviceOf } from "../../../mesh/istio/branches.js";
import { namespaceOf } from "../../../mesh/istio/declared.js";
import { type FoundSubset, subsetOf } from "../../../mesh/istio/destination-rules.js";
import { emptinessOf } from "../../../mesh/istio/emptiness.js";
import { isService } from "../../../mesh/istio/hosts.js";
import { membersWith, nowOrLater } from "../../../mesh/istio/inventory/members.js";
import { registrantsOf } from "../../../mesh/istio/inventory/registry.js";
import { refuseOtherClusters } from "../../../mesh/istio/inventory/sight.js";
import { routeOriginOf } from "../../../mesh/istio/origin.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { formatLabels, selects } from "../../../mesh/kube/selectors.js";
import { hasSelector, selectedPods } from "../../../mesh/kube/services.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import type { Cause } from "../../kube/empty-service.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes, present } from "../../wording.js";
import { deadWay, type JudgedWay, judgedWays, judging, subsetFates } from "../object-subjects.js";
import { namedBranches } from "../routing-subjects.js";
import { deadBranch } from "../wording.js";

function unmatched(
  { rule, subset: { name, labels = {} }, field }: FoundSubset,
  service: Service,
  pods: readonly KubeObject[],
): Cause {
  const theirs = pods.map(({ metadata }) =>
    formatLabels(Object.fromEntries(Object.keys(labels).map((key) => [key, metadata.labels[key] ?? "(unset)"]))),
  );
  return {
    culprit: refOf(rule, `${field}.labels`),
    cause: `Subset ${name} wants ${formatLabels(labels)}, which no pod of Service ${service.metadata.name} has`,
    evidence: [fromKubernetes(`its pods have ${listOf(unique(theirs)) || "gone"}`)],
    help: "Correct the subset's labels or the pods', or route elsewhere.",
  };
}

function ofWay(subject: JudgedWay, evidence: Evidence): Draft[] {
  const { way, host, object, vantage } = subject;
  const [found] = subsetFates(subject, evidence).flatMap((fate) => fate.found ?? []);
  if (!found) return [];
  const [service, another] = registrantsOf(host, vantage, evidence);
  if (!service || another || !isService(service) || !hasSelector(service)) return [];
  const [selector, labels] = [service.spec.selector ?? {}, found.subset.labels ?? {}];
  // istiod gives each endpoint its node's locality and its cluster as labels.
  if (Object.keys(labels).some((key) => /^topology\.|^kubernetes\.io\/hostname$/.test(key))) return [];
  const members = nowOrLater(membersWith(selector, namespaceOf(service), evidence));
  const both = { ...labels, ...selector };
  const isMatched =
    selects({ matchLabels: labels }, both) && nowOrLater(membersWith(both, namespaceOf(service), evidence)).length > 0;
  if (members.length === 0 || isMatched) return [];
  refuseOtherClusters(vantage, evidence);
  const { cause, ...parts } = unmatched(found, service, members);
  return [{ ...parts, alternatives: [refOf(object, way.field)], ...deadWay(subject, cause), restsOnAbsence: true }];
}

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
    const { cause, ...parts } = unmatched(found, service, selectedPods(service, evidence));
    return [
      { ...parts, alternatives: present(routeOriginOf(branch.hop, evidence)?.ref), ...deadBranch(branch, cause) },
    ];
  },
  alone: judging(judgedWays, ofWay),
});
