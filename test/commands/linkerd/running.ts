import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import type { WatchEvent } from "../../../src/inspect/watch/happenings.js";

const BIN = process.env.MESHDX_BIN ?? fileURLToPath(new URL("../../../bin/meshdx.js", import.meta.url));

export interface Outcome {
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

/** The built command, with no kubeconfig unless one is given. */
export class Running {
  readonly child;
  readonly done: Promise<Outcome>;
  #stdout = "";
  #seen = 0;

  constructor(args: string[], kubeconfig = "/nonexistent") {
    this.child = spawn(process.execPath, [BIN, ...args], { env: { ...process.env, KUBECONFIG: kubeconfig } });
    let stderr = "";
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => (this.#stdout += text));
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => (stderr += text));
    this.done = once(this.child, "close").then(([exitCode]) => ({ exitCode, stdout: this.#stdout, stderr }));
  }

  /** Under --watch -o json: the next event that passes `test`, after the last one that was waited for. */
  async next(test: (event: WatchEvent) => boolean | undefined): Promise<WatchEvent> {
    for (;;) {
      const end = this.#stdout.indexOf("\n", this.#seen);
      if (end < 0) {
        const ended = await Promise.race([once(this.child.stdout, "data").then(() => undefined), this.done]);
        if (ended) throw new Error(`The watch ended first: ${ended.stderr}${ended.stdout.slice(-2000)}`);
        continue;
      }
      const event: WatchEvent = JSON.parse(this.#stdout.slice(this.#seen, end));
      this.#seen = end + 1;
      if (test(event)) return event;
    }
  }

  interrupt(): Promise<Outcome> {
    this.child.kill("SIGINT");
    return this.done;
  }
}

export const meshdx = (...args: string[]): Promise<Outcome> => new Running(args).done;

export const hasCount =
  (count: number) =>
  (event: WatchEvent): boolean =>
    event.type === "endpoints" && event.count === count;
