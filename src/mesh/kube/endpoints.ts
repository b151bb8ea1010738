import type { Evidence } from "../../evidence/evidence.js";
import type { EndpointSlice, Service, SliceEndpoint } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list, NODES, SLICES } from "../../evidence/kube-queries.js";
import { compareText, indexedBy, uniqueBy } from "../../support/collections.js";
import { canonicalIp, hostPort, isIPv6 } from "../../support/ip.js";
import { findPod } from "./pods.js";

export type Exclusion = "not-ready" | "terminating" | "port" | "hostname" | "family" | "node" | "zone" | "no-pod";

export const EXCLUSION_TEXT: Record<Exclusion, string> = {
  "not-ready": "not ready",
  terminating: "terminating",
  port: "in a slice without that port",
  hostname: "another hostname",
  family: "the other IP family is used",
  node: "on another node (internalTrafficPolicy: Local)",
  zone: "hinted for another zone",
  "no-pod": "not backed by a pod that exists",
};

export interface SliceAddress {
  /** "ip:port"; only the IP where the port is unresolved. */
  address: string;
  ip: string;
  port?: number;
  target?: SliceEndpoint["targetRef"];
  hostname?: string;
  node?: string;
  zone?: string;
  forZones: string[];
  /** Why this caller is not given it. */
  excluded?: Exclusion;
}

export interface EndpointQuery {
  service: Service;
  port: number;
  hostname?: string;
  /** The caller's node. */
  node?: string;
  /** The caller takes addresses from DNS, so no port is mapped and nothing is filtered by place. */
  viaDns?: boolean;
  /** The caller has no proxy. kube-proxy goes by the slices alone, where the destination controller also needs the pod. */
  viaKubeProxy?: boolean;
  ipv6: boolean;
}

const slicesFor = indexedBy(({ metadata }: EndpointSlice) => [metadata.labels["kubernetes.io/service-name"] ?? ""]);

export function slicesOf({ metadata }: Service, evidence: Evidence): EndpointSlice[] {
  const slices = evidence.need(list(SLICES, metadata.namespace));
  return slicesFor(slices, metadata.name).filter(({ addressType }) => addressType !== "FQDN");
}

/** Whether the endpoints that a caller gets depend on its node. */
export function dependsOnNode(service: Service, evidence: Evidence): boolean {
  const hinted = slicesOf(service, evidence).some(({ endpoints }) =>
    endpoints.some(({ hints }) => hints?.forZones?.length),
  );
  return hinted || service.spec.internalTrafficPolicy === "Local";
}

/** A port that the Service does not declare is passed through as it is. */
function targetPort({ service, port, viaDns }: EndpointQuery, slice: EndpointSlice): number | undefined {
  const declared = service.spec.ports?.find((each) => each.port === port);
  if (viaDns) return port;
  if (!declared) return slice.ports.length > 0 ? port : undefined;
  return slice.ports.find(({ name = "" }) => name === (declared.name ?? ""))?.port;
}

function ownExclusion(
  { conditions, hostname }: SliceEndpoint,
  port: number | undefined,
  query: EndpointQuery,
): Exclusion | undefined {
  if (query.hostname !== undefined && hostname !== query.hostname) return "hostname";
  if (conditions?.ready === false) return conditions.terminating ? "terminating" : "not-ready";
  return port === undefined ? "port" : undefined;
}

function exclude(addresses: SliceAddress[], why: Exclusion, isLeftOut: (address: SliceAddress) => boolean): void {
  for (const address of addresses) if (!address.excluded && isLeftOut(address)) address.excluded = why;
}

/** Only hand-written slices are checked: for the others a missing pod is just a list that was read a moment earlier. */
function filterByPod(
  addresses: SliceAddress[],
  { service: { metadata, spec } }: EndpointQuery,
  evidence: Evidence,
): void {
  if (Object.keys(spec.selector ?? {}).length > 0) return;
  exclude(addresses, "no-pod", ({ target }) =>
    target?.kind === "Pod"
      ? !findPod(target.namespace ?? metadata.namespace, target.name ?? "", evidence)
      : spec.internalTrafficPolicy === "Local",
  );
}

function filterByPlace(addresses: SliceAddress[], { service, node }: EndpointQuery, evidence: Evidence): void {
  if (service.spec.internalTrafficPolicy === "Local") {
    exclude(addresses, "node", (address) => address.node !== node);
    return;
  }
  const candidates = addresses.filter(({ excluded }) => !excluded);
  if (!node || candidates.length === 0 || candidates.some(({ forZones }) => forZones.length === 0)) return;
  // Hints never empty the set, so a user who cannot read Nodes loses only precision.
  const zone = evidence.maybe(get(NODES, ALL_NAMESPACES, node))?.metadata.labels["topology.kubernetes.io/zone"] ?? "";
  if (candidates.some(({ forZones }) => forZones.includes(zone)))
    exclude(addresses, "zone", ({ forZones }) => !forZones.includes(zone));
}

/** Every address in the Service's EndpointSlices, with those that this caller is not given marked. */
export function sliceAddresses(query: EndpointQuery, evidence: Evidence): SliceAddress[] {
  const all = slicesOf(query.service, evidence).flatMap((slice) => {
    const port = targetPort(query, slice);
    return slice.endpoints.flatMap((endpoint) =>
      endpoint.addresses.map(canonicalIp).map(
        (ip): SliceAddress => ({
          address: port === undefined ? ip : hostPort(ip, port),
          ip,
          port,
          target: endpoint.targetRef,
          hostname: endpoint.hostname,
          node: endpoint.nodeName,
          zone: endpoint.zone,
          forZones: endpoint.hints?.forZones?.map(({ name }) => name) ?? [],
          excluded: ownExclusion(endpoint, port, query),
        }),
      ),
    );
  });
  // While slices are rebalanced an address can stand in two; the usable copy counts.
  const usableFirst = all.toSorted(
    (a, b) => compareText(a.address, b.address) || Number(!b.excluded) - Number(!a.excluded),
  );
  const addresses = uniqueBy(usableFirst, ({ address }) => address);
  if (query.viaDns) return addresses;
  if (!query.viaKubeProxy) filterByPod(addresses, query, evidence);
  filterByPlace(addresses, query, evidence);
  const withIpv6 = new Set(
    addresses.flatMap(({ ip, target, excluded }) => (isIPv6(ip) && !excluded ? [target?.name ?? ip] : [])),
  );
  exclude(addresses, "family", ({ ip, target }) =>
    isIPv6(ip) ? !query.ipv6 : query.ipv6 && withIpv6.has(target?.name ?? ip),
  );
  return addresses;
}
