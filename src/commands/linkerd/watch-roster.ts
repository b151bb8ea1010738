import { peerName } from "../../evidence/query.js";
import { keyOf, topicOf, type Watched, type WatchPlan } from "../../inspect/watch/watched.js";
import type { WatchedPeer } from "../../probes/watched-peer.js";
import { holdOpen, type Listener } from "./watch-stream.js";

/** Keeps one stream open for each wanted pair of a subject and a replica. */
export class Roster {
  readonly #held = new Map<string, { subject: string; leave: AbortController }>();
  #links = new Map<string, WatchedPeer>();
  #wanted = new Set<string>();
  #lastId = 0;

  constructor(
    private readonly listener: Listener,
    private readonly fail: (error: unknown) => void,
  ) {}

  reconcile({ replicas, install }: WatchPlan, all: readonly Watched[]): void {
    const { listener } = this;
    const subjects = new Map(all.map((watched) => [keyOf(watched), watched]));
    for (const { subject, leave } of this.#held.values()) if (!subjects.has(subject)) leave.abort();
    const links = new Map<string, WatchedPeer>();
    this.#wanted = new Set();
    for (const [subject, watched] of subjects) {
      for (const { name: replica, [topicOf(watched).controller]: peer } of replicas) {
        if (!peer) continue;
        const address = peerName(peer);
        const link = links.get(address) ?? this.#links.get(address) ?? listener.access.peer(peer);
        links.set(address, link);
        const key = `${replica} ${subject}`;
        this.#wanted.add(key);
        if (this.#held.has(key)) continue;
        const [id, leave] = [++this.#lastId, new AbortController()];
        this.#held.set(key, { subject, leave });
        void listener.tell({ type: "follow", id, replica, watched });
        const isWanted = (): boolean => this.#wanted.has(key);
        holdOpen({ id, watched, peer, link, install, leave: leave.signal, isWanted }, listener)
          .then(() => {
            this.#held.delete(key);
            return listener.tell({ type: "drop", id });
          })
          .catch(this.fail);
      }
    }
    this.#links = links;
  }

  close(): void {
    for (const { leave } of this.#held.values()) leave.abort();
  }
}
