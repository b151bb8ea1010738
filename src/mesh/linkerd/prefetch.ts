import type { Evidence } from "../../evidence/evidence.js";
import { list, type Resource } from "../../evidence/kube-queries.js";
import * as linkerd from "../../evidence/linkerd/resources.js";
import { prefetchKube } from "../kube/ends.js";
import { controlPlanePods } from "./control-plane.js";

// Nearly every diagnosis reads all of these. Asking at once saves the round trips of finding that out step by step.

export function prefetchNamespace(namespace: string, evidence: Evidence): void {
  prefetchKube(namespace, evidence);
  const resources: Resource<unknown>[] = [
    linkerd.PROFILES,
    ...linkerd.ROUTES,
    linkerd.SERVERS,
    linkerd.AUTHORIZATION_POLICIES,
    linkerd.SERVER_AUTHORIZATIONS,
    linkerd.MESH_TLS_AUTHENTICATIONS,
    linkerd.RATE_LIMITS,
  ];
  evidence.prefetch(resources.map((resource) => list(resource, namespace)));
}

export function prefetchControlPlane(meshNamespace: string, evidence: Evidence): void {
  evidence.prefetch([
    controlPlanePods(meshNamespace),
    linkerd.installValues(meshNamespace),
    linkerd.trustRoots(meshNamespace),
  ]);
}
