import { NotChecked } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { KubeObject, Pod } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, NAMESPACES } from "../../evidence/kube-queries.js";
import { needUnlessDenied } from "../../mesh/admission/webhooks.js";
import { livePods, somePods } from "../../mesh/kube/pods.js";
import { fullName, refOf } from "../../mesh/kube/refs.js";
import { siblingCount, workloadLabel, workloadsOf } from "../../mesh/kube/workloads.js";
import { defineObjectRule, expand, type Rule, type RuleInfo, type Shelf, shelves } from "../rule.js";
import { fromKubernetes, restart } from "../wording.js";

interface MissingProxyRule extends Pick<RuleInfo, "id" | "page"> {
  /** What asks for this pod's injection, in words; undefined where the injector would leave it alone. */
  askedBy(pod: Pod, namespace: KubeObject, shelf: Shelf, evidence: Evidence): string | undefined;
  help: string;
}

const UNREAD = new NotChecked("injection", "you may not read the namespace, which says what pods should have a proxy");

/** No injector touches a pod on the host's network or a node's static pod, and a pod is in one mesh at most. */
function couldTakeProxy({ spec, status, metadata }: Pod): boolean {
  return (
    status.phase === "Running" &&
    !spec.hostNetwork &&
    !metadata.ownerReferences?.some(({ kind }) => kind === "Node") &&
    !spec.containers.some(({ name }) => /^(linkerd|istio)-proxy$/.test(name))
  );
}

export function defineMissingProxyRule({ askedBy, help, ...info }: MissingProxyRule): Rule {
  return defineObjectRule({
    ...info,
    axis: "behavior",
    stage: "caller",
    views: ["declared"],
    subjects: expand(shelves, (shelf) => [{ scope: `injection ${shelf.namespace}/`, shelf }]),
    check({ shelf }, evidence) {
      const bare = livePods(shelf.namespace, evidence).filter((pod) => couldTakeProxy(pod) && shelf.includes(pod));
      const namespace =
        bare.length > 0 && needUnlessDenied(get(NAMESPACES, ALL_NAMESPACES, shelf.namespace), UNREAD, evidence);
      if (!namespace) return [];
      const askOf = (pod: Pod): string | undefined => askedBy(pod, namespace, shelf, evidence);
      return workloadsOf(bare.filter(askOf), evidence).flatMap(({ ref, pods }) =>
        pods.slice(0, 1).map((pod) => {
          const podCount = siblingCount(pod, evidence);
          return {
            culprit: ref,
            alternatives: [refOf(namespace)],
            effect: "inert" as const,
            scopes: [`object ${fullName(ref)}/`],
            message: `There is no proxy in ${somePods(pods, podCount)} of ${workloadLabel(ref)}, though injection is asked for, so no route, policy or mTLS applies there.`,
            evidence: [fromKubernetes(askOf(pod) ?? "")],
            help: `A proxy is added only when a pod is made: restart them. ${help}`,
            kubectl: restart(ref, pods, podCount),
          };
        }),
      );
    },
  });
}
