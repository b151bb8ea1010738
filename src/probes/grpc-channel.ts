import type { Duplex } from "node:stream";
import {
  Client,
  type ClientReadableStream,
  connectivityState,
  credentials,
  Metadata,
  type StatusObject,
  status,
} from "@grpc/grpc-js";
import type { XdsTls } from "../evidence/envoy/subscription.js";
import { type Gap, gap, type Observation, observed } from "../evidence/observation.js";
import { type Peer, peerName, type StreamEnd } from "../evidence/query.js";
import { formatDuration } from "../support/duration.js";
import { GRPC_CODES } from "../support/grpc-codes.js";
import type { KubeConnection } from "./kube-connection.js";
import { openTunnel } from "./port-forward.js";
import { relayOnce } from "./relay.js";

const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": 64 * 1024 * 1024,
  // With the default window, a large answer over a slow link takes many round trips.
  "grpc-node.flow_control_window": 16 * 1024 * 1024,
  "grpc.enable_http_proxy": 0,
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.use_local_subchannel_pool": 1,
  "grpc.service_config_disable_resolution": 1,
};

const MOST_UNSENT_BYTES = 32 * 1024 * 1024;
const WRITE_OVERHEAD_BYTES = 1024;

/** grpc-js reports its own transport failures as statuses. These are its words for them, never a server's. */
const TRANSPORT_FAILURE =
  /^(Connection dropped|No connection established|Name resolution failed|Call cancelled|Cancelled on client|Channel closed|Received RST_STREAM|Received message larger|Received HTTP status|Stream refused|Write error|read E|write E)/;

export interface StreamHandlers {
  frame(message: Buffer): void;
  /** Called once. A status from the server is an answer; a cut stream is a gap. */
  end(how: Observation<StreamEnd>): void;
}

export interface OpenStream {
  /** No handler is called after this. */
  cancel(): void;
  pause(): void;
  resume(): void;
}

export interface TwoWayStream extends OpenStream {
  send(message: Uint8Array): void;
}

/** A connection that is made here rather than by grpc-js, and that knows why it failed. */
type Carrier = Duplex & { readonly failure?: Gap };

const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export interface ChannelLimits {
  /** How long a process that accepted the connection may take to speak HTTP/2. */
  patienceMs: number;
  signal: AbortSignal;
  /** Finds a peer that dies without closing its connection. Go's gRPC hangs up on frequent pings from a quiet stream. */
  keepaliveMs?: number;
  /** How much a paused stream may hold before the server has to wait. */
  windowBytes?: number;
}

/** One HTTP/2 connection to one peer. It does not reconnect: a caller that wants to opens another. */
export class GrpcChannel {
  private constructor(
    private readonly client: Client,
    private readonly tunnel: Carrier | undefined,
    readonly close: () => void,
  ) {}

  /** `kube` is called only for a pod, so that an address needs no kubeconfig. */
  static async open(
    peer: Peer,
    kube: () => Promise<KubeConnection>,
    limits: ChannelLimits,
    tls?: XdsTls,
  ): Promise<Observation<GrpcChannel>> {
    const { signal, patienceMs, keepaliveMs, windowBytes } = limits;
    const opened = "address" in peer ? undefined : await openTunnel(await kube(), peer, patienceMs, signal);
    if (opened && !opened.ok) return opened;
    const secured = tls && (await (await import("./tls.js")).openTls(peer, opened?.value, tls, "h2", limits));
    if (secured && !secured.ok) return secured;
    const tunnel: Carrier | undefined = secured?.value ?? opened?.value;
    const relay = tunnel && (await relayOnce(tunnel));
    const client = new Client(relay ? `unix:${relay.path}` : `dns:///${peerName(peer)}`, credentials.createInsecure(), {
      ...CHANNEL_OPTIONS,
      ...(relay && { "grpc.default_authority": tls?.serverName ?? ("address" in peer ? peer.address : "localhost") }),
      ...(keepaliveMs && { "grpc.keepalive_time_ms": keepaliveMs }),
      ...(windowBytes && { "grpc-node.flow_control_window": windowBytes }),
    });
    const close = (): void => {
      signal.removeEventListener("abort", close);
      client.close();
      relay?.close();
      tunnel?.destroy();
    };
    signal.addEventListener("abort", close);
    const state = signal.aborted ? "failed" : await handshake(client, patienceMs);
    if (state === "ready") return observed(new GrpcChannel(client, tunnel, close));
    close();
    if (state === "failed")
      return (
        tunnel?.failure ??
        gap("unreachable", `cannot connect to ${peerName(peer)} with ${tls ? "HTTP/2 over TLS" : "plaintext HTTP/2"}`)
      );
    const detail = `${peerName(peer)} ${tunnel ? "accepted the connection and " : ""}did not answer in ${formatDuration(patienceMs)}`;
    return gap("timeout", detail, { peer: "mute" });
  }

  /** Unary methods look the same on the wire: one frame, then a status. */
  stream(method: string, message: Uint8Array, handlers: StreamHandlers): OpenStream {
    return this.#read(this.client.makeServerStreamRequest(method, asBuffer, asBuffer, message), handlers);
  }

  twoWayStream(method: string, headers: Record<string, string>, handlers: StreamHandlers): TwoWayStream {
    const metadata = new Metadata();
    for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
    const call = this.client.makeBidiStreamRequest(method, asBuffer, asBuffer, metadata);
    const stream = this.#read(call, handlers);
    let unsentBytes = 0;
    const send = (message: Uint8Array): void => {
      const cost = message.length + WRITE_OVERHEAD_BYTES;
      unsentBytes += cost;
      if (unsentBytes <= MOST_UNSENT_BYTES) call.write(message, () => (unsentBytes -= cost));
      else {
        stream.cancel();
        handlers.end(gap("unreachable", "the server keeps sending, and does not read what it is sent"));
      }
    };
    return { ...stream, send };
  }

  #read(call: ClientReadableStream<Buffer>, handlers: StreamHandlers): OpenStream {
    let cancelled = false;
    let outcome: StatusObject | undefined;
    let drained = false;
    // The status can overtake buffered frames, so the end is told only after both.
    const finish = (): void => {
      if (cancelled || !outcome || !drained) return;
      cancelled = true;
      handlers.end(this.#cut(outcome) ?? observed(endOf(outcome)));
    };
    const drain = (): void => {
      drained = true;
      finish();
    };
    call.on("data", (frame: Buffer) => cancelled || handlers.frame(frame));
    call.on("error", () => {}).on("end", drain);
    call.on("status", (received: StatusObject) => {
      outcome = received;
      finish();
    });
    const cancel = (): void => {
      cancelled = true;
      call.cancel();
    };
    return { cancel, pause: () => call.pause(), resume: () => call.resume() };
  }

  #cut({ code, details }: StatusObject): Gap | undefined {
    if (code === status.OK || !TRANSPORT_FAILURE.test(details)) return undefined;
    // The rest of grpc-js's text names the relay's socket.
    return this.tunnel?.failure ?? gap("unreachable", `the stream was cut: ${details.split(". ")[0]}`);
  }
}

function endOf({ code, details }: StatusObject): StreamEnd {
  return { code: GRPC_CODES[code] ?? "Unknown", message: code === status.OK ? "" : details };
}

/** Unlike waitForReady, this gives up at the first failure instead of redialling until the deadline. */
function handshake(client: Client, patienceMs: number): Promise<"ready" | "failed" | "mute"> {
  const channel = client.getChannel();
  const deadline = Date.now() + patienceMs;
  return new Promise((resolve) => {
    const look = (timedOut?: Error): void => {
      const state = channel.getConnectivityState(false);
      if (state === connectivityState.READY) resolve("ready");
      else if (state === connectivityState.TRANSIENT_FAILURE || state === connectivityState.SHUTDOWN) resolve("failed");
      else if (timedOut) resolve("mute");
      else channel.watchConnectivityState(state, deadline, look);
    };
    channel.getConnectivityState(true);
    look();
  });
}
