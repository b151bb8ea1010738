import { flatMapTogether, optional } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { KubeObject, Pod, Workload } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list, NAMESPACES, PODS, WORKLOADS } from "../../evidence/kube-queries.js";
import type { Part, WorkloadKind, WorkloadName } from "../../evidence/question.js";
import { groupBy } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { nearestAll, suggestion } from "../../support/nearest.js";
import { listOf, shellCommand } from "../../support/text.js";
import type { Destination } from "./dns.js";
import { isLive, livePods } from "./pods.js";
import { annotationField, fullName, named, namesOf, type ObjectRef, refOf, withField } from "./refs.js";
import { selects } from "./selectors.js";
import { serviceSelects } from "./services.js";

const SHORT_KINDS: Record<string, string> = { Deployment: "deploy", StatefulSet: "sts", DaemonSet: "ds" };

/** "deploy/client", as the user would type it. */
export function workloadLabel({ kind, name }: { kind: string; name: string }): string {
  return `${SHORT_KINDS[kind] ?? kind.toLowerCase()}/${name}`;
}

export function workloadsIn(namespace: string, evidence: Evidence): Workload[] {
  return flatMapTogether(Object.values(WORKLOADS), (resource) => evidence.need(list(resource, namespace)));
}

function controllerOf({ metadata }: KubeObject): { kind: string; name: string } | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** The object to edit in a pod's place. ReplicaSets are not listed: their name is their owner's plus the pod's hash. */
export function topOwner(pod: Pod, evidence: Evidence): ObjectRef {
  const { namespace, labels } = pod.metadata;
  let owner = controllerOf(pod);
  if (!owner || owner.kind === "Node") return refOf(pod);
  for (const [kind, label] of [
    ["Deployment", "pod-template-hash"],
    ["Rollout", "rollouts-pod-template-hash"],
  ] as const) {
    const suffix = `-${labels[label]}`;
    if (owner.kind === "ReplicaSet" && owner.name.endsWith(suffix))
      owner = { kind, name: owner.name.slice(0, -suffix.length) };
  }
  const { kind, name } = owner;
  const resource = Object.entries(WORKLOADS).find(([known]) => known === kind)?.[1];
  const workload = resource && named(evidence.maybe(list(resource, namespace)) ?? [], name);
  if (!workload) return { kind, group: resource?.group, namespace, name };
  const cronJob = controllerOf(workload);
  return cronJob?.kind === "CronJob"
    ? { kind: "CronJob", group: "batch", namespace, name: cronJob.name }
    : refOf(workload);
}

const podsByOwner = derived((pods: Pod[], evidence) =>
  groupBy(pods.filter(isLive), (pod) => fullName(topOwner(pod, evidence))),
);

const ownedIn = (namespace: string, evidence: Evidence): Map<string, [Pod, ...Pod[]]> =>
  podsByOwner(evidence.need(list(PODS, namespace)), evidence);

/** The live pods that have this pod's top owner. */
export function siblingsOf(pod: Pod, evidence: Evidence): Pod[] {
  return ownedIn(pod.metadata.namespace, evidence).get(fullName(topOwner(pod, evidence))) ?? [pod];
}

export const siblingCount = (pod: Pod, evidence: Evidence): number => siblingsOf(pod, evidence).length;

export function workloadsOf(pods: readonly Pod[], evidence: Evidence): CallingWorkload[] {
  const byOwner = groupBy(pods, (pod) => fullName(topOwner(pod, evidence)));
  return [...byOwner.values()].map((members) => ({ ref: topOwner(members[0], evidence), pods: members }));
}

/** Those of a part's workloads that still have pods. */
export function partWorkloads({ namespace, workloads }: Part, evidence: Evidence): CallingWorkload[] {
  return workloadsOf(
    workloads.flatMap((name) => ownedIn(namespace, evidence).get(name) ?? []),
    evidence,
  );
}

/** What the scope of each of a workload's calls starts with. */
export const callerScope = (ref: ObjectRef | undefined): string => `${ref ? fullName(ref) : ""}>`;

/** Every list is empty in a namespace that does not exist, which must not be diagnosed as a missing Service. */
export function refuseUnknownNamespace(namespace: string, evidence: Evidence): void {
  if (
    evidence.maybe(list(PODS, namespace))?.length !== 0 ||
    evidence.maybe(get(NAMESPACES, ALL_NAMESPACES, namespace)) !== null
  )
    return;
  const closest = suggestion(namespace, namesOf(evidence.maybe(list(NAMESPACES, ALL_NAMESPACES)) ?? []));
  throw new UsageError(`There is no namespace ${namespace}.`, `${closest}Check -n and --context.`);
}

function objectsOf(kind: WorkloadKind, namespace: string, evidence: Evidence): (Pod | Workload)[] {
  return kind === "Pod" ? evidence.need(list(PODS, namespace)) : evidence.need(list(WORKLOADS[kind], namespace));
}

function unknownWorkload({ kind, namespace, name }: WorkloadName, evidence: Evidence): UsageError {
  const sameKind = namesOf(objectsOf(kind, namespace, evidence));
  const workloads = workloadsIn(namespace, evidence).map((workload) => refOf(workload));
  const near = nearestAll(name, [...sameKind, ...workloads.map((ref) => ref.name)]);
  const labels = near.map((each) =>
    workloadLabel((!sameKind.includes(each) && workloads.find((ref) => ref.name === each)) || { kind, name: each }),
  );
  const listing = shellCommand("kubectl", "-n", namespace, "get", `${kind.toLowerCase()}s`);
  const help =
    labels.length > 0
      ? `The closest name is ${labels.slice(0, 3).join(" or ")}.`
      : sameKind.length > 0
        ? `It has ${listOf(sameKind, 6)}. List them with: ${listing}`
        : `It has no ${kind}s at all. Check -n and --context.`;
  return new UsageError(`There is no ${kind} ${name} in namespace ${namespace}.`, help);
}

/** The workload and its live pods. Naming one that does not exist is a usage error. */
export function findWorkload(wanted: WorkloadName, evidence: Evidence): { ref: ObjectRef; pods: Pod[] } {
  const { kind, namespace, name } = wanted;
  const object = named(objectsOf(kind, namespace, evidence), name);
  if (!object) throw unknownWorkload(wanted, evidence);
  const owns = (pod: Pod): boolean => {
    if (!("selector" in object.spec)) return pod.metadata.name === name;
    // Selectors may overlap, as a canary's does with the stable Deployment's.
    const owner = kind === "Job" ? controllerOf(pod) : topOwner(pod, evidence);
    return owner?.kind === kind && owner.name === name && selects(object.spec.selector, pod.metadata.labels);
  };
  return { ref: refOf(object), pods: livePods(namespace, evidence).filter(owns) };
}

/** Where a pod's annotation was written: the injector copies a namespace's onto its pods. */
export function annotationSource(pod: Pod, key: string, evidence: Evidence): ObjectRef {
  const owner = topOwner(pod, evidence);
  if (owner.kind === "Pod") return withField(owner, annotationField(key));
  const { namespace } = pod.metadata;
  const workload = optional(() => workloadsIn(namespace, evidence))?.find(
    ({ kind, metadata }) => kind === owner.kind && metadata.name === owner.name,
  );
  const inherited =
    workload &&
    !(key in workload.spec.templateAnnotations) &&
    evidence.maybe(get(NAMESPACES, ALL_NAMESPACES, namespace));
  if (inherited && key in inherited.metadata.annotations) return refOf(inherited, annotationField(key));
  return withField(owner, `spec.template.${annotationField(key)}`);
}

export interface CallingWorkload {
  ref: ObjectRef;
  pods: Pod[];
}

/** The one meshed workload in the namespace that is not itself behind the destination, if there is just one. */
export function onlyPossibleCaller(
  namespace: string,
  destination: Destination,
  isMeshed: (pod: Pod) => boolean,
  evidence: Evidence,
): CallingWorkload | undefined {
  if (!("service" in destination) || destination.service.metadata.namespace !== namespace) return undefined;
  const { service } = destination;
  const all = livePods(namespace, evidence);
  // With nothing behind the Service, its would-be backends cannot be told from its callers.
  if (!all.some(({ metadata }) => serviceSelects(service, metadata.labels))) return undefined;
  const others = all.filter(
    (pod) => isMeshed(pod) && pod.status.ips.length > 0 && !serviceSelects(service, pod.metadata.labels),
  );
  const [only, second] = groupBy(others, (pod) => fullName(topOwner(pod, evidence))).values();
  return only && !second ? { ref: topOwner(only[0], evidence), pods: only } : undefined;
}
