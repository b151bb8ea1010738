import { NotChecked } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod } from "../../evidence/kube-objects.js";
import { list, PODS } from "../../evidence/kube-queries.js";
import type { Query } from "../../evidence/query.js";
import { Unmodelled } from "../../support/errors.js";
import { isLive, isReady } from "../kube/pods.js";
import type { ObjectRef } from "../kube/refs.js";
import type { Install } from "./install.js";

const COMPONENT_LABEL = "linkerd.io/control-plane-component";

export type Component = "destination" | "identity";

export function controlPlanePods(meshNamespace: string): Query<Pod[]> {
  return list(PODS, meshNamespace, { labelSelector: `${COMPONENT_LABEL} in (destination,identity)` });
}

/** Most engineers have no rights in the control plane's namespace. For them its view is "not checked", not unknown. */
export function readControlPlane<T>({ namespace }: Install, query: Query<T>, evidence: Evidence): T {
  const pods = evidence.observe(controlPlanePods(namespace));
  if (!pods.ok && pods.gap === "denied") {
    throw new NotChecked(
      "control-plane",
      `you have no rights in namespace ${namespace}, so this answer rests on the declared objects and your own proxies`,
    );
  }
  return evidence.need(query);
}

export function componentPods(install: Install, component: Component, evidence: Evidence): Pod[] {
  const pods = readControlPlane(install, controlPlanePods(install.namespace), evidence);
  if (pods.length === 0 && install.defaultInboundPolicy === undefined) {
    throw new Unmodelled(
      "control-plane",
      `namespace ${install.namespace} holds no Linkerd control plane`,
      "Pass --mesh-namespace.",
    );
  }
  return pods.filter((pod) => pod.metadata.labels[COMPONENT_LABEL] === component && isLive(pod));
}

/** The replicas that proxies are sent to. Each destination pod holds both the destination and the policy controller. */
export function readyReplicas(install: Install, component: Component, evidence: Evidence): Pod[] {
  return componentPods(install, component, evidence).filter(isReady);
}

export function componentRef({ namespace }: Install, component: Component): ObjectRef {
  return { kind: "Deployment", group: "apps", namespace, name: `linkerd-${component}` };
}
