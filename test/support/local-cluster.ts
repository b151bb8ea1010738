import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createTlsServer, type ServerOptions } from "node:https";
import { type AddressInfo, connect } from "node:net";
import type { Duplex } from "node:stream";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { type WebSocket, WebSocketServer } from "ws";
import type { Observation } from "../../src/evidence/observation.js";
import type { StreamCapture } from "../../src/evidence/query.js";
import { parseRecording, type Recording } from "../../src/evidence/recording.js";
import { apiConfigMap, apiList, apiObject, proxyLog, SECRET } from "./local-cluster-objects.js";
import { grpcServer, metricsServer, type PodServer } from "./local-cluster-pods.js";
import { type Launch, scratchFile, start } from "./local-cluster-run.js";

export const recordingPath = (name: string): string =>
  fileURLToPath(new URL(`../recordings/linkerd/${name}.json`, import.meta.url));

/** "denied" and "stalled" are the API server's doing; the others are the pod's. */
export type PeerFault = "denied" | "stalled" | "dead" | "mute" | "cut";

export interface Quirks {
  /** Returns true if it dealt with the request. */
  api?(request: IncomingMessage, response: ServerResponse): boolean;
  /** Is given "NAMESPACE/POD:PORT". */
  peer?(peer: string): PeerFault | undefined;
  /** Rewrites one recorded answer, as JSON text. */
  edit?(json: string, key: string): string;
  /** The page of each admin port that the recorded run had no reason to read. */
  otherMetrics?: string;
  tls?: ServerOptions;
}

const statusBody = (code: number, message: string) => JSON.stringify({ kind: "Status", code, message });

export function refuse(response: ServerResponse, code: number, message: string): true {
  response.writeHead(code, { "content-type": "application/json" }).end(statusBody(code, message));
  return true;
}

function keyOf(url: URL): string {
  const [, group, namespace, plural, name, log] =
    /^\/(?:api|apis\/([^/]+))\/v\w+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?(\/log)?$/.exec(url.pathname) ?? [];
  const resource = group ? `${plural}.${group}` : plural;
  if (log) return `log ${namespace}/${name} delivery-failures`;
  if (name) return `get ${resource} ${namespace ? `${namespace}/` : ""}${name}`;
  const selectors = ["labelSelector", "fieldSelector"].flatMap((each) => url.searchParams.getAll(each));
  return ["list", resource, namespace ?? "*", ...selectors].join(" ");
}

type Served = Pick<Recording<unknown>, "capturedAt" | "entries"> & { args?: string[] };

function fromFile(name: string): Served {
  const [scenario, variant = ""] = name.split(".");
  const { args } = JSON.parse(readFileSync(recordingPath(`${scenario}.case`), "utf8")).variants[variant];
  return { ...parseRecording(readFileSync(recordingPath(name), "utf8"), name), args };
}

/** A Kubernetes API server on loopback that serves what a real recording holds, port-forwards included. */
export class LocalCluster extends EventEmitter<{ request: []; forward: [peer: string] }> {
  /** The arguments with which the recording was made. */
  readonly args: string[];
  readonly capturedAt: string;
  readonly requests: IncomingMessage[] = [];
  readonly sockets = new Set<Duplex>();
  readonly #samples = new Map<string, Observation<unknown>[]>();
  readonly #pods = new Map<string, Promise<PodServer>>();
  readonly #tunnels = new Map<WebSocket, string>();
  readonly #upgrader = new WebSocketServer({ noServer: true, handleProtocols: () => "v4.channel.k8s.io" });
  readonly #server: Server;

  /** A name is SCENARIO.VARIANT. The cluster closes when the test ends. */
  static async serving(source: string | Served, quirks: Quirks = {}): Promise<LocalCluster> {
    const cluster = new LocalCluster(typeof source === "string" ? fromFile(source) : source, quirks);
    await once(cluster.#server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => cluster.close());
    return cluster;
  }

  private constructor(
    { args = [], capturedAt, entries }: Served,
    private readonly quirks: Quirks,
  ) {
    super();
    this.args = args;
    this.capturedAt = capturedAt;
    for (const [sampleKey, entry] of entries) {
      const key = sampleKey.replace(/ #\d+$/, "");
      const json = JSON.stringify(entry.read());
      this.#samples.set(key, [...(this.#samples.get(key) ?? []), JSON.parse(quirks.edit?.(json, key) ?? json)]);
    }
    this.#server = quirks.tls ? createTlsServer(quirks.tls) : createServer();
    this.#server
      .on("connection", (socket) => this.sockets.add(socket.on("close", () => this.sockets.delete(socket))))
      .on("request", (request, response) => this.#answer(request, response))
      .on("upgrade", (request, socket, head) => void this.#forward(request, socket, head));
  }

  get url(): string {
    return `${this.quirks.tls ? "https" : "http"}://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Writes a kubeconfig whose context "local" leads here, and returns its path. */
  kubeconfig(user: object = { token: `${SECRET}-token` }, cluster: object = {}): string {
    return scratchFile("kubeconfig", kubeconfigText({ server: this.url, ...cluster }, user));
  }

  /** Starts the built command against this cluster, at the time of the recording. A later --timeout wins. */
  start(args: string[], { env, ...launch }: Launch = {}) {
    const [command = "", ...rest] = args;
    return start([command, "--timeout", "60s", ...rest], {
      now: this.capturedAt,
      env: { KUBECONFIG: this.kubeconfig(), ...env },
      ...launch,
    });
  }

  /** Asks the recording's own question. */
  diagnose(flags: string[] = [], launch?: Launch) {
    return this.start([...this.args, ...flags], launch).done;
  }

  async close(): Promise<void> {
    this.#server.close();
    for (const socket of this.sockets) socket.destroy();
    for (const pod of this.#pods.values()) (await pod).close();
  }

  /** Each sample in turn, then the last one for good. */
  #next(key: string): Observation<unknown> | undefined {
    const samples = this.#samples.get(key) ?? [];
    return samples.length > 1 ? samples.shift() : samples[0];
  }

  #answer(request: IncomingMessage, response: ServerResponse): unknown {
    this.requests.push(request);
    this.emit("request");
    if (this.quirks.api?.(request, response)) return;
    const key = keyOf(new URL(request.url ?? "", this.url));
    const answer = this.#next(key);
    if (!answer) return refuse(response, 500, `the recording lacks "${key}"`);
    if (!answer.ok) return refuse(response, answer.gap === "denied" ? 403 : 500, answer.detail);
    if (answer.value === null) return refuse(response, 404, "not found");
    const kept = answer.value as never;
    if (key.startsWith("log ")) return response.end(proxyLog(kept));
    const shape = key.startsWith("list ") ? apiList : key.startsWith("get configmaps ") ? apiConfigMap : apiObject;
    return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(shape(kept)));
  }

  #recordedFault(peer: string): PeerFault | undefined {
    const [, [first] = []] = [...this.#samples].find(([key]) => key.split(" ")[1] === peer) ?? [];
    if (!first || first.ok) return undefined;
    return first.gap === "denied" ? "denied" : first.peer === "mute" ? "mute" : "dead";
  }

  #podServer(peer: string, fault: PeerFault | undefined): Promise<PodServer> {
    const cut = () => {
      for (const [tunnel, to] of this.#tunnels) if (to === peer) tunnel.terminate();
    };
    const recorded = (key: string) => {
      if (fault === "cut") return cut();
      const answer = this.#next(key);
      return answer?.ok ? answer.value : undefined;
    };
    const lacking: StreamCapture = { frames: [], end: { code: "Unimplemented", message: "the recording lacks it" } };
    const server =
      this.#pods.get(peer) ??
      (/:80\d\d$/.test(peer)
        ? grpcServer((call) => (recorded(`grpc ${peer} ${call}`) as StreamCapture | undefined) ?? lacking)
        : metricsServer(() => (recorded(`metrics ${peer}`) as string | undefined) ?? this.quirks.otherMetrics));
    this.#pods.set(peer, server);
    return server;
  }

  /** As a kubelet does it: channel 0 is data, channel 1 is errors, and each starts with the port. */
  async #forward(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<unknown> {
    this.requests.push(request);
    socket.on("error", () => {});
    const [, namespace, pod, port] =
      /namespaces\/(.+)\/pods\/(.+)\/portforward\?ports=(\d+)$/.exec(request.url ?? "") ?? [];
    const peer = `${namespace}/${pod}:${port}`;
    const fault = this.quirks.peer?.(peer) ?? this.#recordedFault(peer);
    if (fault === "stalled") return socket.resume().on("end", () => socket.destroy());
    if (fault === "denied") {
      const body = statusBody(403, `pods "${pod}" is forbidden: cannot create resource "pods/portforward"`);
      return socket.resume().end(`HTTP/1.1 403 Forbidden\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    }
    const server = await this.#podServer(peer, fault);
    return this.#upgrader.handleUpgrade(request, socket, head, (tunnel) => {
      this.#tunnels.set(tunnel, peer);
      tunnel.on("error", () => {});
      const send = (channel: number, bytes: Buffer) => tunnel.send(Buffer.concat([Buffer.of(channel), bytes]));
      for (const channel of [0, 1]) send(channel, Buffer.of(Number(port) & 0xff, Number(port) >> 8));
      this.emit("forward", peer);
      if (fault === "mute") return;
      if (fault === "dead") {
        send(
          1,
          Buffer.from(`error forwarding port ${port} to pod: dial tcp4 127.0.0.1:${port}: connect: connection refused`),
        );
        return tunnel.close();
      }
      const far = connect({ host: "127.0.0.1", port: server.port, noDelay: true });
      far.on("data", (bytes) => send(0, bytes)).on("error", () => {});
      far.on("close", () => tunnel.close());
      tunnel.on("message", (message: Buffer) => far.write(message.subarray(1))).on("close", () => far.destroy());
    });
  }
}

export function kubeconfigText(cluster: object, user: object = {}, name = "local"): string {
  return JSON.stringify({
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  });
}
