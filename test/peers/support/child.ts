import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const WAIT_MS = 30_000;

export function scratchFolder() {
  const path = mkdtempSync(join(tmpdir(), "meshdx-peers-"));
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}

/** Starts a program that runs until it is stopped, or until this process exits. */
export function startChild(program: string, args: string[]) {
  const child = spawn(program, args);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.on("error", (error) => {
    output.stderr += error.message;
  });
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  let running = true;
  const exited = new Promise<number | null>((resolve) =>
    child.on("close", (code) => {
      running = false;
      process.off("exit", kill);
      resolve(code);
    }),
  );

  return {
    stdin: child.stdin,
    stdout: () => output.stdout,
    stderr: () => output.stderr,
    exited,
    async stop(signal: NodeJS.Signals = "SIGKILL") {
      child.kill(signal);
      return exited;
    },
    /** Polls for a truthy value. Fails, with the end of the program's log, if the program ends first or none comes. */
    async until<T>(what: string, look: () => T | Promise<T>): Promise<NonNullable<T>> {
      for (const deadline = Date.now() + WAIT_MS; ; await sleep(10)) {
        const ended = !running;
        const value = await look();
        if (value) return value;
        if (!ended && Date.now() < deadline) continue;
        throw new Error(`${program} ${ended ? "ended" : "timed out"} before ${what}:\n${output.stderr.slice(-4000)}`);
      }
    },
  };
}
