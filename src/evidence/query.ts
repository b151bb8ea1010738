import type { GrpcCode } from "../support/grpc-codes.js";
import type { DryRunRequest, WebhookRequest } from "./admission/requests.js";
import type { XdsRequest } from "./envoy/subscription.js";
import type { Resource } from "./kube-queries.js";
import type { Redactor } from "./redactor.js";

export interface PodPort {
  namespace: string;
  pod: string;
  port: number;
}

/** A port of a pod, reached by port-forward, or a HOST:PORT that is dialled directly. */
export type Peer = PodPort | { address: string };

export function peerName(peer: Peer): string {
  return "address" in peer ? peer.address : `${peer.namespace}/${peer.pod}:${peer.port}`;
}

export interface GrpcRequest {
  peer: Peer;
  /** "/package.Service/Method". */
  method: string;
  message: Uint8Array;
}

export type ProbeRequest =
  /** The first of `paths` that exists, since one resource has other API versions in other releases; null if none does. */
  | { probe: "kube"; paths: readonly string[]; asText?: boolean; isList?: boolean }
  | { probe: "http"; peer: Peer; path: string }
  /** What the command has read from a file, so that it is recorded like any other answer. */
  | { probe: "given"; value: unknown }
  | ({ probe: "xds" } & XdsRequest)
  | ({ probe: "dry-run" } & DryRunRequest)
  | ({ probe: "webhook" } & WebhookRequest)
  /** With `expectSilence`, other evidence says that nothing will come, so the probe waits only briefly. */
  | ({ probe: "grpc"; expectSilence?: boolean } & GrpcRequest);

export interface StreamEnd {
  code: GrpcCode;
  message: string;
}

/** A gRPC stream as it arrived. Without `end` it was still open when the probe left. */
export interface StreamCapture {
  /** Protobuf messages, in base64. */
  frames: string[];
  end?: StreamEnd;
}

export interface ObjectsAsked {
  resource: Resource<unknown>;
  namespace: string;
  /** For a single object. */
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface Query<T> {
  /** Names the answer in a recording, so it is part of the format. It includes who asked. */
  readonly key: string;
  /** Names the answer to people and to --allow-unknown: a topic, a space, then its subject. */
  readonly what: string;
  readonly request: ProbeRequest;
  /** Reduces the probe's answer to JSON that is safe to store. */
  keep(answer: unknown, redactor: Redactor): unknown;
  /** What `keep` gives is plain JSON already, and too large to copy. */
  readonly keepsJson?: true;
  decode(kept: unknown): T;
  /** It is sent this long after it is first wanted. */
  readonly afterMs?: number;
  /** Set for Kubernetes objects, so that the answer can be worked out from other lists. */
  readonly objects?: ObjectsAsked;
}

/** Sample 0 is the first look. Each later one is asked a window after the one before. */
export function sampleKey(query: Query<unknown>, sample: number): string {
  return sample === 0 ? query.key : `${query.key} #${sample}`;
}
