import { flatMapTogether, together } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { API_GATEWAYS } from "../../../evidence/gateway-api.js";
import { WORKLOAD_ENTRIES } from "../../../evidence/istio/resources.js";
import { OTHER_TEMPLATES } from "../../../evidence/istio/templates.js";
import type { KubeObject, Labels, Pod, Workload } from "../../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list, NAMESPACES, PODS, type Resource } from "../../../evidence/kube-queries.js";
import { groupBy, onceFor } from "../../../support/collections.js";
import { isLive } from "../../kube/pods.js";
import { formatLabels, missesBySlip } from "../../kube/selectors.js";
import { workloadsIn } from "../../kube/workloads.js";
import { selectsPod } from "../declared.js";
import { GENERATED_FOR } from "../gateways.js";
import { hasProxy, hasSidecar, isAmbient } from "../proxy.js";
import { perNamespace } from "./sight.js";

// What a selector can select: pods, machines outside the cluster, and the templates of pods to be.

/** `metadata.labels` are those that selectors see. */
export interface Member extends KubeObject {
  /** Set for a live pod. */
  pod?: Pod;
  /** Set for a template of one of Kubernetes' own workloads. */
  workload?: Workload;
}

/** These are added as a pod is made, so no template shows them. */
const ADDED_LATER =
  /pod-template-hash$|^(controller-revision-hash|job-name|controller-uid|istio\.io\/rev)$|^(statefulset|apps|batch|topology)\.kubernetes\.io\/|^(service|security|topology)\.istio\.io\//;

function labelled(object: KubeObject, labels: Labels, more: Partial<Member> = {}): Member {
  const { apiVersion, kind, metadata } = object;
  return { apiVersion, kind, metadata: { ...metadata, labels }, ...more };
}

const ofPod = (pod: Pod): Member => labelled(pod, pod.metadata.labels, isLive(pod) ? { pod } : {});

/** Stands for any proxy of a namespace. */
export const anyPodIn = (namespace: string): Member => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "", namespace, creationTimestamp: "", labels: {}, annotations: {} },
});

const othersIn = perNamespace((namespace, evidence): Member[] => {
  const ifReadable = <T>(resource: Resource<T>): T[] => evidence.maybe(list(resource, namespace)) ?? [];
  return together(
    () => workloadsIn(namespace, evidence).map((each) => labelled(each, each.spec.templateLabels, { workload: each })),
    () => flatMapTogether(OTHER_TEMPLATES, ifReadable).map((each) => labelled(each, each.spec.templateLabels)),
    () => ifReadable(WORKLOAD_ENTRIES).map((each) => labelled(each, { ...each.spec.labels, ...each.metadata.labels })),
    // istiod makes a Deployment for each.
    () =>
      ifReadable(API_GATEWAYS).map((each) => {
        const { name, labels } = each.metadata;
        return labelled(each, { ...labels, [GENERATED_FOR]: name, "istio.io/gateway-name": name });
      }),
  ).flat();
});

export const membersIn = perNamespace((namespace, evidence): Member[] =>
  together(
    () => evidence.need(list(PODS, namespace)).map(ofPod),
    () => othersIn(namespace, evidence),
  ).flat(),
);

const byLabel = onceFor((members: readonly Member[]) =>
  groupBy(
    members.flatMap((member) => Object.entries(member.metadata.labels).map((pair) => ({ pair, member }))),
    ({ pair }) => pair.join("="),
  ),
);

function among(members: readonly Member[], wanted: Labels): Member[] {
  const written = Object.entries(wanted).filter(([key]) => !ADDED_LATER.test(key));
  const [rarest] = written
    .map((pair) => byLabel(members).get(pair.join("=")) ?? [])
    .sort((a, b) => a.length - b.length);
  const ofTemplates = Object.fromEntries(written);
  return (rarest?.map(({ member }) => member) ?? members).filter((member) =>
    selectsPod(member.kind === "Pod" ? wanted : ofTemplates, member),
  );
}

export function membersWith(wanted: Labels, namespace: string, evidence: Evidence): Member[] {
  if (namespace !== ALL_NAMESPACES) return among(membersIn(namespace, evidence), wanted);
  const labelSelector = formatLabels(wanted);
  const pods = evidence.need(list(PODS, namespace, labelSelector ? { labelSelector } : undefined));
  const found = pods.filter((pod) => selectsPod(wanted, pod)).map(ofPod);
  return found.length > 0 ? found : among(othersIn(namespace, evidence), wanted);
}

/** The live pods among them or, where there are none, what stands for pods to be. */
export function nowOrLater(members: readonly Member[]): Member[] {
  const live = members.filter(({ pod }) => pod);
  return live.length > 0 ? live : members.filter(({ kind }) => kind !== "Pod");
}

export const INJECT = "sidecar.istio.io/inject";

/** A template is taken to get a sidecar, unless it opts out or is labelled as gateways are. */
export function mayHaveSidecar({ pod, workload, metadata: { labels } }: Member): boolean {
  if (pod) return hasSidecar(pod);
  const choice = labels[INJECT] ?? workload?.spec.templateAnnotations[INJECT];
  return choice !== "false" && !("istio" in labels || GENERATED_FOR in labels);
}

/** Whether Istio carries the calls of this namespace's pods, or will. */
export const isIstioNamespace = perNamespace((namespace, evidence): boolean => {
  const isIn = ({ pod, workload, metadata }: Member): boolean =>
    pod
      ? hasProxy(pod) || isAmbient(pod)
      : (metadata.labels[INJECT] ?? workload?.spec.templateAnnotations[INJECT]) === "true";
  if (membersIn(namespace, evidence).some(isIn)) return true;
  const labels = evidence.maybe(get(NAMESPACES, ALL_NAMESPACES, namespace))?.metadata.labels ?? {};
  return (
    labels["istio-injection"] === "enabled" ||
    "istio.io/rev" in labels ||
    labels["istio.io/dataplane-mode"] === "ambient"
  );
});

/** The member that the labels miss by one slip. */
export function nearMiss(wanted: Labels, namespace: string, evidence: Evidence): Member | undefined {
  return membersIn(namespace, evidence).find(({ metadata }) => missesBySlip(wanted, metadata.labels));
}
