import type { Evidence, Lens } from "../../evidence/evidence.js";
import type { EndpointSlice, Labels, Pod, Service, Workload } from "../../evidence/kube-objects.js";
import { list, PODS, SLICES } from "../../evidence/kube-queries.js";
import { observed } from "../../evidence/observation.js";
import { groupBy } from "../../support/collections.js";
import { isReady, portNumbers } from "../kube/pods.js";
import { fullName, named, refOf } from "../kube/refs.js";
import { hasSelector, selectedPods, servicesIn } from "../kube/services.js";
import { topOwner, workloadsIn } from "../kube/workloads.js";
import { isWorkload } from "./applied.js";
import type { Proposal } from "./proposal.js";

// What Kubernetes' own controllers would make of the files: pods from templates, and EndpointSlices from Services.

const SERVICE_NAME = "kubernetes.io/service-name";
const INJECTION_KEYS = ["linkerd.io/inject", "sidecar.istio.io/inject", "istio.io/rev"];

const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

const injectionOf = ({ spec }: Workload): unknown =>
  INJECTION_KEYS.map((key) => [spec.templateLabels[key], spec.templateAnnotations[key]]);

function swapped(own: Labels, from: Labels, to: Labels): Labels {
  return { ...Object.fromEntries(Object.entries(own).filter(([key]) => !(key in from))), ...to };
}

/** The pod that would take this one's place, under the same name. Undefined where there is none, or none like it. */
function successorOf(pod: Pod, live: Workload, next: Workload): Pod | undefined {
  const { replicas, templateLabels, templateAnnotations, templatePorts, serviceAccountName } = next.spec;
  if (replicas === 0 || !isSame(injectionOf(live), injectionOf(next))) return undefined;
  return {
    ...pod,
    metadata: {
      ...pod.metadata,
      labels: swapped(pod.metadata.labels, live.spec.templateLabels, templateLabels),
      annotations: swapped(pod.metadata.annotations, live.spec.templateAnnotations, templateAnnotations),
    },
    spec: {
      ...pod.spec,
      serviceAccountName: serviceAccountName ?? pod.spec.serviceAccountName,
      containers: pod.spec.containers.map((each) => ({ ...each, ports: templatePorts?.[each.name] ?? each.ports })),
    },
  };
}

export function rolledPods({ objects }: Proposal, before: Evidence): Lens {
  const proposed = groupBy(objects.filter(isWorkload), (workload) => fullName(refOf(workload)));
  const rolled = (pod: Pod): Pod | undefined => {
    const owner = topOwner(pod, before);
    const next = proposed.get(fullName(owner))?.[0];
    if (!next) return pod;
    const live = workloadsIn(pod.metadata.namespace, before).find((each) => fullName(refOf(each)) === fullName(owner));
    return live ? successorOf(pod, live, next) : pod;
  };
  const namespaces = new Set([...proposed.values()].map(([{ metadata }]) => metadata.namespace));
  return (query, evidence) => {
    if (query.objects?.resource !== PODS || query.objects.name !== undefined || namespaces.size === 0) return undefined;
    const pods = evidence.maybe(query) as Pod[] | undefined;
    return (
      pods && observed(pods.flatMap((pod) => (namespaces.has(pod.metadata.namespace) ? (rolled(pod) ?? []) : pod)))
    );
  };
}

/** Pods that resolve a named port differently are in slices of their own, so each pod gets one. */
function sliceOf(service: Service, pod: Pod): EndpointSlice {
  const { namespace, name } = service.metadata;
  const { ips } = pod.status;
  return {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { namespace, name, creationTimestamp: "", labels: { [SERVICE_NAME]: name }, annotations: {} },
    addressType: "IPv4",
    ports: (service.spec.ports ?? []).flatMap(({ name, port, targetPort = port }) =>
      portNumbers(pod, targetPort).map((number) => ({ name, port: number })),
    ),
    endpoints: ips.map((ip) => ({
      addresses: [ip],
      conditions: { ready: isReady(pod) || service.spec.publishNotReadyAddresses === true },
      nodeName: pod.spec.nodeName,
      hostname: pod.metadata.labels["statefulset.kubernetes.io/pod-name"],
      targetRef: { kind: "Pod", namespace, name: pod.metadata.name },
    })),
  };
}

function slicesAfter(namespace: string, before: Evidence, after: Evidence): EndpointSlice[] {
  const feed = (service: Service | undefined, evidence: Evidence): unknown =>
    service && selectedPods(service, evidence).map((pod) => sliceOf(service, pod));
  const changed = servicesIn(namespace, after).filter(
    (service) =>
      hasSelector(service) &&
      !isSame(feed(service, after), feed(named(servicesIn(namespace, before), service.metadata.name), before)),
  );
  return [
    ...after
      .need(list(SLICES, namespace))
      .filter(({ metadata }) => !named(changed, metadata.labels[SERVICE_NAME] ?? "")),
    ...changed.flatMap((service) => selectedPods(service, after).map((pod) => sliceOf(service, pod))),
  ];
}

export function rewrittenSlices({ namespaces }: Proposal, before: Evidence): Lens {
  return ({ objects }, evidence) => {
    if (objects?.resource !== SLICES || !namespaces.has(objects.namespace)) return undefined;
    const { namespace, name, labelSelector, fieldSelector } = objects;
    return (name ?? labelSelector ?? fieldSelector) === undefined
      ? observed(slicesAfter(namespace, before, evidence))
      : undefined;
  };
}
