import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { isIPv6 } from "../../support/ip.js";
import type { Leg } from "../envoy/trace/types.js";
import { type SliceAddress, sliceAddresses } from "../kube/endpoints.js";
import { findService } from "../kube/services.js";
import type { Call } from "./call.js";
import { type ClusterName, parseClusterName, serviceNameOf } from "./declared.js";
import type { Hop } from "./hops.js";

/** One cluster that a hop sends the call to, or the way of a call that passes through no proxy at its caller. */
export interface Branch {
  scope: string;
  call: Call;
  /** "web:80 v1". */
  label: string;
  /** Both are absent where the caller's connection goes straight out. */
  hop?: Hop;
  leg?: Leg;
  /** Absent for a cluster that is no host's, such as PassthroughCluster. */
  name?: ClusterName;
  /** The pods that open the connection. */
  senders: Pod[];
  /** The address that the caller dialled. */
  ip?: string;
}

export const PASSTHROUGH = "PassthroughCluster";
export const BLACK_HOLE = "BlackHoleCluster";

function labelOf({ host, port, subset }: ClusterName, { caller, install }: Call): string {
  const service = serviceNameOf(host, install);
  const short = !service
    ? host
    : service.namespace === caller.namespace
      ? service.name
      : `${service.name}.${service.namespace}`;
  return `${short}:${port}${subset ? ` subset ${subset}` : ""}`;
}

/** An inbound hop has none: it ends at the application. */
export const branchesOf = derived((hop: Hop): Branch[] =>
  (hop.role === "inbound" ? [] : hop.trace.legs).map((leg) => {
    const name = parseClusterName(leg.name);
    const label = name
      ? labelOf(name, hop.call)
      : leg.name === PASSTHROUGH
        ? `passthrough to ${hop.call.label}`
        : leg.name;
    return {
      scope: `${hop.scope}${leg.name}/`,
      call: hop.call,
      label,
      hop,
      leg,
      name,
      senders: hop.pods,
      ip: hop.trace.arrival.ip,
    };
  }),
);

/** The connection goes to the address that was dialled, and no proxy chooses an endpoint for it. */
export const goesAsDialled = ({ leg }: Branch): boolean => !leg || leg.cluster?.value.type === "ORIGINAL_DST";

/** The Service and port that a branch leads to. Undefined for a host that is none. */
export function serviceOf(branch: Branch, evidence: Evidence): { service: Service; port: number } | undefined {
  const { call, name } = branch;
  const { destination, target } = call;
  if (name) {
    const wanted = serviceNameOf(name.host, call.install);
    const service = wanted && findService(wanted, evidence);
    return service && { service, port: name.port };
  }
  if (!goesAsDialled(branch)) return undefined;
  if (destination.type === "unreadable") throw destination.obstacle;
  return "service" in destination ? { service: destination.service, port: target.port } : undefined;
}

/** What Kubernetes lists behind the branch's Service. */
export function addressesOf(branch: Branch, evidence: Evidence): SliceAddress[] {
  const behind = serviceOf(branch, evidence);
  if (!behind) return [];
  const { destination } = branch.call;
  const byDns = destination.type === "headless" && goesAsDialled(branch);
  const [sender] = branch.senders;
  const addresses = sliceAddresses(
    {
      ...behind,
      hostname: byDns ? destination.hostname : undefined,
      viaDns: byDns,
      viaKubeProxy: true,
      node: sender?.spec.nodeName,
      ipv6: isIPv6(behind.service.spec.clusterIPs?.[0] ?? ""),
    },
    evidence,
  );
  // Zone hints steer kube-proxy. Istio has locality settings of its own.
  return goesAsDialled(branch)
    ? addresses
    : addresses.map((each) => (each.excluded === "zone" ? { ...each, excluded: undefined } : each));
}
