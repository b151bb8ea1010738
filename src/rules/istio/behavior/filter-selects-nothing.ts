import { flatMapTogether, optional } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { EnvoyFilter } from "../../../evidence/istio/objects.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { ALL_NAMESPACES } from "../../../evidence/kube-queries.js";
import { rootNamespaceOf } from "../../../mesh/istio/control-plane.js";
import { isOfRevision, namespaceOf, selectsPod } from "../../../mesh/istio/declared.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { membersWith, nearMiss } from "../../../mesh/istio/inventory/members.js";
import { isForCall } from "../../../mesh/istio/patches/idle.js";
import { filtersIn, isForNode, patchesIn } from "../../../mesh/istio/patches/patch.js";
import { livePods } from "../../../mesh/kube/pods.js";
import { fullName, refOf } from "../../../mesh/kube/refs.js";
import { formatLabels, missesBySlip } from "../../../mesh/kube/selectors.js";
import { workloadsIn } from "../../../mesh/kube/workloads.js";
import { unique } from "../../../support/collections.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { type Judged, judgedFilters, judging } from "../object-subjects.js";
import { rangeOf, selectingNothing } from "../stray-selector.js";
import { hops } from "../subjects.js";
import { theCall } from "../wording.js";

/** A workload that is scaled to zero still counts. */
function selectsAny(filter: EnvoyFilter, evidence: Evidence): boolean {
  const wanted = Object.entries(filter.spec.workloadSelector?.labels ?? {});
  const templates = optional(() => workloadsIn(namespaceOf(filter), evidence)) ?? [];
  return [
    ...livePods(namespaceOf(filter), evidence).map(({ metadata }) => metadata.labels),
    ...templates.map(({ spec }) => spec.templateLabels),
  ].some((labels) => wanted.every(([key, value]) => labels[key] === value));
}

const moveTo = (pod: KubeObject): string =>
  `Move it to ${namespaceOf(pod)}. Only one in the root namespace reaches pods in others.`;

function ofFilter(subject: Judged<EnvoyFilter>, evidence: Evidence): Draft[] {
  const { object } = subject;
  const { labels = {} } = object.spec.workloadSelector ?? {};
  return selectingNothing(subject, "spec.workloadSelector.labels", labels, rangeOf(subject, evidence), evidence).map(
    (draft) => {
      const [elsewhere] = nearMiss(labels, namespaceOf(object), evidence)
        ? []
        : (optional(() => membersWith(labels, ALL_NAMESPACES, evidence)) ?? []);
      return elsewhere ? { ...draft, culprit: refOf(object, "metadata.namespace"), help: moveTo(elsewhere) } : draft;
    },
  );
}

function strayed(filter: EnvoyFilter, hop: Hop, evidence: Evidence): Draft[] {
  const { pod, call, dump } = hop;
  const { labels } = filter.spec.workloadSelector ?? {};
  const isBeside = namespaceOf(filter) === namespaceOf(pod);
  if (!labels || !(isBeside ? missesBySlip(labels, pod.metadata.labels) : selectsPod(labels, pod))) return [];
  const isMeant = patchesIn(filter, pod).some((patch) => isForNode(patch, pod, dump) && isForCall(patch, hop));
  if (!isMeant || !isOfRevision(filter, call.install) || selectsAny(filter, evidence)) return [];
  const own = Object.entries(pod.metadata.labels).filter(
    ([key, value]) => key in labels || Object.values(labels).includes(value),
  );
  return [
    {
      culprit: refOf(filter, isBeside ? "spec.workloadSelector.labels" : "metadata.namespace"),
      message: `${fullName(refOf(filter))} has no effect on ${theCall(call)}: its workloadSelector selects no pod in ${namespaceOf(filter)}.`,
      effect: "inert",
      evidence: [
        fromKubernetes(
          `it selects ${formatLabels(labels)}, and pod ${namespaceOf(pod)}/${pod.metadata.name} has ${formatLabels(Object.fromEntries(own))}`,
        ),
      ],
      help: isBeside ? "Correct the selector." : moveTo(pod),
    },
  ];
}

export const filterSelectsNothing = defineRule({
  id: "istio/filter-selects-nothing",
  axis: "behavior",
  stage: "route",
  views: ["declared", "held"],
  page: {
    title: "An EnvoyFilter that was meant for a proxy on the call's way selects no pod",
    cause:
      "Its workloadSelector misses the pod by a slip in one label, or it is in another namespace than the pod. It is reported only if it selects no pod or workload at all, and one of its patches would change this call. From the objects alone, every EnvoyFilter whose selector selects nothing is reported.",
    fix: "Copy the labels from the pod, and keep the EnvoyFilter in the pod's namespace.",
  },
  subjects: hops,
  check(hop, evidence) {
    const root = rootNamespaceOf(hop.call.install, evidence);
    const namespaces = unique([namespaceOf(hop.pod), ...hop.call.namespaces.filter((each) => each !== root)]);
    const filters = flatMapTogether(namespaces, (namespace) => filtersIn(namespace, evidence) ?? []);
    return flatMapTogether(filters, (filter) => strayed(filter, hop, evidence));
  },
  alone: judging(judgedFilters, ofFilter),
});
