import type { Peer, Query } from "../query.js";
import type { Node, StringMatcher } from "./messages.js";
import type { Resource, ResourceSet, XdsType } from "./resources.js";

export type XdsProtocol = "sotw" | "delta" | "rest";

/** The contents of the files. */
export interface XdsTls {
  ca?: string;
  cert?: string;
  key?: string;
  serverName?: string;
  /** In place of the server's name, one of its alternative names must pass one of these. With none, any name does. */
  altNames?: StringMatcher[];
}

export interface XdsServer {
  peer: Peer;
  protocol: XdsProtocol;
  /** One stream for all types, in place of a service for each. */
  ads: boolean;
  /** Absent for plaintext. */
  tls?: XdsTls;
  token?: string;
}

/** What is sent in place of a pod's address. From the ranges that are kept for documentation, so no pod has one. */
export const dummyFor = (ip: string): string => (ip.includes(":") ? "2001:db8::1" : "192.0.2.1");

/** A request to subscribe as one proxy, until every answer is in. */
export interface XdsRequest {
  server: XdsServer;
  node: Node;
  /** The admin port of an Envoy whose own node is sent in place of `node`, if it answers. It is never stored. */
  copyNodeOf?: Peer;
  /** The first subscriptions. No names means all of that type. */
  start: { type: XdsType; names?: string[] }[];
  /** The types that are also asked for by name, as the answers refer to them. */
  follow: XdsType[];
}

/** A resource that came, was replaced or went. */
export interface Replacement {
  type: XdsType;
  name: string;
  before?: Resource;
  after?: Resource;
}

export interface Missing {
  type: XdsType;
  name: string;
  /**
   * The server said that it does not exist; it answered for the type and left this out; it did not answer; or, as
   * istiod does, it sent a stand-in for a name that nothing refers to.
   */
  how: "absent" | "omitted" | "unanswered" | "made-up";
}

/** What a server serves to one node. */
export interface Served extends ResourceSet {
  /** The version of the last response of each type. */
  versions: Partial<Record<XdsType, string>>;
  /** Asked for, and never sent or said not to exist. An empty name stands for a whole type that was never answered. */
  missing: Missing[];
  /** Types that the server refuses to serve, and responses that hold something other than resources of their type. */
  faults?: { type: XdsType; kind: "refused" | "undecodable"; detail: string }[];
}

/** `subject` names the server and the node, since a request may hold credentials and is never part of a key. */
export function served(subject: string, request: XdsRequest): Query<Served> {
  return {
    key: `xds ${subject}`,
    what: `xds ${subject}`,
    request: { probe: "xds", ...request },
    // The probe redacts each resource as it arrives.
    keep: (answer) => answer,
    keepsJson: true,
    decode: (kept) => kept as Served,
  };
}
