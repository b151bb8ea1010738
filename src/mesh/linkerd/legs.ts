import { mapTogether } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, PODS } from "../../evidence/kube-queries.js";
import { groupBy, sum, uniqueBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { cidrContains, hostPort } from "../../support/ip.js";
import { type SliceAddress, sliceAddresses } from "../kube/endpoints.js";
import { findPod, isLive, livePods, samplePods } from "../kube/pods.js";
import { findService, parseAuthority, type ServiceAddress } from "../kube/services.js";
import type { Call } from "./call.js";
import { type Filter, failureOf, redirectOf } from "./filters.js";
import type { Backend } from "./outbound.js";
import { proxiesInbound } from "./proxy.js";
import type { Choice, Routing } from "./routing.js";

/** One backend of a route, with the share of calls that is meant for it. */
export interface Leg {
  scope: string;
  call: Call;
  routing: Routing;
  choice: Choice;
  backend: Backend;
  share: number;
  /** "web-v1:80". */
  label: string;
  /** Absent for a pod's address, and for an authority that no control plane resolves. */
  address?: ServiceAddress;
}

export type LegTarget =
  | { type: "failure"; filter: Extract<Filter, { type: "failure" }> }
  | { type: "unresolvable"; why: "authority" | "missing" | "external-name" }
  /** `viaDns`: the caller picks a pod's address itself, so its proxy opens no Get. */
  | { type: "endpoints"; service?: Service; viaDns: boolean; addresses: SliceAddress[] };

/** One port of one pod behind a leg. */
export interface Hop {
  pod: Pod;
  port: number;
  address: string;
  ready: boolean;
  /** Its slice does not name the pod, so Get gives no identity and even a meshed caller sends plaintext. */
  plaintext: boolean;
}

function labelOf(call: Call, backend: Backend, address: ServiceAddress | undefined): string {
  if (!address) return backend.authority;
  const { hostname, name, namespace, port } = address;
  return `${[hostname, name, namespace === call.caller.namespace ? undefined : namespace].filter(Boolean).join(".")}:${port}`;
}

/** Legs without weight carry nothing, and are left out. */
export const legsOf = derived((routing: Routing): Leg[] => {
  const { call } = routing;
  return routing.choices.flatMap((choice, choiceIndex) => {
    if (failureOf(choice.filters) || redirectOf(choice.filters)) return [];
    // The proxy ignores the weight of a lone backend.
    const weighted =
      choice.backends.length === 1
        ? choice.backends.map((backend) => ({ ...backend, weight: 1 }))
        : choice.backends.filter(({ weight }) => weight > 0);
    if (weighted.length === 0) {
      throw new Unmodelled(
        `route ${choice.label}`,
        "none of its backends has a weight",
        "Give at least one backend a weight above 0.",
      );
    }
    const totalWeight = sum(weighted.map(({ weight }) => weight));
    return weighted.map((backend, index) => {
      const address = parseAuthority(backend.authority, call.install.clusterDomain);
      const scope = `${call.scope}${choiceIndex}.${index}/`;
      return {
        scope,
        call,
        routing,
        choice,
        backend,
        share: backend.weight / totalWeight,
        label: labelOf(call, backend, address),
        address,
      };
    });
  });
});

/** Local EndpointSlices prove nothing about a Service whose endpoints are in other clusters. */
export function refuseMulticluster({ metadata: { name, namespace, labels, annotations } }: Service): void {
  const keys = [...Object.keys(labels), ...Object.keys(annotations)];
  if (
    !keys.some((key) =>
      /^multicluster\.linkerd\.io\/(remote|local)-discovery$|^mirror\.linkerd\.io\/mirrored-service$/.test(key),
    )
  )
    return;
  throw new Unmodelled(
    `multicluster ${namespace}/${name}`,
    "its endpoints are in another cluster",
    "Run meshdx there too, with --context.",
  );
}

export const targetOf = derived((leg: Leg, evidence): LegTarget => {
  const { call, backend, address } = leg;
  const { destination, port, caller, install } = call;
  const filter = failureOf(backend.filters);
  if (filter) return { type: "failure", filter };
  if (destination.type === "pod") {
    const { ip, pod } = destination;
    const target = { kind: "Pod", namespace: pod.metadata.namespace, name: pod.metadata.name };
    return {
      type: "endpoints",
      viaDns: true,
      addresses: [{ address: hostPort(ip, port), ip, port, target, forZones: [] }],
    };
  }
  if (!address) return { type: "unresolvable", why: "authority" };
  const service = findService(address, evidence);
  if (!service) return { type: "unresolvable", why: "missing" };
  if (service.spec.type === "ExternalName") return { type: "unresolvable", why: "external-name" };
  refuseMulticluster(service);
  const viaDns = destination.type === "headless" && !call.byName;
  const query = {
    service,
    port: address.port,
    hostname: address.hostname,
    node: caller.node,
    viaDns,
    viaKubeProxy: !caller.proxied,
    ipv6: install.ipv6,
  };
  return { type: "endpoints", service, viaDns, addresses: sliceAddresses(query, evidence) };
});

export function usableAddresses(leg: Leg, evidence: Evidence): SliceAddress[] {
  const target = targetOf(leg, evidence);
  return target.type === "endpoints" ? target.addresses.filter(({ excluded }) => !excluded) : [];
}

/** The pod that a hand-written address belongs to. Most such addresses are no pod, so only a few are sought beyond the namespace. */
function podAt(ip: string, { address, call }: Leg, seekEverywhere: boolean, evidence: Evidence): Pod | undefined {
  const owns = ({ spec, status }: Pod): boolean => !spec.hostNetwork && status.ips.includes(ip);
  const near = livePods(address?.namespace ?? call.caller.namespace, evidence).find(owns);
  if (near || !seekEverywhere || !call.install.clusterNetworks.some((cidr) => cidrContains(cidr, ip))) return near;
  return evidence.maybe(list(PODS, ALL_NAMESPACES, { fieldSelector: `status.podIP=${ip}` }))?.find(owns);
}

/** The pods behind a leg, the unready ones too. Slices and pods are read at different moments, so a pod may be absent. */
const allHopsOf = derived((leg: Leg, evidence): Hop[] => {
  const target = targetOf(leg, evidence);
  if (target.type !== "endpoints") return [];
  const { addresses, viaDns } = target;
  const hops = mapTogether(addresses, ({ address, ip, port, target: ref, excluded }): Hop[] => {
    if (port === undefined || (excluded && excluded !== "not-ready")) return [];
    if (ref?.name && ref.kind !== "Pod") {
      throw new Unmodelled(
        `endpoint ${ref.kind}`,
        `${ref.name} is not a pod, so its proxy cannot be reached`,
        "Check it on its own machine.",
      );
    }
    const pod = ref?.name
      ? findPod(ref.namespace ?? leg.address?.namespace ?? "", ref.name, evidence)
      : podAt(ip, leg, addresses.length <= leg.call.maxPods, evidence);
    return pod && isLive(pod) ? [{ pod, port, address, ready: !excluded, plaintext: !ref?.name && !viaDns }] : [];
  });
  return uniqueBy(hops.flat(), ({ pod }) => pod.metadata.name);
});

/** The sampled pods behind a leg, and how many there are in all. Pods with and without a proxy are both represented. */
export const hopsOf = derived((leg: Leg, evidence): { hops: Hop[]; podCount: number } => {
  const all = allHopsOf(leg, evidence);
  const kinds = [...groupBy(all, ({ pod, port }) => `${port} ${proxiesInbound(pod, port)}`).values()];
  const most = Math.max(1, Math.floor(leg.call.maxPods / kinds.length));
  const sampled = new Set(
    kinds.flatMap((kind) =>
      samplePods(
        kind.map(({ pod }) => pod),
        most,
      ),
    ),
  );
  return { hops: all.filter(({ pod }) => sampled.has(pod)), podCount: all.length };
});

export const podsOf = (hops: readonly Hop[]): Pod[] => hops.map(({ pod }) => pod);

/** The leg's ready addresses where no proxy stands in front of the application. */
export function unproxiedAddresses(leg: Leg, evidence: Evidence): string[] {
  const proxied = allHopsOf(leg, evidence).filter(({ pod, port }) => proxiesInbound(pod, port));
  return usableAddresses(leg, evidence).flatMap(({ address, target }) =>
    proxied.some((hop) => hop.address === address || hop.pod.metadata.name === target?.name) ? [] : [address],
  );
}

/** The addresses that the caller's application dials for this call. */
export function dialledAddresses(leg: Leg, evidence: Evidence): string[] {
  const { destination, port } = leg.call;
  if (destination.type !== "service") return usableAddresses(leg, evidence).map(({ address }) => address);
  return (destination.service.spec.clusterIPs ?? []).map((ip) => hostPort(ip, port));
}
