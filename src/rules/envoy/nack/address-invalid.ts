import type { Cluster, FieldPath, Messages } from "../../../evidence/envoy/messages.js";
import { discoveryOf } from "../../../mesh/envoy/validate/clusters.js";
import { isIP } from "../../../support/ip.js";
import { defineConfigRule, parentType, refuser, type Scan } from "../config-rule.js";
import { quoted } from "../wording.js";

type SocketAddress = Messages["envoy.config.core.v3.SocketAddress"];

const MOST_PATH_BYTES = 107;
const RANGE_OWNER = /\.(FilterChainMatch|InternalAddressConfig|rbac\.v3\.(Permission|Principal)|IPTag)$/;
const BOUND_BY = /\.(Listener|AdditionalAddress|Admin|BindConfig|ExtraSourceAddress)$/;

/** How the endpoints of the resource that is being walked are found. */
function discoveryHere({ resource }: Scan): string {
  return resource?.type === "cds" ? discoveryOf(resource.body as Cluster) : resource?.type === "eds" ? "EDS" : "";
}

/** Whether the endpoints here must be IP addresses. An EDS cluster ignores those that it has inline. */
const takesIps = (scan: Scan): boolean => scan.resource?.type === "eds" || discoveryHere(scan) === "STATIC";

/** Envoy does not read the match of the default chain, nor any under a filter_chain_matcher. */
function isUnmatched({ resource }: Scan, path: FieldPath): boolean {
  const hasMatcher = resource?.type === "lds" && resource.body.filter_chain_matcher !== undefined;
  return path.includes("filter_chain_match") && (hasMatcher || path[0] === "default_filter_chain");
}

function checkResolved(scan: Scan, socket: SocketAddress, path: FieldPath, help: string): void {
  const { address = "", resolver_name: resolver = "envoy.ip", named_port } = socket;
  if (resolver !== "envoy.ip") {
    scan.skip("resolvers", "whether Envoy has them depends on its build", resolver);
    return;
  }
  if (address && !isIP(address)) scan.reject([...path, "address"], `${quoted(address)} is not an IP address`, help);
  if (named_port !== undefined) scan.reject([...path, "named_port"], "a port has no name here", "Write port_value.");
}

export const addressInvalid = defineConfigRule({
  id: "envoy/address-invalid",
  axis: "nack",
  stage: "endpoints",
  page: {
    title: "An address is not one that Envoy can use there",
    cause:
      "Only a STRICT_DNS or LOGICAL_DNS cluster resolves hostnames. Listeners, the admin port, STATIC clusters, EDS endpoints and CIDR ranges need an IP address, without brackets, port or prefix length.",
    fix: "Write an IP address, or give the cluster the type STRICT_DNS.",
  },
  watch: (scan) => ({
    "envoy.config.core.v3.SocketAddress": (socket, path) => {
      const owner = scan.ancestors.at(parentType(scan) === "envoy.config.core.v3.Address" ? -3 : -2)?.type.name ?? "";
      if (!/^envoy\.config\.endpoint\.v3\.Endpoint($|\.)/.test(owner)) {
        if (BOUND_BY.test(owner))
          checkResolved(scan, socket, path, "Write an IP address alone, such as 0.0.0.0 or ::1.");
      } else if (takesIps(scan)) {
        const help =
          scan.resource?.type === "eds"
            ? "EDS resolves no names: send an IP address alone, or use a STRICT_DNS cluster."
            : "Write an IP address alone, or set the cluster's type to STRICT_DNS so that Envoy resolves the name.";
        checkResolved(scan, socket, path, help);
      } else if (socket.resolver_name && discoveryHere(scan).endsWith("_DNS"))
        scan.reject([...path, "resolver_name"], "a DNS cluster takes no resolver_name", "Remove it.");
    },
    "envoy.config.endpoint.v3.LbEndpoint": ({ endpoint }, path) => {
      if (!endpoint?.address && takesIps(scan) && parentType(scan).endsWith(".LocalityLbEndpoints"))
        scan.reject(path, "an endpoint has no address", "Write endpoint: {address: {socket_address: …}}.");
    },
    "envoy.config.core.v3.CidrRange": ({ address_prefix: ip }, path) => {
      if (ip && !isIP(ip) && RANGE_OWNER.test(parentType(scan)) && !isUnmatched(scan, path))
        scan.reject(
          [...path, "address_prefix"],
          `${quoted(ip)} is not an IP address`,
          "Write the address alone, and the number of bits as prefix_len.",
        );
    },
    "envoy.config.core.v3.Pipe": ({ path: file = "", mode }, path) => {
      const refuse = refuser(scan, path);
      const isLong = Buffer.byteLength(file) > MOST_PATH_BYTES;
      refuse(isLong, "path", `a socket's path has at most ${MOST_PATH_BYTES} bytes`, "Shorten it.");
      refuse(mode && file.startsWith("@"), "mode", "an abstract socket takes no mode", "Remove it.");
    },
  }),
});
