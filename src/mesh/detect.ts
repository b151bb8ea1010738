import { optional } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Pod } from "../evidence/kube-objects.js";
import type { Question } from "../evidence/question.js";
import { hasProxy, isAmbient } from "./istio/proxy.js";
import { resolveHost } from "./kube/dns.js";
import { endsOf, neighboursOf } from "./kube/ends.js";
import { findService, selectedPods } from "./kube/services.js";
import { isMeshed } from "./linkerd/proxy.js";

const inIstio = (pod: Pod): boolean => hasProxy(pod) || isAmbient(pod);

function podsBehind(question: Question, evidence: Evidence): Pod[] {
  const { target, namespace } = question;
  if (target.type === "workload" || target.type === "part") return [];
  if (target.type === "service") {
    const service = findService(target, evidence);
    return service ? selectedPods(service, evidence) : [];
  }
  // The cluster's domain is the mesh's to tell, so the name is taken at its word.
  const domain = /\.svc\.(.+?)\.?$/.exec(target.host)?.[1] ?? "cluster.local";
  const destination = resolveHost(target.host, namespace, domain, evidence);
  return "service" in destination
    ? selectedPods(destination.service, evidence)
    : destination.type === "pod"
      ? [destination.pod]
      : [];
}

/** A cluster may hold both meshes. The caller's own proxy decides, then the destination's, then their neighbours'. */
export function meshOf(question: Question, evidence: Evidence): "linkerd" | "istio" {
  if (question.mesh) return question.mesh;
  const { from, workload } = endsOf(question, evidence);
  const witnesses = [
    () => [...(from?.pods ?? []), ...(workload?.pods ?? [])],
    () => optional(() => podsBehind(question, evidence)) ?? [],
    () => neighboursOf(question, evidence),
  ];
  for (const find of witnesses) {
    const pods = find();
    if (pods.some(inIstio)) return "istio";
    if (pods.some(isMeshed)) return "linkerd";
  }
  return "linkerd";
}
