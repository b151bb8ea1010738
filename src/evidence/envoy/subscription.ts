import type { Peer, PodPort, Query } from "../query.js";
import type { Node } from "./messages.js";
import type { ResourceSet, XdsType } from "./resources.js";

export type XdsProtocol = "sotw" | "delta" | "rest";

export interface XdsServer {
  peer: Peer;
  protocol: XdsProtocol;
  /** One stream for all types, in place of a service for each. */
  ads: boolean;
  /** The contents of the files. Absent for plaintext. */
  tls?: { ca?: string; cert?: string; key?: string; serverName?: string };
  token?: string;
}

/** A request to subscribe as one proxy, until every answer is in. */
export interface XdsRequest {
  server: XdsServer;
  node: Node;
  /** The admin port of an Envoy whose own node is sent in place of `node`, if it answers. It is never stored. */
  copyNodeOf?: PodPort;
  /** The first subscriptions. No names means all of that type. */
  start: { type: XdsType; names?: string[] }[];
  /** The types that are also asked for by name, as the answers refer to them. */
  follow: XdsType[];
}

/** What a server serves to one node. */
export interface Served extends ResourceSet {
  /** The version of the last response of each type. */
  versions: Partial<Record<XdsType, string>>;
  /** Asked for, and never sent or said not to exist. An empty name stands for a whole type that was never answered. */
  missing: { type: XdsType; name: string }[];
}

/** `subject` names the server and the node, since a request may hold credentials and is never part of a key. */
export function served(subject: string, request: XdsRequest): Query<Served> {
  return {
    key: `xds ${subject}`,
    what: `xds ${subject}`,
    request: { probe: "xds", ...request },
    // The probe redacts each resource as it arrives.
    keep: (answer) => answer,
    decode: (kept) => kept as Served,
  };
}
