import { type Attempt, attempt, mapTogether, optional } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Pod } from "../evidence/kube-objects.js";
import type { IdentityQuestion } from "../evidence/linkerd/identity-question.js";
import { type Question, WORKLOAD_KINDS, type WorkloadName } from "../evidence/question.js";
import { resolveHost } from "../mesh/kube/dns.js";
import { livePods } from "../mesh/kube/pods.js";
import { selectedPods } from "../mesh/kube/services.js";
import { findWorkload, topOwner } from "../mesh/kube/workloads.js";
import { componentPods, componentRef } from "../mesh/linkerd/control-plane.js";
import { type Install, installOf } from "../mesh/linkerd/install.js";
import { planOf } from "../mesh/linkerd/plan.js";
import { isMeshed } from "../mesh/linkerd/proxy.js";
import { needService } from "../mesh/linkerd/tap-ends.js";
import { uniqueBy } from "../support/collections.js";

/** What `meshdx linkerd identity` looks at. */
export interface IdentitySubjects {
  install: Install;
  /** What the rules are asked, as if by `diagnose`. */
  questions: Question[];
  /** The target's or the namespace's own pods, meshed or not. */
  pods: Pod[];
  callerPods: Pod[];
}

function targetPods({ target, namespace }: Question, install: Install, evidence: Evidence): Pod[] {
  if (target.type === "workload") return findWorkload(target, evidence).pods;
  if (target.type === "service") return selectedPods(needService(target, evidence), evidence);
  if (target.type === "part") return livePods(namespace, evidence);
  const found = resolveHost(target.host, namespace, install.clusterDomain, evidence);
  return "service" in found ? selectedPods(found.service, evidence) : found.type === "pod" ? [found.pod] : [];
}

function workloadOf(pod: Pod, evidence: Evidence): WorkloadName {
  const { namespace, name } = pod.metadata;
  const owner = topOwner(pod, evidence);
  const kind = WORKLOAD_KINDS.find((known) => known === owner.kind);
  return kind ? { kind, namespace, name: owner.name } : { kind: "Pod", namespace, name };
}

function podsOf(asked: IdentityQuestion, evidence: Evidence): Omit<IdentitySubjects, "questions"> {
  const { about, namespace, meshNamespace, certify } = asked;
  if (about) {
    const { install } = planOf(about, evidence);
    const callerPods = about.from ? findWorkload(about.from, evidence).pods : [];
    return { install, pods: targetPods(about, install, evidence), callerPods };
  }
  // A bare --certify is about one ServiceAccount, so this namespace may be any, and closed to this user.
  const all = certify ? (optional(() => livePods(namespace, evidence)) ?? []) : livePods(namespace, evidence);
  return {
    install: installOf(all, meshNamespace, evidence),
    pods: certify ? [] : all.filter(isMeshed),
    callerPods: [],
  };
}

function subjectsOf(asked: IdentityQuestion, evidence: Evidence): IdentitySubjects {
  const { about, maxPods, context } = asked;
  const found = podsOf(asked, evidence);
  const { install, pods, callerPods } = found;
  // A call's rules read only the pods on its path, so each workload that is listed is also asked about by itself.
  const workloads = uniqueBy(
    mapTogether([...pods, ...callerPods].filter(isMeshed), (pod) => workloadOf(pod, evidence)),
    (workload) => JSON.stringify(workload),
  );
  const { name } = componentRef(install, "identity");
  // The mesh's own rules need some question to run on.
  if (!about && workloads.length === 0 && optional(() => componentPods(install, "identity", evidence))?.length)
    workloads.push({ kind: "Deployment", namespace: install.namespace, name });
  const questions = workloads.map(
    (workload): Question => ({
      target: { type: "workload", ...workload },
      namespace: workload.namespace,
      maxPods,
      meshNamespace: install.namespace,
      context,
    }),
  );
  return { ...found, questions: about ? [about, ...questions] : questions };
}

export function identitySubjects(asked: IdentityQuestion, evidence: Evidence): Attempt<IdentitySubjects> {
  return attempt(() => subjectsOf(asked, evidence));
}
