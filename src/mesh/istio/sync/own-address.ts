import type { Resource, ResourceSet } from "../../../evidence/envoy/resources.js";
import { dummyFor } from "../../../evidence/envoy/subscription.js";
import type { Pod } from "../../../evidence/kube-objects.js";

const corrected = new WeakMap<ResourceSet, ResourceSet>();

/** istiod gives a proxy a listener for each pod of a headless TCP Service, but for its own. */
function isForItself(resource: Resource, ips: readonly string[]): boolean {
  return resource.type === "lds" && ips.includes(resource.body.address?.socket_address?.address ?? "");
}

/** The whole address, also inside a name. A range is a policy's, whose author wrote it. */
export const mentionsOf = (ip: string): RegExp =>
  new RegExp(`(?<![\\da-f.]|"address_prefix":")${ip.replaceAll(".", "\\.")}(?![\\da-f])`, "g");

/** A Sidecar's ingress puts the proxy's address into its inbound clusters, and into the names of filter chains and stats. */
function withAddresses(resource: Resource, ips: readonly string[]): Resource {
  if (resource.type !== "lds" && !resource.name.startsWith("inbound|")) return resource;
  const text = JSON.stringify(resource);
  const own = ips.reduce((each, ip) => each.replace(mentionsOf(dummyFor(ip)), ip), text);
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
