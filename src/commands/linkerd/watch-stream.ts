import { setTimeout as sleep } from "node:timers/promises";
import { destinationMetrics } from "../../evidence/linkerd/apis.js";
import type { GrpcRequest, Peer, StreamCapture } from "../../evidence/query.js";
import type { Redactor } from "../../evidence/redactor.js";
import type { Happening } from "../../inspect/watch/happenings.js";
import { hasEmptySlices, overflowCount, topicOf, type Watched } from "../../inspect/watch/watched.js";
import type { Install } from "../../mesh/linkerd/install.js";
import type { WatchedPeer } from "../../probes/watched-peer.js";
import type { WatchAccess } from "./watch-access.js";

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 4000;
const BRIEF_SILENCE_MS = 400;

/** One stream on one replica. */
export interface Assignment {
  id: number;
  watched: Watched;
  peer: Peer;
  link: WatchedPeer;
  install?: Install;
  /** Aborts when the stream is of no more interest. */
  leave: AbortSignal;
  /** False once the replica is no longer ready: its stream is then heard out, and not opened again. */
  isWanted(): boolean;
}

export interface Listener {
  access: WatchAccess;
  redactor: Redactor;
  /** Resolves once it is printed. */
  tell(happening: Happening): Promise<void>;
}

/** Undefined where the counter cannot be read. An address that the user gave does not lead to the admin port. */
async function readOverflows({ watched, peer }: Assignment, access: WatchAccess): Promise<number | undefined> {
  if ("address" in peer || topicOf(watched).controller !== "destination") return undefined;
  const query = destinationMetrics(peer.namespace, peer.pod);
  const metrics = await access.ask((evidence) => evidence.maybe(query)).catch(() => undefined);
  return metrics && overflowCount(watched, metrics);
}

/** Opens the stream once, tells all that happens to it, and says whether any frame came. */
async function listen(assignment: Assignment, { access, redactor, tell }: Listener): Promise<boolean> {
  const { id, watched, peer, link, install, leave } = assignment;
  const query = topicOf(watched).query(peer, "watch");
  let heard = false;
  let isOver = false;
  let baseline: Promise<number | undefined> | undefined;
  const tellSilence = async (): Promise<void> => {
    await sleep(BRIEF_SILENCE_MS);
    if (heard || isOver) return;
    const empty = await access.ask((evidence) => hasEmptySlices(watched, install, evidence)).catch(() => false);
    if (!empty) await sleep(Math.max(0, access.patienceMs - BRIEF_SILENCE_MS));
    if (!heard && !isOver) await tell({ type: "silent", id, empty });
  };
  const how = await link.follow(
    query.request as GrpcRequest,
    {
      opened: () => void tellSilence(),
      frame(message) {
        const { frames } = query.keep({ frames: [message.toString("base64")] }, redactor) as StreamCapture;
        const first = !heard;
        heard = true;
        // Not at each opening, so that a stream that is refused again and again scrapes nothing.
        baseline ??= readOverflows(assignment, access);
        return tell({ type: "frame", id, frame: frames[0] ?? "", first });
      },
    },
    leave,
  );
  isOver = true;
  if (leave.aborted) return heard;
  if (!how.ok) await tell({ type: "cut", id, why: how.detail });
  else {
    const before = how.value.code === "OK" ? await baseline : undefined;
    const after = before === undefined ? undefined : await readOverflows(assignment, access);
    // A counter that fell belongs to a new process.
    const overflows = before === undefined || after === undefined ? undefined : Math.max(0, after - before);
    await tell({ type: "end", id, end: how.value, overflows });
  }
  return heard;
}

/** Opens the stream again whenever it ends, as a proxy does, with longer pauses while nothing comes of it. */
export async function holdOpen(assignment: Assignment, listener: Listener): Promise<void> {
  const { leave, isWanted } = assignment;
  for (let pauseMs = FIRST_PAUSE_MS; !leave.aborted && isWanted(); pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    if (await listen(assignment, listener)) pauseMs = FIRST_PAUSE_MS;
    await sleep(pauseMs, undefined, { signal: leave }).catch(() => {});
  }
}
