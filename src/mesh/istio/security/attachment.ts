import { mapTogether } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Targeting, TargetRef } from "../../../evidence/istio/objects.js";
import type { KubeObject, Pod } from "../../../evidence/kube-objects.js";
import { list, type Resource } from "../../../evidence/kube-queries.js";
import { unique } from "../../../support/collections.js";
import { nearest } from "../../../support/nearest.js";
import { livePods } from "../../kube/pods.js";
import { oldestFirst } from "../../kube/refs.js";
import { type Install, rootNamespaceOf } from "../control-plane.js";
import { isDenied, isOfRevision, namespaceOf, selectsPod } from "../declared.js";

// Which of Istio's security policies a pod's proxy gets.

export type Policy = KubeObject & { spec: Targeting };

export type PolicyAsker = { install: Install; caller: { namespace: string } };

export interface Attached<T> {
  applied: T[];
  /** Those of the same namespaces, and of the caller's, that do not reach the pod. */
  others: T[];
  /** The namespaces whose policies this user may not read. */
  hidden: string[];
}

export const targetsOf = ({ spec }: Policy): TargetRef[] => spec.targetRefs ?? (spec.targetRef ? [spec.targetRef] : []);

export const hasSelector = ({ spec }: Policy): boolean => Object.keys(spec.selector?.matchLabels ?? {}).length > 0;

/** Only a gateway can be named by reference. A sidecar ignores a policy that has one. */
function reaches(policy: Policy, pod: KubeObject, root: string): boolean {
  const targets = targetsOf(policy);
  const isAtHome = namespaceOf(policy) === namespaceOf(pod);
  if (targets.length === 0)
    return (isAtHome || namespaceOf(policy) === root) && selectsPod(policy.spec.selector?.matchLabels, pod);
  const gateway = pod.metadata.labels["gateway.networking.k8s.io/gateway-name"];
  return isAtHome && targets.some(({ kind, name }) => kind === "Gateway" && name === gateway);
}

export function attachedTo<T extends Policy>(
  resource: Resource<T>,
  pod: KubeObject,
  call: PolicyAsker,
  evidence: Evidence,
): Attached<T> {
  const root = rootNamespaceOf(call.install, evidence);
  const namespaces = unique([namespaceOf(pod), root, call.caller.namespace]);
  const lists = mapTogether(namespaces, (namespace) => {
    const query = list(resource, namespace);
    return isDenied(query, evidence)
      ? undefined
      : evidence.need(query).filter((each) => namespaceOf(each) === namespace);
  });
  const all = oldestFirst(lists.flatMap((each) => each ?? [])).filter((each) => isOfRevision(each, call.install));
  return {
    applied: all.filter((each) => reaches(each, pod, root)),
    others: all.filter((each) => !reaches(each, pod, root)),
    hidden: namespaces.filter((_, index) => !lists[index]),
  };
}

/** Why a policy that reaches no pod at all does not reach this one. */
export interface Stray {
  field: string;
  /** As the end of a sentence about the policy. */
  why: string;
  help: string;
  /** It comes close to this pod, so it is hardly some other workload's. */
  isNear: boolean;
}

export function strayOf(policy: Policy, pod: Pod, evidence: Evidence): Stray | undefined {
  const { labels, name, namespace } = pod.metadata;
  const wanted = Object.entries(policy.spec.selector?.matchLabels ?? {});
  const shown = (pairs: [string, string | undefined][]): string =>
    pairs.map(([key, value]) => `${key}=${value}`).join(",");
  const service = targetsOf(policy).find(({ kind }) => kind === "Service");
  if (service && namespaceOf(policy) === namespace)
    return {
      field: policy.spec.targetRefs ? "spec.targetRefs" : "spec.targetRef",
      why: `targets Service ${service.name}, which only a waypoint honours`,
      help: "Use a selector in its place.",
      isNear: Object.values(labels).includes(service.name ?? ""),
    };
  const selected = livePods(namespaceOf(policy), evidence).filter((each) =>
    selectsPod(policy.spec.selector?.matchLabels, each),
  );
  if (wanted.length === 0) return undefined;
  if (namespaceOf(policy) !== namespace) {
    if (selected.length > 0 || !selectsPod(policy.spec.selector?.matchLabels, pod)) return undefined;
    return {
      field: "metadata.namespace",
      why: `is in namespace ${namespaceOf(policy)}, where it selects no pod`,
      help: `Move it to namespace ${namespace}: a policy is enforced where the call arrives.`,
      isNear: true,
    };
  }
  const isNear = wanted.some(([key, value]) => nearest(value, labels[key] ? [labels[key]] : Object.values(labels)));
  const isSibling = (other: Pod): boolean =>
    ["app", "app.kubernetes.io/name"].some((key) => labels[key] && other.metadata.labels[key] === labels[key]);
  if (!selected.every(isSibling)) return undefined;
  const has = wanted.map(([key]) => (labels[key] === undefined ? `no label ${key}` : shown([[key, labels[key]]])));
  return {
    field: "spec.selector",
    why: `selects ${shown(wanted)}, and pod ${name} has ${has.join(",")}`,
    help: "Correct the selector. It is matched against the pod's labels, not the Service's.",
    isNear: isNear || selected.length > 0,
  };
}
