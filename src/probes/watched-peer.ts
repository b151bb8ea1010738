import { setTimeout as sleep } from "node:timers/promises";
import { type Gap, gap, type Observation } from "../evidence/observation.js";
import { type GrpcRequest, type Peer, peerName, type StreamEnd } from "../evidence/query.js";
import { messageOf } from "../support/errors.js";
import { captureStream } from "./capture-stream.js";
import { GrpcChannel } from "./grpc-channel.js";
import type { KubeConnection } from "./kube-connection.js";

const WINDOW_BYTES = 1024 * 1024;
/** Neither controller has this method, and "Unimplemented" is a sign of life that touches no handler. */
const HEARTBEAT = "/grpc.health.v1.Health/Check";
/** One missed beat may be meshdx's own doing, as after a suspend. */
const MOST_MISSES = 2;

export interface Follower {
  opened(): void;
  /** The stream is paused until this resolves. If it throws, the stream is given up. */
  frame(message: Buffer): Promise<void>;
}

interface Connection {
  channel: GrpcChannel;
  /** Ends each open stream. */
  streams: Set<(how: Gap) => void>;
}

/** Long-lived streams to one peer. They share a connection, which is dialled again once it is lost or unused. */
export class WatchedPeer {
  #connection: Promise<Observation<Connection>> | undefined;

  constructor(
    private readonly peer: Peer,
    private readonly kube: () => Promise<KubeConnection>,
    private readonly patienceMs: number,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves with how the stream ended. Aborting `leave` ends it too. */
  async follow(request: GrpcRequest, follower: Follower, leave: AbortSignal): Promise<Observation<StreamEnd>> {
    this.#connection ??= this.#dial();
    const dialled = this.#connection;
    const connection = await dialled;
    const forget = (): void => {
      if (this.#connection === dialled) this.#connection = undefined;
    };
    if (!connection.ok) {
      forget();
      return connection;
    }
    const { channel, streams } = connection.value;
    return new Promise((resolve) => {
      const end = (how: Observation<StreamEnd>): void => {
        stream.cancel();
        leave.removeEventListener("abort", left);
        streams.delete(end);
        if (!how.ok && !leave.aborted) forget();
        if (streams.size === 0) {
          forget();
          channel.close();
        }
        resolve(how);
      };
      const left = (): void => end(gap("not-collected", "the watch left it"));
      const stream = channel.stream(request.method, request.message, {
        async frame(message) {
          stream.pause();
          try {
            await follower.frame(message);
            stream.resume();
          } catch (error) {
            end(gap("undecodable", `a frame was not understood: ${messageOf(error)}`));
          }
        },
        end,
      });
      streams.add(end);
      leave.addEventListener("abort", left);
      if (leave.aborted) left();
      else follower.opened();
    });
  }

  async #dial(): Promise<Observation<Connection>> {
    const { peer, kube, patienceMs, signal } = this;
    const limits = { patienceMs, signal, windowBytes: WINDOW_BYTES };
    const opened = await GrpcChannel.open(peer, kube, limits).catch((error) => gap("unreachable", messageOf(error)));
    if (!opened.ok) return opened;
    const connection: Connection = { channel: opened.value, streams: new Set() };
    void this.#keepChecking(connection);
    return { ok: true, value: connection };
  }

  /** A hung replica keeps its connection, and would look like one with no news. Go's gRPC hangs up on frequent pings. */
  async #keepChecking({ channel, streams }: Connection): Promise<void> {
    const { peer, patienceMs, signal } = this;
    for (let misses = 0; misses < MOST_MISSES; ) {
      if (misses === 0) await sleep(2 * patienceMs, undefined, { ref: false });
      if (signal.aborted || streams.size === 0) return;
      const beat = await captureStream(channel, { peer, method: HEARTBEAT, message: new Uint8Array() }, patienceMs);
      misses = beat.ok && (beat.value.end || beat.value.frames.length > 0) ? 0 : misses + 1;
    }
    for (const end of streams) end(gap("timeout", `${peerName(peer)} has stopped answering`, { peer: "mute" }));
  }
}
