import { flatMapTogether, mapTogether, optional } from "../evidence/attempt.js";
import { hostStates } from "../evidence/envoy/admin.js";
import { adminOf, type PlainEnvoy } from "../evidence/envoy/proxy.js";
import { referencesOf } from "../evidence/envoy/references.js";
import type { Evidence } from "../evidence/evidence.js";
import type { RouteObject } from "../evidence/gateway-api.js";
import type { DestinationRule, VirtualService } from "../evidence/istio/objects.js";
import { DESTINATION_RULES } from "../evidence/istio/resources.js";
import type { KubeObject, Workload } from "../evidence/kube-objects.js";
import type { ServiceProfile } from "../evidence/linkerd/objects.js";
import type { Watch } from "../evidence/watch.js";
import { dumpOf, read } from "../mesh/envoy/sync.js";
import { coveringIn, fullHost, serviceNameOf, visible } from "../mesh/istio/declared.js";
import { vantageOf } from "../mesh/istio/inventory/sight.js";
import { waysOf } from "../mesh/istio/inventory/ways.js";
import { slicesOf } from "../mesh/kube/endpoints.js";
import { isReady } from "../mesh/kube/pods.js";
import { selects } from "../mesh/kube/selectors.js";
import { findService, hasSelector, type ServiceName, selectedPods, serviceSelects } from "../mesh/kube/services.js";
import { workloadsIn } from "../mesh/kube/workloads.js";
import { servicesNamedBy } from "../mesh/linkerd/consumed.js";
import { groupBy, sum, unique } from "../support/collections.js";
import { holdingsOf } from "./holdings.js";
import type { Backend, Health } from "./version.js";

// Where a scope's calls are sent, and how those backends stand.

type Leg = Pick<Backend, "entrance" | "service"> & { weight: number; subsetName?: string };

const dotted = ({ name, namespace }: ServiceName): string => `${name}.${namespace}`;

function weighted<T extends { weight: number }>(legs: readonly T[]): T[] {
  const total = sum(legs.map(({ weight }) => weight));
  return legs.map((leg) => ({ ...leg, weight: legs.length === 1 ? 1 : leg.weight / (total || 1) }));
}

function legsOfService(route: VirtualService, meshNamespace: string | undefined, evidence: Evidence): Leg[] {
  const { install, namespaces } = vantageOf(route, meshNamespace, evidence);
  const [written = route.metadata.name] = route.spec.hosts ?? [];
  const dialled = serviceNameOf(fullHost(written, route, install), install);
  return waysOf(route).flatMap(({ written: destination, subset: subsetName, share }) => {
    const host = fullHost(destination, route, install);
    const found = serviceNameOf(host, install);
    if (!found) return [];
    const { namespace, name } = found;
    const rules: DestinationRule[] = subsetName
      ? coveringIn(visible(DESTINATION_RULES, [...namespaces, namespace], evidence).objects, host, install)
      : [];
    const subset = rules.flatMap(({ spec }) => spec.subsets ?? []).find((each) => each.name === subsetName)?.labels;
    return {
      entrance: dialled ? dotted(dialled) : written,
      service: { namespace, name, subset },
      subsetName,
      weight: share,
    };
  });
}

function legsOf(object: KubeObject, meshNamespace: string | undefined, evidence: Evidence): Leg[] {
  if (object.kind === "VirtualService") return legsOfService(object as VirtualService, meshNamespace, evidence);
  const [parent] = servicesNamedBy(object);
  const entrance = parent ? dotted(parent) : `${object.kind} ${dotted(object.metadata)}`;
  if (object.kind === "ServiceProfile")
    return weighted(
      ((object as ServiceProfile).spec.dstOverrides ?? []).map(({ authority = "", weight = 0 }) => {
        const [name = "", namespace = ""] = authority.split(".");
        return {
          entrance,
          service: { namespace, name },
          weight: Number.parseFloat(`${weight}`) / (`${weight}`.endsWith("m") ? 1000 : 1),
        };
      }),
    );
  const { rules = [] } = object.kind.endsWith("Route") ? (object as RouteObject).spec : {};
  return rules.flatMap(({ backendRefs = [] }) =>
    weighted(
      backendRefs
        .filter(({ kind = "Service" }) => kind === "Service")
        .map(({ name, namespace = object.metadata.namespace, weight = 1 }) => ({
          entrance,
          service: { namespace, name },
          weight,
        })),
    ),
  );
}

function inMesh(watch: Watch, evidence: Evidence): Backend[] {
  const holdings = holdingsOf(watch, evidence);
  const objects = unique(holdings.flatMap((holding) => holding.objects));
  const legs = flatMapTogether(objects, (object) => legsOf(object, watch.sweeps[0]?.meshNamespace, evidence));
  const byEntrance = groupBy(
    legs.filter(({ weight }) => weight > 0),
    ({ entrance }) => entrance,
  );
  const nameOf = ({ service, subsetName }: Leg): string =>
    `${service && dotted(service)}${subsetName ? ` subset ${subsetName}` : ""}`;
  const routed = [...byEntrance].flatMap(([entrance, all]) =>
    [...groupBy(all, nameOf)].map(([name, same]): Backend => {
      const share = sum(same.map(({ weight }) => weight)) / sum(all.map(({ weight }) => weight));
      return { name, entrance, share, isRouted: true, service: same[0].service };
    }),
  );
  const plain = unique(holdings.flatMap(({ services }) => services)).flatMap(
    ({ metadata: { namespace, name } }): Backend[] => {
      const entrance = dotted({ namespace, name });
      return byEntrance.has(entrance)
        ? []
        : [{ name: entrance, entrance, share: 1, isRouted: false, service: { namespace, name } }];
    },
  );
  return [...routed, ...plain];
}

function ofEnvoys(envoys: readonly PlainEnvoy[], evidence: Evidence): Backend[] {
  const resources = flatMapTogether(envoys, (envoy) => dumpOf(envoy, evidence).resources);
  const named = resources.flatMap((each) => (each.type === "lds" || each.type === "rds" ? referencesOf(each) : []));
  const clusters = unique(named.flatMap(({ type, name }) => (type === "cds" ? [name] : [])));
  return clusters.map((name) => ({ name, entrance: name, share: 1, isRouted: true }));
}

export function backendsOf(watch: Watch, evidence: Evidence): Backend[] {
  return watch.envoys.length > 0 ? ofEnvoys(watch.envoys, evidence) : inMesh(watch, evidence);
}

/** A rolling update may take a quarter of the pods away, or for the kinds that have no surge, one. */
function wantedOf(workload: Workload): number {
  const wanted = workload.spec.replicas ?? workload.status.rollout?.wanted ?? 0;
  if (!workload.status.rollout?.isReplacing) return wanted;
  return wanted - Math.max(Math.floor(wanted / 4), workload.kind === "Deployment" ? 0 : 1);
}

function ofService({ subset = {}, ...name }: NonNullable<Backend["service"]>, evidence: Evidence): Health {
  const service = findService(name, evidence);
  if (!service) return { healthy: 0, wanted: 0 };
  if (service.spec.type === "ExternalName") return { healthy: 1, wanted: 1 };
  if (!hasSelector(service)) {
    const endpoints = slicesOf(service, evidence).flatMap((slice) => slice.endpoints);
    return {
      healthy: endpoints.filter(({ conditions }) => conditions?.ready !== false).length,
      wanted: endpoints.length,
    };
  }
  const pods = selectedPods(service, evidence).filter(({ metadata }) =>
    selects({ matchLabels: subset }, metadata.labels),
  );
  const workloads = workloadsIn(name.namespace, evidence).filter(
    ({ kind, spec }) =>
      kind !== "Job" &&
      serviceSelects(service, spec.templateLabels) &&
      selects({ matchLabels: subset }, spec.templateLabels),
  );
  const healthy = pods.filter(isReady).length;
  if (workloads.length === 0) return { healthy, wanted: pods.length };
  const wanted = sum(workloads.map(wantedOf));
  // The one pod of a StatefulSet is away on purpose while it is replaced.
  if (wanted === 0 && workloads.some(({ spec }) => spec.replicas !== 0)) return { healthy: 1, wanted: 1 };
  return { healthy: Math.min(healthy, wanted), wanted };
}

/** As the Envoy that has fewest sees it. Undefined for a cluster that none holds, or that has no list of hosts. */
function ofCluster(name: string, envoys: readonly PlainEnvoy[], evidence: Evidence): Health | undefined {
  const seen = mapTogether(envoys, (envoy): Health[] => {
    const admin = adminOf(envoy);
    const cluster = dumpOf(envoy, evidence).resources.find((each) => each.type === "cds" && each.name === name);
    if (!admin || cluster?.type !== "cds" || cluster.body.type === "ORIGINAL_DST" || cluster.body.cluster_type)
      return [];
    const hosts = read(hostStates(admin), evidence).get(name) ?? [];
    return [
      {
        healthy: hosts.filter(({ flags }) => flags.every((flag) => flag.includes("degraded"))).length,
        wanted: hosts.length,
      },
    ];
  });
  return seen.flat().sort((a, b) => ratioOf(a) - ratioOf(b))[0];
}

/** How it stands now, whenever it was named. Undefined where that cannot be seen. */
export function healthOf({ name, service }: Backend, watch: Watch, evidence: Evidence): Health | undefined {
  return optional(() => (service ? ofService(service, evidence) : ofCluster(name, watch.envoys, evidence)));
}

/** One that is scaled to zero, or gone, can take no call. */
export const ratioOf = ({ healthy, wanted }: Health): number => (wanted === 0 ? 0 : healthy / wanted);

/** From 0 to 1, with each entrance counting the same. A Service that is idle by design is left out. */
export function healthyShare(backends: readonly (Backend & { health?: Health })[]): number | undefined {
  const counted = backends.flatMap(({ share, isRouted, health }) =>
    health && (isRouted || health.wanted > 0) ? [{ share, ratio: ratioOf(health) }] : [],
  );
  const total = sum(counted.map(({ share }) => share));
  return total === 0 ? undefined : sum(counted.map(({ share, ratio }) => share * ratio)) / total;
}
