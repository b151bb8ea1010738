import {
  create,
  type DescMessage,
  type DescMethod,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { Destination, type DestinationProfile, type Update } from "../../../schema/generated/destination_pb.js";
import { type CertifyResponse, Identity } from "../../../schema/generated/identity_pb.js";
import { InboundServerPolicies, type Server } from "../../../schema/generated/inbound_pb.js";
import type { IPAddressSchema } from "../../../schema/generated/net_pb.js";
import { OutboundPolicies, type OutboundPolicy } from "../../../schema/generated/outbound_pb.js";
import { hostPort, ipToBigInt, isIP, isIPv6 } from "../../support/ip.js";
import { type Metrics, scrape } from "../metrics.js";
import { type Peer, type PodPort, peerName, type Query, type StreamCapture, type StreamEnd } from "../query.js";
import { redactFrame } from "./frame-redaction.js";

export const PORTS = {
  destination: 8086,
  destinationAdmin: 9996,
  policy: 8090,
  identity: 8080,
  identityAdmin: 9990,
  proxyAdmin: 4191,
} as const;

/** Who is asking. Get reads only the node, and the other APIs only the namespace. */
export interface Asker {
  namespace: string;
  pod?: string;
  node?: string;
}

export interface Stream<T> {
  frames: T[];
  /** Absent while the stream is open. */
  end?: StreamEnd;
}

// The outbound API refuses a token without a pod, though the pod need not exist.
const tokenOf = ({ namespace, node, pod = "meshdx" }: Asker): string =>
  JSON.stringify({ ns: namespace, nodeName: node, pod });

export function grpcQuery<I extends DescMessage, O extends DescMessage>(
  topic: string,
  peer: Peer,
  method: DescMethod & { input: I; output: O },
  request: MessageInitShape<I>,
  subject: string,
  expectSilence = false,
): Query<Stream<MessageShape<O>>> {
  const input: I = method.input;
  const output: O = method.output;
  const decodeFrame = (frame: string): MessageShape<O> => fromBinary(output, Buffer.from(frame, "base64"));
  return {
    key: `grpc ${peerName(peer)} ${method.parent.name}.${method.name} ${subject}`,
    what: `${topic} ${peerName(peer)}`,
    request: {
      probe: "grpc",
      peer,
      method: `/${method.parent.typeName}/${method.name}`,
      message: toBinary(input, create(input, request)),
      expectSilence,
    },
    keep(answer, redactor): StreamCapture {
      const { frames, end } = answer as StreamCapture;
      const redact = (frame: string): string => {
        const message = decodeFrame(frame);
        redactFrame(message, redactor);
        return Buffer.from(toBinary(output, message)).toString("base64");
      };
      return { frames: frames.map(redact), end };
    },
    decode(kept) {
      const { frames, end } = kept as StreamCapture;
      return { frames: frames.map(decodeFrame), end };
    },
  };
}

export function destinationGet(
  peer: Peer,
  authority: string,
  asker: Asker,
  expectSilence = false,
): Query<Stream<Update>> {
  const request = { scheme: "k8s", path: authority, contextToken: tokenOf(asker) };
  return grpcQuery(
    "destination",
    peer,
    Destination.method.get,
    request,
    `${authority} ${tokenOf(asker)}`,
    expectSilence,
  );
}

export function destinationProfile(
  peer: Peer,
  authority: string,
  asker: Asker,
  expectSilence = false,
): Query<Stream<DestinationProfile>> {
  const request = { scheme: "k8s", path: authority, contextToken: tokenOf(asker) };
  const subject = `${authority} ${tokenOf(asker)}`;
  return grpcQuery("destination", peer, Destination.method.getProfile, request, subject, expectSilence);
}

function encodeIp(ip: string): MessageInitShape<typeof IPAddressSchema> {
  const value = ipToBigInt(ip);
  if (!isIPv6(ip)) return { ip: { case: "ipv4", value: Number(value) } };
  return { ip: { case: "ipv6", value: { first: value >> 64n, last: BigInt.asUintN(64, value) } } };
}

/** Sidecars ask by IP; only then are the Service and its port checked. `method` "watch" keeps the stream open. */
export function outboundPolicy(
  peer: Peer,
  host: string,
  port: number,
  asker: Asker,
  method: "get" | "watch" = "get",
): Query<Stream<OutboundPolicy>> {
  const target = isIP(host)
    ? ({ case: "addr", value: { ip: encodeIp(host), port } } as const)
    : ({ case: "authority", value: hostPort(host, port) } as const);
  const request = { sourceWorkload: tokenOf(asker), target };
  return grpcQuery(
    "policy",
    peer,
    OutboundPolicies.method[method],
    request,
    `${hostPort(host, port)} ${tokenOf(asker)}`,
  );
}

/** `server.port` is the container's port, not the Service's. */
export function inboundPolicy(
  peer: Peer,
  server: PodPort,
  method: "getPort" | "watchPort" = "getPort",
): Query<Stream<Server>> {
  const request = { workload: JSON.stringify({ ns: server.namespace, pod: server.pod }), port: server.port };
  return grpcQuery("policy", peer, InboundServerPolicies.method[method], request, peerName(server));
}

/** An empty Certify is refused with "missing identity" before anything is signed, which shows that the service lives. */
export function identityLiveness(peer: Peer): Query<Stream<CertifyResponse>> {
  return grpcQuery("identity", peer, Identity.method.certify, {}, "empty");
}

const BULKY_FAMILY = /_(bucket|sum|count|created)$|^(tokio|rustls|stack|opentelemetry)_/;

export function proxyMetrics(admin: PodPort): Query<Metrics> {
  return scrape("proxy-metrics", admin, "proxy_build_info", (family) => !BULKY_FAMILY.test(family));
}

export function destinationMetrics(namespace: string, pod: string): Query<Metrics> {
  const admin = { namespace, pod, port: PORTS.destinationAdmin };
  return scrape("destination-metrics", admin, "go_goroutines", (family) => family.endsWith("_queue_overflow"));
}

export function identityMetrics(namespace: string, pod: string): Query<Metrics> {
  const admin = { namespace, pod, port: PORTS.identityAdmin };
  return scrape("identity-metrics", admin, "go_goroutines", (family) => family.startsWith("issuer_"));
}

/** Each is refused at once and subscribes to nothing, so any reply shows that the controller lives. */
export function controllerLiveness(
  api: "destination" | "policy",
  namespace: string,
  pod: string,
): Query<Stream<unknown>> {
  const peer = { namespace, pod, port: PORTS[api] };
  return api === "destination"
    ? destinationGet(peer, "meshdx.invalid:80", { namespace })
    : inboundPolicy(peer, { namespace, pod: "meshdx.invalid", port: 80 });
}
