import { Agent, type RequestOptions } from "node:https";
import type { Duplex } from "node:stream";
import { limitTo } from "./limit.js";

const MOST_HANDSHAKES = 4;
/** A handshake that takes longer is waiting for a distant server, and not in its queue. */
const LONGEST_TURN_MS = 100;

/**
 * Every port-forward is a connection of its own. A burst of them overflows the short accept queue of a relay such as
 * socat, where a dropped SYN costs a second. So only a few are dialled at a time.
 */
export class PacedAgent extends Agent {
  readonly #handshakes = limitTo(MOST_HANDSHAKES);

  override createConnection(options: RequestOptions, done: (error: Error | null, socket: Duplex) => void): undefined {
    const dial = (): Promise<unknown> => {
      const socket = super.createConnection(options) as Duplex;
      done(null, socket);
      return new Promise((next) => {
        socket.once("secureConnect", next).once("close", next);
        setTimeout(next, LONGEST_TURN_MS).unref();
      });
    };
    this.#handshakes(dial).catch(done as (error: Error) => void);
  }
}
