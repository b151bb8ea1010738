import { API_GATEWAYS, REFERENCE_GRANTS } from "./gateway-api.js";
import * as istio from "./istio/resources.js";
import type { KubeObject } from "./kube-objects.js";
import { NAMESPACES, PODS, type Resource, SERVICES, SLICES, WORKLOADS } from "./kube-queries.js";
import * as linkerd from "./linkerd/resources.js";
import { groupIn, type Manifest } from "./manifest.js";
import { POD_TEMPLATES } from "./templates.js";

const READ_BY_RULES: readonly Resource<KubeObject>[] = [
  SERVICES,
  PODS,
  NAMESPACES,
  SLICES,
  ...Object.values(WORKLOADS),
  ...POD_TEMPLATES,
  API_GATEWAYS,
  REFERENCE_GRANTS,
  ...linkerd.ROUTES,
  linkerd.PROFILES,
  linkerd.SERVERS,
  linkerd.AUTHORIZATION_POLICIES,
  linkerd.SERVER_AUTHORIZATIONS,
  linkerd.MESH_TLS_AUTHENTICATIONS,
  linkerd.NETWORK_AUTHENTICATIONS,
  linkerd.RATE_LIMITS,
  linkerd.EGRESS_NETWORKS,
  istio.VIRTUAL_SERVICES,
  istio.DESTINATION_RULES,
  istio.SIDECARS,
  istio.GATEWAYS,
  istio.SERVICE_ENTRIES,
  istio.WORKLOAD_ENTRIES,
  istio.ENVOY_FILTERS,
  istio.AUTHORIZATION_POLICIES,
  istio.PEER_AUTHENTICATIONS,
  istio.REQUEST_AUTHENTICATIONS,
  istio.TELEMETRIES,
  istio.WASM_PLUGINS,
];

const BY_NAME = new Map(READ_BY_RULES.map((resource) => [`${resource.plural}.${resource.group}`, resource]));

/** As kubectl and a CRD name it, such as servers.policy.linkerd.io. */
export function resourceNameOf(manifest: Pick<Manifest, "apiVersion" | "kind">): string {
  return `${manifest.kind.toLowerCase().replace(/(?<![aeiou])y$/, "ie")}s.${groupIn(manifest)}`;
}

/** How rules ask for objects of this kind. Undefined if none does. */
export function resourceOf(manifest: Pick<Manifest, "apiVersion" | "kind">): Resource<KubeObject> | undefined {
  return BY_NAME.get(resourceNameOf(manifest));
}
