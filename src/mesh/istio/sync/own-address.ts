import type { Resource, ResourceSet } from "../../../evidence/envoy/resources.js";
import { dummyFor } from "../../../evidence/envoy/subscription.js";
import type { Pod } from "../../../evidence/kube-objects.js";

const corrected = new WeakMap<ResourceSet, ResourceSet>();

/** istiod gives a proxy a listener for each pod of a headless TCP Service, but for its own. */
function isForItself(resource: Resource, ips: readonly string[]): boolean {
  return resource.type === "lds" && ips.includes(resource.body.address?.socket_address?.address ?? "");
}

/** A Sidecar's ingress puts the proxy's address into its listeners and inbound clusters. */
function withAddresses(resource: Resource, ips: readonly string[]): Resource {
  if (resource.type !== "lds" && !resource.name.startsWith("inbound|")) return resource;
  const text = JSON.stringify(resource);
  const own = ips.reduce(
    (each, ip) => each.replace(new RegExp(`(?<=")${dummyFor(ip).replaceAll(".", "\\.")}(?=["_])`, "g"), ip),
    text,
  );
  return own === text ? resource : JSON.parse(own);
}

/** What was served to a stream with a dummy address, as it is served to the pod itself. */
export function asForOwnAddress(served: ResourceSet, { status: { ips } }: Pod): ResourceSet {
  const set = corrected.get(served) ?? {
    ...served,
    resources: served.resources.filter((each) => !isForItself(each, ips)).map((each) => withAddresses(each, ips)),
  };
  corrected.set(served, set);
  return set;
}
