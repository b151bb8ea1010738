import { optional } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Resource } from "../../evidence/kube-queries.js";
import { list, PODS, SERVICES, SLICES, WORKLOADS } from "../../evidence/kube-queries.js";
import type { Question, ServiceTarget } from "../../evidence/question.js";
import { unique } from "../../support/collections.js";
import { livePods } from "./pods.js";
import { serviceSelects, servicesIn, tcpServicePorts } from "./services.js";
import { type CallingWorkload, findWorkload, refuseUnknownNamespace } from "./workloads.js";

// The parts of a question that are the same on every mesh.

export function namespacesOf({ target, namespace }: Question): string[] {
  return unique([namespace, target.type === "call" ? namespace : target.namespace]);
}

export function prefetchKube(namespace: string, evidence: Evidence): void {
  const resources: Resource<unknown>[] = [PODS, SERVICES, ...Object.values(WORKLOADS), SLICES];
  evidence.prefetch(resources.map((resource) => list(resource, namespace)));
}

/** The workloads that it names: the caller, and the target where that is one. */
export const endsOf = derived(
  (question: Question, evidence): { from?: CallingWorkload; workload?: CallingWorkload } => {
    for (const namespace of namespacesOf(question)) prefetchKube(namespace, evidence);
    const { from, target } = question;
    // A part's namespace was not typed. It may have just been deleted, or be one that files would create.
    if (target.type !== "part") for (const each of namespacesOf(question)) refuseUnknownNamespace(each, evidence);
    return {
      from: from && findWorkload(from, evidence),
      workload: target.type === "workload" ? findWorkload(target, evidence) : undefined,
    };
  },
);

/** The pods beside its two ends, which show how the mesh is set up where neither end does. */
export function neighboursOf(question: Question, evidence: Evidence): Pod[] {
  const [, other] = namespacesOf(question);
  return [...livePods(question.namespace, evidence), ...((other && optional(() => livePods(other, evidence))) || [])];
}

/** The Services in front of these pods. */
export function frontsOf(pods: readonly Pod[], namespace: string, evidence: Evidence): ServiceTarget[] {
  return servicesIn(namespace, evidence)
    .filter(
      (service) =>
        tcpServicePorts(service).length > 0 && pods.some(({ metadata }) => serviceSelects(service, metadata.labels)),
    )
    .map(({ metadata: { name } }) => ({ type: "service", namespace, name }));
}
