import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { redactText } from "../../evidence/envoy/redact.js";
import type { XdsType } from "../../evidence/envoy/resources.js";
import { gap, type Observation, observed } from "../../evidence/observation.js";
import { peerName } from "../../evidence/query.js";
import { codeOf, messageOf } from "../../support/errors.js";
import { splitHostPort } from "../../support/ip.js";
import { readBody } from "../http-body.js";
import { openTls } from "../tls.js";
import { type Ask, requestBytes } from "./guard.js";
import { type Conversation, headersFor, type Link, notAResponse } from "./link.js";
import { type Response, readResponse } from "./responses.js";
import type { Shelf } from "./shelf.js";

const PATHS: Record<XdsType, string> = {
  lds: "listeners",
  rds: "routes",
  cds: "clusters",
  eds: "endpoints",
  sds: "secrets",
  ecds: "extension_configs",
};
const POLL_MS = 1000;
const pathOf = (type: XdsType): string => `/v3/discovery:${PATHS[type]}`;

/** A server may hold the request until something changes, so only `signal` ends the wait. */
async function post(
  ask: Ask,
  { server, patienceMs }: Conversation,
  signal: AbortSignal,
): Promise<Observation<{ status: number; text: string }>> {
  const address = peerName(server.peer);
  const secured = server.tls && (await openTls(server.peer, undefined, server.tls, "http/1.1", { patienceMs, signal }));
  if (secured && !secured.ok) return secured;
  const way = secured ? { createConnection: () => secured.value } : { ...splitHostPort(address), agent: false };
  const headers = { host: address, "content-type": "application/json", ...headersFor(server) };
  const outgoing = request({ method: "POST", path: pathOf(ask.type), headers, signal, ...way });
  try {
    outgoing.on("error", () => {}).end(requestBytes("rest", ask));
    const [response] = (await once(outgoing, "response")) as [IncomingMessage];
    return observed({ status: response.statusCode ?? 0, text: await readBody(response) });
  } catch (error) {
    if (codeOf(error) === "ECONNREFUSED")
      return gap("unreachable", `nothing listens on ${address}`, { peer: "refused" });
    const help = "Check that this is the port for REST, and whether it needs --tls.";
    return (
      secured?.value.failure ?? gap("unreachable", `the request to ${address} failed: ${messageOf(error)}`, { help })
    );
  } finally {
    outgoing.destroy();
  }
}

/** Polls each type by itself. The next poll, with the version, is the ACK. */
export class RestLink implements Link {
  readonly #polls = new Map<XdsType, { names: ReadonlySet<string>; stop: AbortController }>();

  constructor(private readonly talk: Conversation) {
    talk.signal.addEventListener("abort", () => {
      for (const { stop } of this.#polls.values()) stop.abort();
    });
  }

  sync(): void {
    for (const shelf of this.talk.holdings.shelves) {
      const { type, names } = shelf;
      const running = this.#polls.get(type);
      if (this.talk.signal.aborted || running?.names === names) continue;
      running?.stop.abort();
      const stop = new AbortController();
      this.#polls.set(type, { names, stop });
      if (shelf.isWildcard || names.size > 0) void this.#poll(shelf, stop.signal);
    }
  }

  async #poll({ type, names }: Shelf, signal: AbortSignal): Promise<void> {
    // With new names the version is left out, since a server that knows it would answer 304.
    let last: Response | undefined;
    while (!signal.aborted) {
      const ask = { type, node: this.talk.node, names: [...names], version: last?.version, nonce: last?.nonce };
      const answer = await post(ask, this.talk, signal);
      if (signal.aborted) return;
      if (!answer.ok) return this.talk.ended(answer, answer.gap !== "denied");
      if (answer.value.status !== 304) {
        last = this.#read(type, answer.value);
        if (!last) return;
        await this.talk.received(last);
        this.sync();
      }
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    }
  }

  #read(type: XdsType, { status, text }: { status: number; text: string }): Response | undefined {
    const { talk } = this;
    if (status === 200) {
      const frame = Buffer.from(text);
      try {
        const response = readResponse("rest", frame, type, talk.redactor);
        if (response?.type === type) return response;
        throw new Error("it is of another type");
      } catch (error) {
        talk.ended(notAResponse(talk.server, frame.length, error), false);
        return undefined;
      }
    }
    const words = redactText(text.slice(0, 200)).trim();
    const detail = `${peerName(talk.server.peer)} answered POST ${pathOf(type)} with HTTP ${status}${words && `: ${words}`}`;
    if (status === 404) talk.refused(type, detail);
    else if (status === 401 || status === 403)
      talk.ended(gap("denied", detail, { help: "Check the token (--token-file) or the client certificate." }), false);
    else talk.ended(gap("unreachable", detail), status >= 500 || status === 429);
    return undefined;
  }
}
