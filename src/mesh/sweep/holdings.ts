import { flatMapTogether, mapTogether, optional, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { GRPC_ROUTES, HTTP_ROUTES, type RouteObject, TCP_ROUTES, TLS_ROUTES } from "../../evidence/gateway-api.js";
import * as istio from "../../evidence/istio/resources.js";
import type { KubeObject, Pod, Service } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list, NAMESPACES, type Resource } from "../../evidence/kube-queries.js";
import * as linkerd from "../../evidence/linkerd/resources.js";
import type { Sweep } from "../../evidence/sweep.js";
import { isDenied } from "../istio/declared.js";
import { hasProxy, isAmbient } from "../istio/proxy.js";
import { prefetchKube } from "../kube/ends.js";
import { livePods } from "../kube/pods.js";
import { fullName } from "../kube/refs.js";
import { selects } from "../kube/selectors.js";
import { selectedPods, servicesIn, tcpServicePorts } from "../kube/services.js";
import { type CallingWorkload, workloadsOf } from "../kube/workloads.js";
import { isMeshed } from "../linkerd/proxy.js";

export type Mesh = NonNullable<Sweep["mesh"]>;

/** What one mesh has in one namespace, as far as it is in scope. */
export interface Holding {
  namespace: string;
  mesh: Mesh;
  services: Service[];
  /** With their meshed pods. */
  workloads: CallingWorkload[];
  /** The mesh's own kinds, and routes. */
  objects: KubeObject[];
  hasControlPlane: boolean;
  includes(object: KubeObject): boolean;
}

interface Signs {
  kinds: Resource<KubeObject>[];
  holds(pod: Pod): boolean;
  isControlPlane(pod: Pod): boolean;
  injects(namespace: KubeObject): boolean;
  controller: string;
}

const SHARED_ROUTES = [HTTP_ROUTES, GRPC_ROUTES, TLS_ROUTES, TCP_ROUTES];

const SIGNS: Record<Mesh, Signs> = {
  linkerd: {
    kinds: [
      linkerd.PROFILES,
      ...linkerd.ROUTES.filter((kind) => !SHARED_ROUTES.includes(kind)),
      linkerd.SERVERS,
      linkerd.AUTHORIZATION_POLICIES,
      linkerd.SERVER_AUTHORIZATIONS,
      linkerd.MESH_TLS_AUTHENTICATIONS,
      linkerd.NETWORK_AUTHENTICATIONS,
      linkerd.RATE_LIMITS,
      linkerd.EGRESS_NETWORKS,
    ],
    holds: isMeshed,
    isControlPlane: ({ metadata }) => "linkerd.io/control-plane-component" in metadata.labels,
    injects: ({ metadata }) => ["enabled", "ingress"].includes(metadata.annotations["linkerd.io/inject"] ?? ""),
    controller: "linkerd.io/",
  },
  istio: {
    kinds: [
      istio.VIRTUAL_SERVICES,
      istio.DESTINATION_RULES,
      istio.SIDECARS,
      istio.GATEWAYS,
      istio.SERVICE_ENTRIES,
      istio.ENVOY_FILTERS,
      istio.AUTHORIZATION_POLICIES,
      istio.PEER_AUTHENTICATIONS,
      istio.REQUEST_AUTHENTICATIONS,
    ],
    holds: (pod) => hasProxy(pod) || isAmbient(pod),
    isControlPlane: ({ metadata }) => metadata.labels.app === "istiod",
    injects: ({ metadata: { labels } }) =>
      (labels["istio-injection"] ?? ("istio.io/rev" in labels && "enabled")) === "enabled",
    controller: "istio.io/",
  },
};
const MESHES = Object.keys(SIGNS) as Mesh[];

export const injectsInto = (namespace: KubeObject, mesh: Mesh): boolean => SIGNS[mesh].injects(namespace);

/** A kind that may not be read tells nothing here. The rules that need it say so. */
function readable<T>(kinds: readonly Resource<T>[], namespace: string, evidence: Evidence): T[] {
  const queries = kinds.map((kind) => list(kind, namespace));
  return flatMapTogether(queries, (query) => (isDenied(query, evidence) ? [] : evidence.need(query)));
}

const isTakenBy = ({ status }: RouteObject, mesh: Mesh): boolean =>
  status?.parents?.some(({ controllerName }) => controllerName.startsWith(SIGNS[mesh].controller)) ?? false;

/** None for a namespace that no mesh has a part in. One of `assumed` has a part, with or without a sign of it. */
export function holdingsIn(
  namespace: string,
  { selector, named, mesh: chosen }: Pick<Sweep, "selector" | "named" | "mesh">,
  evidence: Evidence,
  assumed: readonly Mesh[] = [],
): Holding[] {
  prefetchKube(namespace, evidence);
  const [pods, services, routes, own, marks] = together(
    () => livePods(namespace, evidence),
    () => servicesIn(namespace, evidence),
    () => readable(SHARED_ROUTES, namespace, evidence),
    () => mapTogether(MESHES, (mesh) => readable(SIGNS[mesh].kinds, namespace, evidence)),
    () => optional(() => evidence.need(get(NAMESPACES, ALL_NAMESPACES, namespace))),
  );
  const isPresent = (mesh: Mesh, index: number): boolean =>
    assumed.includes(mesh) ||
    pods.some((pod) => SIGNS[mesh].holds(pod) || SIGNS[mesh].isControlPlane(pod)) ||
    Boolean(own[index]?.length) ||
    Boolean(marks && injectsInto(marks, mesh));
  const present = MESHES.filter(isPresent);
  // Both meshes write a status on a route, so that tells only where nothing else does.
  const meshes = present.length > 0 ? present : MESHES.filter((mesh) => routes.some((route) => isTakenBy(route, mesh)));
  const includes = ({ kind, metadata }: KubeObject): boolean =>
    !selector || selects(selector, metadata.labels) || named?.includes(fullName({ kind, ...metadata })) === true;

  return meshes.flatMap((mesh): Holding[] => {
    const { holds, isControlPlane } = SIGNS[mesh];
    const isOurs = (service: Service): boolean => {
      const behind = selectedPods(service, evidence);
      const isOthers = !behind.some(holds) && MESHES.some((other) => behind.some(SIGNS[other].holds));
      return !isOthers && (includes(service) || behind.some(includes));
    };
    const holding = {
      namespace,
      mesh,
      services: services.filter(
        (service) => service.spec.type !== "ExternalName" && tcpServicePorts(service).length > 0 && isOurs(service),
      ),
      workloads: workloadsOf(
        pods.filter((pod) => holds(pod) && includes(pod)),
        evidence,
      ),
      objects: [...(own[MESHES.indexOf(mesh)] ?? []), ...routes].filter(includes),
      hasControlPlane: pods.some((pod) => isControlPlane(pod) && includes(pod)),
      includes,
    };
    const size = holding.services.length + holding.workloads.length + holding.objects.length;
    return (chosen ?? mesh) === mesh && (size > 0 || holding.hasControlPlane) ? [holding] : [];
  });
}
