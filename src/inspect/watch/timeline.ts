import { plural } from "../../support/text.js";
import { type Conclusion, Remarks } from "../remarks.js";
import type { Happening, News, Timed, WatchEvent } from "./happenings.js";
import { backendsOf, differencesAmong, remarkOnDifferences, remarkOnTrack } from "./standing.js";
import { Track } from "./track.js";
import type { Watched } from "./watched.js";

const SCOPE_NOTE =
  "A watch compares replicas with each other. Run without --watch to compare them with the declared objects.";

/** Turns what a watch meets into what it prints, live or in a replay. It holds only the present state of each stream. */
export class Timeline {
  readonly #tracks = new Map<number, Track>();
  #plan: Extract<Happening, { type: "plan" }> | undefined;
  /** As of the last tick. Only what differs at two moments counts, so a change on its way raises nothing. */
  #differences = new Map<Track, string[]>();
  #status = "";
  #overflows = 0;
  #needsTick = false;

  get needsTick(): boolean {
    return this.#needsTick;
  }

  get backends(): Watched[] {
    return backendsOf([...this.#tracks.values()]);
  }

  /** Undefined when the happening changed nothing, and so need not be recorded. */
  apply(happening: Timed): WatchEvent[] | undefined {
    const time = new Date(happening.at).toISOString();
    const news = this.#newsOf(happening);
    if (news && happening.type !== "tick") this.#needsTick = true;
    return news?.map((each) => ({ time, ...each }));
  }

  #newsOf(happening: Happening): News[] | undefined {
    switch (happening.type) {
      case "plan":
        return this.#replan(happening);
      case "follow":
        this.#tracks.set(happening.id, new Track(happening.replica, happening.watched));
        return [];
      case "drop":
        this.#tracks.delete(happening.id);
        return [];
      case "tick":
        return this.#tick();
      case "truncated":
        this.#overflows += happening.overflows;
        return [{ type: "truncated", count: happening.count }];
      case "stop":
        return [{ type: "summary", ...this.#summary() }];
      default: {
        const track = this.#tracks.get(happening.id);
        const news = track?.apply(happening);
        if (!track || !news) return undefined;
        if (news.type === "end" && news.overflow) this.#overflows++;
        return [{ replica: track.replica, api: track.topic.api, subject: track.topic.subject, ...news }];
      }
    }
  }

  #replan({ replicas, remarks }: Extract<Happening, { type: "plan" }>): News[] | undefined {
    const plan = { type: "plan" as const, replicas, remarks };
    if (JSON.stringify(plan) === JSON.stringify(this.#plan)) return undefined;
    const before = this.#plan?.replicas ?? [];
    this.#plan = plan;
    const changes = (change: "joined" | "left", some: string[], others: string[]): News[] =>
      some.filter((name) => !others.includes(name)).map((replica) => ({ type: "replica", replica, change }));
    return [...changes("joined", replicas, before), ...changes("left", before, replicas)];
  }

  /** A replica that has left is still listened to until its streams end, and no longer judged. */
  get #judged(): Track[] {
    return [...this.#tracks.values()].filter(({ replica }) => this.#plan?.replicas.includes(replica));
  }

  #remarks(tracks: readonly Track[], differences: Map<Track, string[]>): Remarks {
    const remarks = new Remarks();
    const { problems = [], unknowns = [], notes = [] } = this.#plan?.remarks ?? {};
    remarks.problems.push(...problems);
    remarks.unknowns.push(...unknowns);
    remarks.notes.push(...notes);
    for (const track of tracks) remarkOnTrack(track, tracks, remarks);
    for (const [track, now] of differences) {
      const earlier = new Set(this.#differences.get(track));
      remarkOnDifferences(
        track,
        now.filter((each) => earlier.has(each)),
        remarks,
      );
    }
    if (tracks.length === 0 && problems.length + unknowns.length === 0)
      remarks.unknowns.push({ what: "everything", why: "no stream was open", help: "Watch for longer." });
    return remarks;
  }

  #tick(): News[] {
    const tracks = this.#judged;
    const differences = differencesAmong(tracks);
    const conclusion = this.#remarks(tracks, differences).conclude();
    this.#needsTick = JSON.stringify([...differences.values()]) !== JSON.stringify([...this.#differences.values()]);
    this.#differences = differences;
    // A stream that has just been asked for gets its own line soon enough.
    if (tracks.some(({ last }) => !last) || JSON.stringify(conclusion) === this.#status) return [];
    this.#status = JSON.stringify(conclusion);
    return [{ type: "status", ...conclusion }];
  }

  #summary(): Conclusion {
    const remarks = this.#remarks(this.#judged, differencesAmong(this.#judged));
    if (this.#overflows > 0) {
      const help = "A slow reader of this output can cause that too. If it was not, the Service changes too fast.";
      remarks.problem("overflow", `${plural(this.#overflows, "stream")} ended in a queue overflow.`, help);
    }
    remarks.notes.push(SCOPE_NOTE);
    return remarks.conclude();
  }
}
