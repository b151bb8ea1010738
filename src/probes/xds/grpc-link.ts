import { redactText } from "../../evidence/envoy/redact.js";
import type { XdsType } from "../../evidence/envoy/resources.js";
import { gap, type Observation, observed } from "../../evidence/observation.js";
import { peerName, type StreamEnd } from "../../evidence/query.js";
import type { GrpcCode } from "../../support/grpc-codes.js";
import { GrpcChannel } from "../grpc-channel.js";
import { isIstioNode } from "./guard.js";
import type { Conversation, Link } from "./link.js";
import { XdsStream } from "./stream.js";

/** Go's gRPC servers hang up on a client that pings more often than every five minutes, unless told otherwise. */
const KEEPALIVE_MS = 310_000;
/** istiod is told otherwise. */
const ISTIO_KEEPALIVE_MS = 30_000;
const WIDEN_AFTER_MS = 400;
/** A server that is only slow should not be made to send a large answer twice. */
const WIDEN_MS_A_NAME = 0.3;

/** Asking again would get the same answer. */
const LASTING: Partial<Record<GrpcCode, string>> = {
  Unauthenticated: "Check the token (--token-file) or the client certificate.",
  PermissionDenied: "Check that the token or the client certificate belongs to this node.",
  InvalidArgument: "Check the node's id and metadata.",
  Unimplemented: "Check the port, or try another --protocol, or --per-type.",
};

class GrpcLink implements Link {
  readonly #streams = new Map<string, XdsStream>();
  readonly #widenings = new Map<XdsType, NodeJS.Timeout>();

  constructor(
    private readonly channel: GrpcChannel,
    private readonly talk: Conversation,
  ) {
    talk.signal.addEventListener("abort", () => {
      for (const stream of this.#streams.values()) stream.cancel();
      for (const timer of this.#widenings.values()) clearTimeout(timer);
    });
  }

  sync(): void {
    const { server, node, holdings, signal } = this.talk;
    for (const shelf of holdings.shelves) {
      const { type, isWildcard, names, fault } = shelf;
      const service = server.ads ? "ads" : type;
      const isWanted = isWildcard || names.size > 0 || this.#streams.has(service);
      if (signal.aborted || !isWanted || fault?.kind === "refused") continue;
      const hasAsked = (this.#streams.get(service) ?? this.#open(service, service)).sync(shelf);
      if (!hasAsked || isWildcard || server.protocol !== "sotw" || isIstioNode(node)) continue;
      clearTimeout(this.#widenings.get(type));
      this.#widenings.set(
        type,
        setTimeout(() => this.#widen(type), WIDEN_AFTER_MS + names.size * WIDEN_MS_A_NAME),
      );
    }
  }

  /**
   * go-control-plane in its ADS mode ignores a request that does not name every resource of the type. It does answer
   * one without names, which means "all" only on a stream that never named any.
   */
  #widen(type: XdsType): void {
    this.#streams.get(`all ${type}`)?.cancel();
    this.#open(`all ${type}`, this.talk.server.ads ? "ads" : type).askForAll(type);
  }

  #open(key: string, service: XdsType | "ads"): XdsStream {
    let hasAnswered = false;
    const stream = new XdsStream(this.channel, service, this.talk, {
      answered: (type) => {
        hasAnswered = true;
        clearTimeout(this.#widenings.get(type));
        this.sync();
      },
      end: (how) => {
        // A server is free to turn down a request for all of a type.
        if (key === service || hasAnswered) this.#end(service, how);
      },
    });
    this.#streams.set(key, stream);
    return stream;
  }

  #end(service: XdsType | "ads", how: Observation<StreamEnd>): void {
    const { talk } = this;
    if (!how.ok) {
      const tooLarge = gap("undecodable", `${peerName(talk.server.peer)} sent a response over the limit of 64 MiB`, {
        help: "Ask for fewer resources, by name.",
      });
      if (how.detail.includes("message larger")) talk.ended(tooLarge, false);
      else talk.ended(how, how.gap !== "denied");
      return;
    }
    const { code, message } = how.value;
    const status = code === "OK" ? "" : ` with ${code}: ${redactText(message.slice(0, 1000))}`;
    const detail = `${peerName(talk.server.peer)} ended the stream${status}`;
    const kind = code === "Unauthenticated" || code === "PermissionDenied" ? "denied" : "unreachable";
    if (code === "Unimplemented" && service !== "ads") talk.refused(service, detail);
    else talk.ended(gap(kind, detail, { help: LASTING[code] }), !LASTING[code]);
  }
}

export async function openGrpcLink(talk: Conversation): Promise<Observation<Link>> {
  const { server, node, kube, patienceMs, signal } = talk;
  const keepaliveMs = isIstioNode(node) ? ISTIO_KEEPALIVE_MS : KEEPALIVE_MS;
  const channel = await GrpcChannel.open(server.peer, kube, { patienceMs, signal, keepaliveMs }, server.tls);
  return channel.ok ? observed(new GrpcLink(channel.value, talk)) : channel;
}
