import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Node } from "../../evidence/envoy/messages.js";
import type { Replacement, XdsRequest, XdsServer } from "../../evidence/envoy/subscription.js";
import { type Gap, gap, observed } from "../../evidence/observation.js";
import { peerName } from "../../evidence/query.js";
import { copiedNode } from "./copied-node.js";
import { openGrpcLink } from "./grpc-link.js";
import { checkPeer } from "./guard.js";
import type { Holdings } from "./holdings.js";
import type { Conversation, XdsAccess } from "./link.js";
import type { Response } from "./responses.js";
import { RestLink } from "./rest-link.js";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;
/** A connection that lasted this long starts the back-off afresh. */
const STEADY_MS = 2000;

export interface Subscriber {
  connected(): void;
  /** The holdings have changed. While a promise that it returns is open, nothing more is read. */
  changed(changes: Replacement[], response?: Response): Promise<void> | undefined;
  /** Says whether to connect again. `failures` counts this one and those straight before it. */
  lost(why: Gap, failures: number): boolean;
}

interface Ending {
  why: Gap;
  canRetry: boolean;
}

/** One connection. Resolves with nothing when `access.signal` aborts. */
async function converse(
  server: XdsServer,
  node: Node,
  holdings: Holdings,
  subscriber: Subscriber,
  access: XdsAccess,
): Promise<Ending | undefined> {
  const over = new AbortController();
  const stop = (): void => over.abort();
  setMaxListeners(0, over.signal);
  access.signal.addEventListener("abort", stop);
  const finished = new Promise((resolve) => over.signal.addEventListener("abort", resolve));
  let ending: Ending | undefined;
  let expiry: NodeJS.Timeout | undefined;
  const talk: Conversation = {
    ...access,
    signal: over.signal,
    server,
    node,
    holdings,
    received(response) {
      const changes = holdings.take(response, Date.now());
      const { excess } = holdings;
      if (!excess) return subscriber.changed(changes, response);
      talk.ended(gap("undecodable", `${peerName(server.peer)} sent more than the limit of ${excess}`), false);
      return undefined;
    },
    refused(type, detail) {
      const shelf = holdings.shelf(type);
      if (shelf) shelf.fault = { type, kind: "refused", detail };
      if (holdings.awaited.length > 0 || holdings.shelves.some(({ version }) => version !== undefined))
        void subscriber.changed([]);
      else talk.ended(gap("unreachable", detail, { help: "Check the port, --protocol and --per-type." }), false);
    },
    ended(why, canRetry) {
      if (!over.signal.aborted) ending = { why, canRetry };
      stop();
    },
  };
  try {
    const link = server.protocol === "rest" ? observed(new RestLink(talk)) : await openGrpcLink(talk);
    if (!link.ok) talk.ended(link, link.gap !== "denied");
    else {
      subscriber.connected();
      link.value.sync();
      expiry = setInterval(() => {
        const expired = holdings.expire(Date.now());
        if (expired.length > 0) void subscriber.changed(expired);
        link.value.sync();
      }, 250);
    }
    await finished;
    return ending;
  } finally {
    clearInterval(expiry);
    access.signal.removeEventListener("abort", stop);
    stop();
  }
}

/** Keeps `holdings` current, across connections, until `access.signal` aborts or it fails for good, and then says why. */
export async function subscribe(
  { server, node, copyNodeOf }: XdsRequest,
  holdings: Holdings,
  subscriber: Subscriber,
  access: XdsAccess,
): Promise<Gap | undefined> {
  checkPeer(server.peer);
  const sent = (copyNodeOf && (await copiedNode(copyNodeOf, access))) ?? node;
  let failures = 0;
  while (!access.signal.aborted) {
    const startedAt = Date.now();
    const ending = await converse(server, sent, holdings, subscriber, access);
    if (!ending) break;
    failures = Date.now() - startedAt > STEADY_MS && ending.why.gap !== "timeout" ? 1 : failures + 1;
    if (!ending.canRetry || !subscriber.lost(ending.why, failures)) return ending.why;
    const pauseMs = Math.min(FIRST_PAUSE_MS * 2 ** (failures - 1), LONGEST_PAUSE_MS) * (0.75 + Math.random() / 4);
    await sleep(pauseMs, undefined, { signal: access.signal }).catch(() => {});
  }
  return undefined;
}
