import { flatMapTogether } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { keyed } from "../../evidence/evidence.js";
import type { LabelSelector, Labels, Pod } from "../../evidence/kube-objects.js";
import { list, PODS } from "../../evidence/kube-queries.js";
import { POD_TEMPLATES } from "../../evidence/templates.js";
import { isLive } from "./pods.js";
import { labelIndex } from "./selectors.js";
import { servicesIn } from "./services.js";
import { workloadsIn } from "./workloads.js";

const podsAmong = labelIndex(({ metadata }: Pod) => metadata.labels);
const labelsAmong = labelIndex((labels: Labels) => labels);

export function podsSelected(selector: LabelSelector, namespace: string, evidence: Evidence): Pod[] {
  return podsAmong(evidence.need(list(PODS, namespace)), selector).filter(isLive);
}

/** A Service's selector stands for workloads of the kinds that are not read, or that this user may not list. */
const expectedLabels = keyed(
  (namespace: string, evidence: Evidence): Labels[] => [
    ...evidence.need(list(PODS, namespace)).map(({ metadata }) => metadata.labels),
    ...workloadsIn(namespace, evidence).map(({ spec }) => spec.templateLabels),
    ...flatMapTogether(POD_TEMPLATES, (kind) => evidence.maybe(list(kind, namespace)) ?? []).map(
      ({ spec }) => spec.templateLabels,
    ),
    ...servicesIn(namespace, evidence).flatMap(({ spec }) => (spec.selector ? [spec.selector] : [])),
  ],
  (namespace) => namespace,
);

/** Whether the selector takes a pod that runs, that has run, or that a workload would start. */
export function awaitsPods(selector: LabelSelector, namespace: string, evidence: Evidence): boolean {
  return labelsAmong(expectedLabels(namespace, evidence), selector).length > 0;
}
