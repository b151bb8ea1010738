import type { FieldPath, Listener } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import { canonicalIp, hostPort } from "../../../support/ip.js";
import { defineConfigRule, type Place } from "../config-rule.js";
import { quoted } from "../wording.js";

function addressesOf(listener: Listener): { address: string; path: FieldPath }[] {
  const others = (listener.additional_addresses ?? []).map(({ address }, index) => ({
    address,
    path: ["additional_addresses", index, "address"],
  }));
  return [{ address: listener.address, path: ["address"] }, ...others].flatMap(({ address, path }) => {
    if (address?.pipe?.path) return [{ address: address.pipe.path, path }];
    const {
      address: ip,
      port_value: port,
      protocol,
      network_namespace_filepath: space,
    } = address?.socket_address ?? {};
    // The system gives each listener that binds to port 0 a port of its own.
    const isBound = listener.bind_to_port ?? listener.deprecated_v1?.bind_to_port ?? true;
    if (!ip || port === undefined || (port === 0 && isBound)) return [];
    return [{ address: [hostPort(canonicalIp(ip), port), protocol ?? [], space ?? []].flat().join(" "), path }];
  });
}

export const addressTaken = defineConfigRule({
  id: "envoy/address-taken",
  axis: "nack",
  stage: "control-plane",
  page: {
    title: "Two listeners have one address",
    cause:
      "Envoy rejects a listener whose address, port and protocol another listener has, even if neither binds to its port.",
    fix: "Give one of them another port, or merge their filter chains into one listener.",
  },
  watch(scan) {
    const holders = new Map<string, Place & { resource: Resource }>();
    for (const resource of scan.config.all("lds")) {
      for (const { address, path } of addressesOf(resource.body))
        if (!holders.has(address)) holders.set(address, { resource, path });
    }
    return {
      start(resource) {
        for (const { address, path } of resource?.type === "lds" ? addressesOf(resource.body) : []) {
          const holder = holders.get(address);
          if (!holder || holder.resource === resource || (resource?.name && holder.resource.name === resource.name))
            continue;
          scan.reject(
            path,
            `listener ${quoted(holder.resource.name)} already has the address ${address}`,
            "Use another port, or merge the two listeners' filter chains.",
            { clashesWith: holder },
          );
        }
      },
    };
  },
});
