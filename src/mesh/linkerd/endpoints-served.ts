import type { Update, WeightedAddr } from "../../../schema/generated/destination_pb.js";
import { compareText } from "../../support/collections.js";
import { readAddress, unknownChoice } from "./wire.js";

export interface ServedEndpoint {
  /** "ip:port". */
  address: string;
  weight: number;
  /** Computed from the pod's labels; it proves no certificate. */
  identity?: string;
  protocolHint?: "h2" | "opaque";
  /** The set's labels (namespace, service) and the endpoint's own (pod, zone and others). */
  labels: Record<string, string>;
}

export function readEndpoint(
  { addr, weight, tlsIdentity, protocolHint, metricLabels }: WeightedAddr,
  setLabels: Record<string, string> = {},
): ServedEndpoint {
  const strategy = tlsIdentity?.strategy;
  return {
    address: readAddress(addr),
    weight,
    identity: strategy?.case === "uriLikeIdentity" ? strategy.value.uri : strategy?.value?.name,
    protocolHint: protocolHint?.protocol.case,
    labels: { ...setLabels, ...metricLabels },
  };
}

/** Applies one frame of Get. `add` is an upsert by address; `no_endpoints` comes only from 2.16 and older. */
export function applyUpdate(endpoints: Map<string, ServedEndpoint>, { update }: Update): void {
  if (update.case === undefined) throw unknownChoice("update");
  if (update.case === "noEndpoints") endpoints.clear();
  else if (update.case === "remove") for (const address of update.value.addrs) endpoints.delete(readAddress(address));
  else
    for (const added of update.value.addrs)
      endpoints.set(readAddress(added.addr), readEndpoint(added, update.value.metricLabels));
}

export function foldUpdates(frames: readonly Update[]): ServedEndpoint[] {
  const endpoints = new Map<string, ServedEndpoint>();
  for (const frame of frames) applyUpdate(endpoints, frame);
  return [...endpoints.values()].sort((a, b) => compareText(a.address, b.address));
}
