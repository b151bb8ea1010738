import type { Observation } from "../evidence/observation.js";
import { type Peer, type ProbeRequest, peerName } from "../evidence/query.js";
import type { Redactor } from "../evidence/redactor.js";
import { readAdmin } from "./admin-http.js";
import { captureStream } from "./capture-stream.js";
import type { GrpcChannel } from "./grpc-channel.js";
import { readFromApi } from "./kube-api.js";
import type { KubeConnection } from "./kube-connection.js";
import { limitTo } from "./limit.js";

/** Enough to overlap a diagnosis' round trips, and few enough not to crowd an API server during an outage. */
const MOST_API_READS = 5;
const MOST_POD_READS = 16;
const MOST_STREAMS = 48;
const BRIEF_SILENCE_MS = 300;

const loadGrpc = (): Promise<typeof import("./grpc-channel.js")> => import("./grpc-channel.js");

/** Carries out probe requests. Aborting `signal` closes everything that it opened. */
export class Prober {
  readonly #channels = new Map<string, Promise<Observation<GrpcChannel>>>();
  readonly #apiReads = limitTo(MOST_API_READS);
  readonly #podReads = limitTo(MOST_POD_READS);
  readonly #streams = limitTo(MOST_STREAMS);

  /** `patienceMs` is how long one peer may stay mute, so that a hung one does not use up the whole deadline. */
  constructor(
    private readonly kube: () => Promise<KubeConnection>,
    private readonly patienceMs: number,
    private readonly signal: AbortSignal,
    private readonly redactor: Redactor,
    /** When `signal` will abort, in Unix milliseconds. */
    private readonly endsAt: number,
  ) {}

  async probe(request: ProbeRequest, sample: number): Promise<Observation<unknown>> {
    const { patienceMs, signal } = this;
    switch (request.probe) {
      case "kube":
        return this.#apiReads(async () => {
          const connection = await this.kube();
          // gRPC is nearly always next, so it loads while the API server works on the first questions.
          setImmediate(loadGrpc);
          return readFromApi(connection, request, signal);
        });
      case "http":
        return this.#podReads(() => readAdmin(this.kube, request, patienceMs, signal));
      case "dry-run": {
        const { dryRunApply } = await import("./admission/dry-run.js");
        return this.#apiReads(async () => dryRunApply(await this.kube(), request, signal));
      }
      case "webhook": {
        const { callWebhook } = await import("./admission/webhook.js");
        return this.#podReads(async () => callWebhook(await this.kube(), request, patienceMs, signal));
      }
      case "given":
        return { ok: true, value: request.value };
      case "xds": {
        const { fetchServed } = await import("./xds/fetch.js");
        const { kube, redactor } = this;
        return this.#podReads(() => fetchServed(request, { kube, patienceMs, signal, redactor }, this.endsAt));
      }
      case "grpc": {
        const channel = await this.#channel(request.peer, sample);
        if (!channel.ok) return channel;
        const waitMs = request.expectSilence ? Math.min(BRIEF_SILENCE_MS, patienceMs) : patienceMs;
        return this.#streams(() => captureStream(channel.value, request, waitMs));
      }
    }
  }

  /** One connection a peer and sample: a dead replica costs one wait, and a second look dials afresh. */
  #channel(peer: Peer, sample: number): Promise<Observation<GrpcChannel>> {
    const key = `${peerName(peer)} ${sample}`;
    const limits = { patienceMs: this.patienceMs, signal: this.signal };
    const channel =
      this.#channels.get(key) ?? loadGrpc().then(({ GrpcChannel }) => GrpcChannel.open(peer, this.kube, limits));
    this.#channels.set(key, channel);
    return channel;
  }
}
