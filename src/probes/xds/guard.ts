import { encode } from "../../evidence/envoy/encode.js";
import { type Json, type Messages, type Node, typeUrlOf } from "../../evidence/envoy/messages.js";
import { XDS, XDS_TYPES, type XdsType } from "../../evidence/envoy/resources.js";
import { dummyFor, type XdsProtocol } from "../../evidence/envoy/subscription.js";
import type { Peer } from "../../evidence/query.js";

// Every byte that goes to an xDS server is made here, from a list of allowed fields, because istiod can be harmed by a
// client: an error_detail or a debug type can crash it, some metadata makes it write a WorkloadEntry, and a client with
// a pod's IP can take a push that was meant for that pod.

/** Go matches JSON keys in any case, so istiod does too. */
export const isForbiddenKey = (key: string): boolean => /^(AUTO_REGISTER_GROUP|WORKLOAD_ENTRY)$/iu.test(key);
const isAddressKey = (key: string): boolean => /^INSTANCE_IPS$/iu.test(key);

const ISTIO_ID = /^([^~]*~)([\d.]+|[^~]*:[^~]*)(?=~)/;
export const isIstioNode = ({ id = "" }: Node): boolean => ISTIO_ID.test(id);

function harmlessEntry([key, value]: [string, Json | undefined]): [string, Json | undefined][] {
  if (isForbiddenKey(key)) return [];
  return [[key, isAddressKey(key) ? [...new Set(String(value).split(",").map(dummyFor))].join(",") : value]];
}

/** The node as it is sent. */
export function harmlessNode(node: Node): Node {
  const { id, cluster, metadata, locality, dynamic_parameters, client_features } = node;
  const { user_agent_name, user_agent_version, user_agent_build_version } = node;
  return {
    id: id?.replace(ISTIO_ID, (_, type: string, ip: string) => type + dummyFor(ip)),
    cluster,
    metadata: metadata && Object.fromEntries(Object.entries(metadata).flatMap(harmlessEntry)),
    locality,
    dynamic_parameters,
    client_features,
    user_agent_name,
    user_agent_version,
    user_agent_build_version,
  };
}

/** Istio's agent serves one client on its Unix socket, and would drop Envoy for us. So only TCP is ever dialled. */
export function checkPeer(peer: Peer): void {
  if ("address" in peer && !/^(?:\[[\da-f:.]+\]|[\w.-]+):\d+$/i.test(peer.address))
    throw new Error("an xDS server is dialled only at HOST:PORT, and never at a Unix socket");
}

/** All that a request can say. It has no way to reject a response. */
export interface Ask {
  type: XdsType;
  node?: Node;
  nonce?: string;
  /** In Delta, only the names to add. */
  names?: string[];
  version?: string;
  /** Delta only. */
  dropped?: string[];
  heldVersions?: Record<string, string>;
}

const SOTW = "envoy.service.discovery.v3.DiscoveryRequest";

export function requestBytes(protocol: XdsProtocol, ask: Ask): Uint8Array {
  if (!XDS_TYPES.includes(ask.type)) throw new Error(`${ask.type} is not a type that meshdx subscribes to`);
  const common = {
    type_url: typeUrlOf(XDS[ask.type].message),
    node: ask.node && harmlessNode(ask.node),
    response_nonce: ask.nonce || undefined,
  };
  if (protocol === "delta") {
    return encode("envoy.service.discovery.v3.DeltaDiscoveryRequest", {
      ...common,
      resource_names_subscribe: ask.names,
      resource_names_unsubscribe: ask.dropped,
      initial_resource_versions: ask.heldVersions,
    });
  }
  const request: Messages[typeof SOTW] = {
    ...common,
    version_info: ask.version || undefined,
    resource_names: ask.names,
  };
  return protocol === "rest" ? Buffer.from(JSON.stringify(request)) : encode(SOTW, request);
}
