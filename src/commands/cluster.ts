import { setMaxListeners } from "node:events";
import { type Collection, collect } from "../collect/collect.js";
import type { Evidence } from "../evidence/evidence.js";
import { type Recording, serializeRecording } from "../evidence/recording.js";
import { Redactor } from "../evidence/redactor.js";
import { isLoginRefused } from "../probes/kube-api.js";
import { connect, type KubeConnection } from "../probes/kube-connection.js";
import { type KubeContext, type KubeFlags, loadContext } from "../probes/kubeconfig.js";
import { Prober } from "../probes/prober.js";
import { formatDuration } from "../support/duration.js";
import { UsageError } from "../support/errors.js";
import { checkWritable, writeWhole } from "./files.js";
import { type Host, Interrupted } from "./host.js";

export interface ClusterFlags extends KubeFlags {
  namespace?: string;
  /** Milliseconds. */
  timeout: number;
  window: number;
  save?: string;
}

/** Kept back from --timeout for judging and printing. */
const FINISHING_MS = 150;

/** One command's access to one cluster. The kubeconfig is read on first use. `close` leaves nothing open. */
export class Cluster {
  readonly redactor = new Redactor();
  /** How far a long command has got, for its progress line. */
  stage: string | undefined;
  readonly #closing = new AbortController();
  readonly #stop = (): void => this.close();
  #context: KubeContext | undefined;
  #connection: Promise<KubeConnection> | undefined;

  constructor(
    private readonly flags: ClusterFlags,
    private readonly host: Host,
  ) {
    if (flags.save !== undefined) checkWritable(flags.save);
    setMaxListeners(0, this.signal);
    host.interrupt.addEventListener("abort", this.#stop);
  }

  /** Aborts on `close` and on Ctrl-C. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  get context(): KubeContext {
    this.#context ??= loadContext(this.flags, this.host.env);
    return this.#context;
  }

  get namespace(): string {
    return this.flags.namespace ?? this.context.namespace;
  }

  /** How long one peer may stay mute: a hung replica can be asked twice, with time left for the others. */
  get patienceMs(): number {
    return Math.min(this.flags.timeout / 4, 10_000);
  }

  connect(signal = this.signal): Promise<KubeConnection> {
    this.#connection ??= connect(this.context, this.host.env, signal);
    return this.#connection;
  }

  /** Collects what `judge` reads, until --timeout after `since`, and closes the connections that this took. */
  async record<Q, T>(
    command: string,
    question: Q,
    judge: (evidence: Evidence) => T,
    since = this.host.startedAt,
  ): Promise<{ recording: Recording<Q>; result: T }> {
    const { timeout, window } = this.flags;
    const deadline = new AbortController();
    const expire = (): void => deadline.abort();
    const endsAt = since + timeout - FINISHING_MS;
    const timer = setTimeout(expire, Math.max(0, endsAt - Date.now()));
    setMaxListeners(0, deadline.signal);
    this.signal.addEventListener("abort", expire);
    if (this.host.interrupt.aborted) expire();
    let loggedIn = false;
    const kube = async (): Promise<KubeConnection> => {
      const connection = await this.connect(deadline.signal);
      loggedIn = true;
      return connection;
    };
    const awaited: Collection["awaited"] = ({ probe }) => {
      const plugin = !loggedIn && this.#connection && this.#context?.user.exec?.command;
      if (plugin) return { party: `the credential plugin ${plugin}`, check: "Log in again with kubectl auth whoami" };
      return probe === "kube" ? { party: "the API server", check: "Check it with kubectl cluster-info" } : undefined;
    };
    const prober = new Prober(kube, this.patienceMs, deadline.signal, this.redactor, endsAt);
    const partial = { command, question, capturedAt: new Date().toISOString(), entries: new Map() };
    let asked = 0;
    let unusable: UsageError | undefined;
    const probe: Prober["probe"] = (request, sample) => {
      const doing = sample > 0 ? `Sampling again after ${formatDuration(window)}` : "Asking the cluster";
      this.host.progress(`${this.stage ?? doing} (${++asked} questions)`);
      return prober.probe(request, sample).catch((error: unknown) => {
        // An unusable kubeconfig is the user's to mend, and no gap in the evidence.
        if (error instanceof UsageError) unusable ??= error;
        throw error;
      });
    };
    try {
      const result = await collect(partial, judge, {
        probe,
        redactor: this.redactor,
        windowMs: window,
        timeoutMs: timeout,
        deadline: deadline.signal,
        awaited,
      });
      if (this.host.interrupt.aborted) throw new Interrupted();
      if (unusable) throw unusable;
      // A command that looks again and again can outlive a token, so its next look logs in anew.
      if ([...partial.entries.values()].some(({ read }) => isLoginRefused(read()))) this.#hangUp();
      // A copy, because questions that were only prefetched may still be cut off.
      return {
        recording: { ...partial, entries: new Map(partial.entries), context: this.#context?.name ?? "" },
        result,
      };
    } finally {
      clearTimeout(timer);
      this.signal.removeEventListener("abort", expire);
      expire();
      this.host.progress("");
    }
  }

  /** Writes the recording where --save says, if it does. */
  save(recording: Recording<unknown>): void {
    if (this.flags.save !== undefined) writeWhole(this.flags.save, serializeRecording(recording));
  }

  close(): void {
    this.host.interrupt.removeEventListener("abort", this.#stop);
    this.#closing.abort();
    this.#hangUp();
  }

  #hangUp(): void {
    this.#connection?.then(
      ({ agent }) => agent.destroy(),
      () => {},
    );
    this.#connection = undefined;
  }
}

export async function withCluster<T>(
  flags: ClusterFlags,
  host: Host,
  work: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  if (flags.window * 2 > flags.timeout && flags.window > 1000) {
    throw new UsageError(
      "--window leaves no time for a second sample within --timeout.",
      `Pass --timeout ${formatDuration(flags.window + 10_000)} or more.`,
    );
  }
  const cluster = new Cluster(flags, host);
  try {
    return await work(cluster);
  } finally {
    cluster.close();
  }
}
