import type { DescMessage } from "@bufbuild/protobuf";
import {
  type DestinationProfile,
  DestinationProfileSchema,
  type Update,
  UpdateSchema,
} from "../../schema/generated/destination_pb.js";
import { type Server, ServerSchema } from "../../schema/generated/inbound_pb.js";
import { type OutboundPolicy as Outbound, OutboundPolicySchema } from "../../schema/generated/outbound_pb.js";
import {
  type Asker,
  destinationGet,
  destinationProfile,
  inboundPolicy,
  outboundPolicy,
  type Stream,
} from "../evidence/linkerd/apis.js";
import type { Peer, PodPort, Query } from "../evidence/query.js";
import { fullName, type ObjectRef } from "../mesh/kube/refs.js";
import { profileFacts } from "../mesh/linkerd/drift.js";
import { foldUpdates, readEndpoint, type ServedEndpoint } from "../mesh/linkerd/endpoints-served.js";
import type { InboundPolicy } from "../mesh/linkerd/inbound.js";
import { readInboundPolicy } from "../mesh/linkerd/inbound-served.js";
import type { OutboundPolicy } from "../mesh/linkerd/outbound.js";
import { readOutboundPolicy } from "../mesh/linkerd/outbound-served.js";
import type { Profile } from "../mesh/linkerd/profile.js";
import { readProfile } from "../mesh/linkerd/profile-served.js";
import { readMetadata } from "../mesh/linkerd/wire.js";
import { hostPort } from "../support/ip.js";
import { inboundPolicyFacts, outboundPolicyFacts } from "./policy-facts.js";

export type Api = "Get" | "GetProfile" | "OutboundPolicy" | "InboundPolicy";

/** One question to one API, which any replica can be asked. `F` is its frame, and `T` what the frames add up to. */
export interface Topic<F, T> {
  api: Api;
  /** What is asked about. */
  subject: string;
  controller: "destination" | "policy";
  schema: DescMessage;
  query(peer: Peer, how?: "watch" | "expect-silence"): Query<Stream<F>>;
  /** `last` is the last of `frames`. */
  read(last: F, frames: readonly F[]): T;
  facts(value: T): string[];
}

export interface ServedProfile extends Profile {
  /** The Service's full name; absent for a pod's or an outside address. */
  name?: string;
  parent?: ObjectRef;
  opaque?: boolean;
  endpoint?: ServedEndpoint;
}

export function describeEndpoint({ address, labels, weight, identity, protocolHint }: ServedEndpoint): string {
  const details = [labels.pod && `pod ${labels.pod}`, `weight ${weight}`, identity, protocolHint];
  return `${address} (${[...details, labels.zone && `zone ${labels.zone}`].filter(Boolean).join(", ")})`;
}

export function getTopic(authority: string, asker: Asker): Topic<Update, ServedEndpoint[]> {
  return {
    api: "Get",
    subject: authority,
    controller: "destination",
    schema: UpdateSchema,
    query: (peer, how) => destinationGet(peer, authority, asker, how === "expect-silence"),
    read: (_, frames) => foldUpdates(frames),
    facts: (endpoints) => endpoints.map(describeEndpoint),
  };
}

export function profileTopic(host: string, port: number, asker: Asker): Topic<DestinationProfile, ServedProfile> {
  return {
    api: "GetProfile",
    subject: hostPort(host, port),
    controller: "destination",
    schema: DestinationProfileSchema,
    query: (peer, how) => destinationProfile(peer, hostPort(host, port), asker, how === "expect-silence"),
    read: (frame) => ({
      ...readProfile(frame),
      name: frame.fullyQualifiedName || undefined,
      parent: readMetadata(frame.parentRef).source,
      opaque: frame.opaqueProtocol,
      endpoint: frame.endpoint && readEndpoint(frame.endpoint),
    }),
    // Not the opaque flag: a sound replica forgets it when a Service's last subscriber leaves.
    facts: (profile) => [
      profile.endpoint
        ? `endpoint ${describeEndpoint(profile.endpoint)}`
        : profile.source
          ? fullName(profile.source)
          : "the default profile",
      ...profileFacts(profile),
    ],
  };
}

export function outboundTopic(host: string, port: number, asker: Asker): Topic<Outbound, OutboundPolicy> {
  return {
    api: "OutboundPolicy",
    subject: hostPort(host, port),
    controller: "policy",
    schema: OutboundPolicySchema,
    query: (peer, how) => outboundPolicy(peer, host, port, asker, how === "watch" ? "watch" : "get"),
    read: readOutboundPolicy,
    facts: outboundPolicyFacts,
  };
}

export function inboundTopic(server: PodPort): Topic<Server, InboundPolicy> {
  return {
    api: "InboundPolicy",
    subject: `pod/${server.pod}.${server.namespace}:${server.port}`,
    controller: "policy",
    schema: ServerSchema,
    query: (peer, how) => inboundPolicy(peer, server, how === "watch" ? "watchPort" : "getPort"),
    read: (frame) => readInboundPolicy(frame, server.namespace),
    facts: (policy) => inboundPolicyFacts(policy),
  };
}
