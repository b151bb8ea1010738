import type { Evidence } from "../../evidence/evidence.js";
import type { Peer } from "../../evidence/query.js";
import type { KubeConnection } from "../../probes/kube-connection.js";
import { WatchedPeer } from "../../probes/watched-peer.js";
import { Cluster, type ClusterFlags } from "../cluster.js";
import type { Host } from "../host.js";

const LEAST_LOGIN_AGE_MS = 30_000;

/** A watch's way into the cluster. Unlike one question, it can outlast its credentials. */
export class WatchAccess {
  #cluster: Cluster;
  #since = Date.now();

  constructor(
    private readonly flags: ClusterFlags,
    private readonly host: Host,
    readonly signal: AbortSignal,
  ) {
    this.#cluster = this.#logIn();
  }

  get patienceMs(): number {
    return this.#cluster.patienceMs;
  }

  /** Collects what `judge` reads, afresh and within --timeout. Nothing of it is kept. */
  async ask<T>(judge: (evidence: Evidence) => T): Promise<T> {
    return (await this.#cluster.record("", undefined, judge, Date.now())).result;
  }

  peer(peer: Peer): WatchedPeer {
    const kube = (): Promise<KubeConnection> => this.#cluster.connect();
    return new WatchedPeer(peer, kube, this.patienceMs, this.signal);
  }

  /** Reads the kubeconfig and runs its plugin again. Open streams are not touched. */
  renew(): void {
    if (Date.now() - this.#since < LEAST_LOGIN_AGE_MS) return;
    this.#cluster.close();
    this.#cluster = this.#logIn();
    this.#since = Date.now();
  }

  #logIn(): Cluster {
    // A progress line would be drawn over the timeline.
    return new Cluster(
      { ...this.flags, save: undefined },
      { ...this.host, progress: () => {}, interrupt: this.signal },
    );
  }
}
