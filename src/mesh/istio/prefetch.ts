import { configDump, envoyStats, hostStates } from "../../evidence/envoy/admin.js";
import type { Evidence } from "../../evidence/evidence.js";
import { GRPC_ROUTES, HTTP_ROUTES } from "../../evidence/gateway-api.js";
import { proxyLog } from "../../evidence/istio/logs.js";
import {
  AUTHORIZATION_POLICIES,
  DESTINATION_RULES,
  ENVOY_FILTERS,
  istiodPods,
  meshConfig,
  VIRTUAL_SERVICES,
} from "../../evidence/istio/resources.js";
import type { Pod } from "../../evidence/kube-objects.js";
import type { Resource } from "../../evidence/kube-queries.js";
import { ALL_NAMESPACES, list } from "../../evidence/kube-queries.js";
import type { Query } from "../../evidence/query.js";
import { isReady } from "../kube/pods.js";
import { type Install, revisioned } from "./control-plane.js";
import { adminOf, hasProxy } from "./proxy.js";

// Nearly every diagnosis reads all of these. Asking at once saves the round trips of finding that out step by step.

export function prefetchMesh(install: Install, namespace: string, evidence: Evidence): void {
  const kinds: Resource<unknown>[] = [VIRTUAL_SERVICES, DESTINATION_RULES, AUTHORIZATION_POLICIES];
  evidence.prefetch([
    istiodPods(install.namespace),
    meshConfig(install.namespace, revisioned("istio", install)),
    ...kinds.map((kind) => list(kind, ALL_NAMESPACES)),
    ...[namespace, install.namespace].map((each) => list(ENVOY_FILTERS, each)),
    ...[HTTP_ROUTES, GRPC_ROUTES].map((kind) => list(kind, namespace)),
  ]);
}

export function prefetchProxies(pods: readonly Pod[], evidence: Evidence): void {
  const ready = pods.filter((pod) => hasProxy(pod) && isReady(pod));
  evidence.prefetch(
    [configDump, hostStates, envoyStats].flatMap((query): Query<unknown>[] => ready.map((pod) => query(adminOf(pod)))),
  );
  evidence.prefetch(ready.map((pod) => proxyLog(pod)));
}
