import type { XdsType } from "../../evidence/envoy/resources.js";
import type { Missing, Served, XdsRequest } from "../../evidence/envoy/subscription.js";
import { type Gap, gap, type Observation, observed } from "../../evidence/observation.js";
import { peerName } from "../../evidence/query.js";
import { formatDuration } from "../../support/duration.js";
import { Holdings } from "./holdings.js";
import type { XdsAccess } from "./link.js";
import { type Subscriber, subscribe } from "./subscribe.js";

const MOST_RETRIES = 3;
/** What has come is handed over this long before the deadline, at which it would be lost. */
const HANDOVER_MS = 300;

function silenceOf({ server }: XdsRequest, waitedMs: number): Gap {
  return gap("timeout", `${peerName(server.peer)} was asked, and sent nothing in ${formatDuration(waitedMs)}`, {
    help: "A server stays silent for a node that it does not know. Check the node's id, cluster and metadata.",
  });
}

/** What was not given its full time to come cannot be said to be left out. */
function cutShort(served: Served): Served {
  const missing = served.missing.map(
    (each): Missing => (each.how === "omitted" ? { ...each, how: "unanswered" } : each),
  );
  const isOpen = (type: XdsType): boolean => missing.some((each) => each.type === type && each.how === "unanswered");
  return { ...served, missing, complete: served.complete.filter((type) => !isOpen(type)) };
}

/** Subscribes until every answer is in, or until the server has been silent about the rest for too long. */
export async function fetchServed(
  request: XdsRequest,
  access: XdsAccess,
  endsAt: number,
): Promise<Observation<Served>> {
  const holdings = new Holdings(request);
  // A first response can be large, and slow to make and to carry.
  const firstResponseMs = Math.max(2 * access.patienceMs, Math.round((endsAt - Date.now()) / 2));
  const done = new AbortController();
  const finish = (): void => done.abort();
  let timer: NodeJS.Timeout | undefined;
  let awaited = "";
  let waitedMs = 0;
  let isCutShort = false;
  let attempts = 0;
  let hasConnected = false;
  const review = (): undefined => {
    const open = holdings.awaited;
    const isUnanswered = open.some(({ how }) => how === "unanswered");
    // Only progress starts the wait anew, so a flood of other resources cannot draw it out.
    const state = `${open.length} ${open[0]?.type} ${isUnanswered}`;
    if (open.length === 0) finish();
    else if (state !== awaited) {
      clearTimeout(timer);
      const dueMs = isUnanswered ? firstResponseMs : access.patienceMs;
      waitedMs = Math.min(dueMs, Math.max(0, endsAt - HANDOVER_MS - Date.now()));
      isCutShort = waitedMs < dueMs;
      // Timers run before I/O, so after a busy spell a response that came in time could still be unread.
      timer = setTimeout(() => (timer = setTimeout(finish, 20)), waitedMs);
    }
    awaited = state;
  };
  const subscriber: Subscriber = {
    connected() {
      hasConnected = true;
      review();
    },
    changed: review,
    lost(why) {
      clearTimeout(timer);
      awaited = "";
      return hasConnected && !why.peer && ++attempts <= MOST_RETRIES;
    },
  };
  access.signal.addEventListener("abort", finish);
  if (access.signal.aborted) finish();
  try {
    const failure = await subscribe(request, holdings, subscriber, { ...access, signal: done.signal });
    const { served } = holdings;
    const isSilent = Object.keys(served.versions).length === 0 && served.missing.some(({ name }) => name === "");
    return failure ?? (isSilent ? silenceOf(request, waitedMs) : observed(isCutShort ? cutShort(served) : served));
  } finally {
    clearTimeout(timer);
    access.signal.removeEventListener("abort", finish);
  }
}
