import { setImmediate as nextTurn } from "node:timers/promises";
import type { XdsType } from "../../evidence/envoy/resources.js";
import type { Observation } from "../../evidence/observation.js";
import type { StreamEnd } from "../../evidence/query.js";
import type { GrpcChannel, TwoWayStream } from "../grpc-channel.js";
import { type Ask, requestBytes } from "./guard.js";
import { type Conversation, headersFor, notAResponse } from "./link.js";
import { type Response, readResponse } from "./responses.js";
import type { Shelf } from "./shelf.js";

const SERVICES: Record<XdsType | "ads", [service: string, noun: string]> = {
  ads: ["discovery.v3.Aggregated", "AggregatedResources"],
  lds: ["listener.v3.Listener", "Listeners"],
  rds: ["route.v3.Route", "Routes"],
  cds: ["cluster.v3.Cluster", "Clusters"],
  eds: ["endpoint.v3.Endpoint", "Endpoints"],
  sds: ["secret.v3.Secret", "Secrets"],
  ecds: ["extension.v3.ExtensionConfig", "ExtensionConfigs"],
};

interface Subscribed {
  names: ReadonlySet<string>;
  version?: string;
  nonce?: string;
}

export interface StreamEvents {
  /** Called once the response is taken in and ACKed. */
  answered(type: XdsType): void;
  end(how: Observation<StreamEnd>): void;
}

/** One gRPC stream, state-of-the-world or Delta: what it has asked for, and its nonces. */
export class XdsStream {
  readonly #stream: TwoWayStream;
  readonly #subscribed = new Map<XdsType, Subscribed>();
  readonly #isDelta: boolean;
  #hasSentNode = false;

  constructor(
    channel: GrpcChannel,
    private readonly service: XdsType | "ads",
    private readonly talk: Conversation,
    private readonly events: StreamEvents,
  ) {
    this.#isDelta = talk.server.protocol === "delta";
    const [name, noun] = SERVICES[service];
    const method = `/envoy.service.${name}DiscoveryService/${this.#isDelta ? "Delta" : "Stream"}${noun}`;
    this.#stream = channel.twoWayStream(method, headersFor(talk.server), {
      frame: (frame) => {
        // One frame a turn of the event loop, so that a flood cannot hold up the deadline or Ctrl-C.
        this.#stream.pause();
        void Promise.all([this.#receive(frame), nextTurn()]).then(() => this.#stream.resume());
      },
      end: events.end,
    });
  }

  cancel(): void {
    this.#stream.cancel();
  }

  askForAll(type: XdsType): void {
    this.#subscribed.set(type, { names: new Set() });
    this.#send({ type });
  }

  /** Asks for what the shelf wants, and says whether that took a request. */
  sync(shelf: Shelf): boolean {
    const { type, names } = shelf;
    const earlier = this.#subscribed.get(type);
    // A first request without names would be a wildcard.
    if (earlier ? earlier.names === names : names.size === 0 && !shelf.isWildcard) return false;
    // A server that is told its own version stays silent, so a stream resumes from it only if nothing is lacking.
    const state = { ...(earlier ?? { version: shelf.awaited.length === 0 ? shelf.version : undefined }), names };
    this.#subscribed.set(type, state);
    if (!this.#isDelta) this.#send({ ...state, type, names: [...names] });
    else if (!earlier) {
      const held = [...shelf.slots].map(([name, { resources }]) => [name, resources[0]?.version ?? ""]);
      this.#send({ type, names: [...names], heldVersions: Object.fromEntries(held) });
    } else {
      // Without a nonce, because istiod drops a change that comes with a stale one.
      const added = [...names].filter((name) => !earlier.names.has(name));
      this.#send({ type, names: added, dropped: [...earlier.names].filter((name) => !names.has(name)) });
    }
    return true;
  }

  #send(ask: Ask): void {
    const { server, node } = this.talk;
    this.#stream.send(requestBytes(server.protocol, this.#hasSentNode ? ask : { ...ask, node }));
    this.#hasSentNode = true;
  }

  #receive(frame: Buffer): Promise<void> | undefined {
    const { talk, service } = this;
    let response: Response | undefined;
    try {
      response = readResponse(talk.server.protocol, frame, service === "ads" ? undefined : service, talk.redactor);
    } catch (error) {
      talk.ended(notAResponse(talk.server, frame.length, error), false);
    }
    // To ACK a type that was not asked for would subscribe to it.
    const state = response && this.#subscribed.get(response.type);
    if (!response || !state) return undefined;
    const { type, nonce, version } = response;
    Object.assign(state, { nonce, version });
    this.#send(this.#isDelta ? { type, nonce } : { type, nonce, version, names: [...state.names] });
    const handled = talk.received(response);
    this.events.answered(type);
    return handled;
  }
}
