import type { ClientRequest } from "node:http";
import { Duplex } from "node:stream";
import { WebSocket } from "ws";
import { type Gap, gap, type Observation, observed } from "../evidence/observation.js";
import { type PodPort, peerName } from "../evidence/query.js";
import { formatDuration } from "../support/duration.js";
import { readBody } from "./http-body.js";
import { metStaleSocket, refusalGap, transportGap } from "./kube-api.js";
import type { KubeConnection } from "./kube-connection.js";

const DATA_CHANNEL = 0;
const PORT_PREFIX_BYTES = 2;

/**
 * One TCP connection to a pod's loopback. The client library's PortForward has no back-pressure, never ends its
 * output, leaks its socket and loses the reason for a refusal, so this speaks the channel protocol itself: each
 * message starts with its channel's number, and each channel starts with the port.
 */
export class Tunnel extends Duplex {
  #complaint = "";
  readonly #started = new Set<number>();

  constructor(
    private readonly socket: WebSocket,
    private readonly peer: PodPort,
  ) {
    super();
    socket.on("message", (message: Buffer) => this.#receive(message));
    socket.on("close", () => this.push(null));
  }

  /** Why the kubelet could not carry the connection, if it said so. */
  get failure(): Gap | undefined {
    if (this.#complaint === "") return undefined;
    if (!/connection refused/i.test(this.#complaint))
      return gap("unreachable", `the port-forward failed: ${this.#complaint}`);
    return gap("unreachable", `nothing listens on ${peerName(this.peer)}`, { peer: "refused" });
  }

  #receive(message: Buffer): void {
    const channel = message[0] ?? DATA_CHANNEL;
    const payload = message.subarray(this.#started.has(channel) ? 1 : 1 + PORT_PREFIX_BYTES);
    this.#started.add(channel);
    if (channel !== DATA_CHANNEL) this.#complaint += payload.toString();
    else if (payload.length > 0 && !this.push(payload)) this.socket.pause();
  }

  override _read(): void {
    this.socket.resume();
  }

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    // A write fails only on a closed socket, which the reader learns of with its reason.
    this.socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]), () => done());
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.socket.terminate();
    done(error);
  }
}

export function openTunnel(
  connection: KubeConnection,
  peer: PodPort,
  patienceMs: number,
  signal: AbortSignal,
): Promise<Observation<Tunnel>> {
  const { server, headers, auth, agent } = connection;
  const pod = `namespaces/${encodeURIComponent(peer.namespace)}/pods/${encodeURIComponent(peer.pod)}`;
  const url = `${server.replace(/^http/, "ws")}/api/v1/${pod}/portforward?ports=${peer.port}`;
  return new Promise((resolve) => {
    const options = { headers: headers as Record<string, string>, auth, agent, perMessageDeflate: false };
    let upgrade: ClientRequest | undefined;
    const finishRequest = (request: ClientRequest): void => {
      upgrade = request.end();
    };
    const socket = new WebSocket(url, ["v4.channel.k8s.io"], { ...options, finishRequest });
    const stop = (): void => socket.terminate();
    signal.addEventListener("abort", stop);
    socket.on("close", () => signal.removeEventListener("abort", stop));
    // A lost node must not use up the deadline. The way there is longer than a pod's own answer, so it gets twice the time.
    const timer = setTimeout(() => {
      const detail = `the port-forward to ${peerName(peer)} did not open in ${formatDuration(2 * patienceMs)}`;
      resolve(gap("timeout", detail, { help: "Check that pod's node, or try again with a longer --timeout." }));
      stop();
    }, 2 * patienceMs);
    for (const event of ["open", "close"]) socket.on(event, () => clearTimeout(timer));
    socket.on("open", () => resolve(observed(new Tunnel(socket, peer))));
    socket.on("error", (error) =>
      resolve(
        metStaleSocket(upgrade, error)
          ? openTunnel(connection, peer, patienceMs, signal)
          : transportGap(connection, error),
      ),
    );
    socket.on("unexpected-response", async (_, response) => {
      resolve(refusalGap(response.statusCode, await readBody(response).catch(() => "")));
      stop();
    });
    if (signal.aborted) stop();
  });
}
