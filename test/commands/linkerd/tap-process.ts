import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseRecording } from "../../../src/evidence/recording.js";
import type { RequestLine, TapLine } from "../../../src/inspect/tap-lines.js";
import type { TapSummary } from "../../../src/inspect/tap-summary.js";

export interface Finished {
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

export interface Started {
  child: ChildProcessWithoutNullStreams;
  done: Promise<Finished>;
  /** Resolves once either output holds `text`, and rejects if the command ends first. */
  until(text: string): Promise<void>;
}

/** Runs the built command, with no kubeconfig unless `env` names one. */
export function start(args: string[], env: NodeJS.ProcessEnv = {}): Started {
  const program = process.env.MESHDX_BIN ?? "bin/meshdx.js";
  const child = spawn(process.execPath, [program, ...args], { env: { KUBECONFIG: "/nonexistent", ...env } });
  const seen = { stdout: "", stderr: "" };
  let isClosed = false;
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      seen[name] += text;
    });
  }
  const done = once(child, "close").then(() => {
    isClosed = true;
    return { exitCode: child.exitCode, ...seen };
  });
  const until = async (text: string): Promise<void> => {
    while (!(seen.stdout + seen.stderr).includes(text)) {
      if (isClosed) throw new Error(`It ended without printing ${text}: ${seen.stdout}${seen.stderr}`);
      await sleep(20);
    }
  };
  return { child, done, until };
}

export function jsonLines<T>(text: string): T[] {
  return text.split("\n").flatMap((line) => (line === "" ? [] : [JSON.parse(line) as T]));
}

export function tapOutput({ exitCode, stdout }: Finished) {
  const lines = jsonLines<TapLine | TapSummary>(stdout);
  const summary = lines.at(-1) as TapSummary;
  return {
    exitCode,
    summary,
    requests: lines.filter((line): line is RequestLine => line.type === "request"),
    blamed: summary.failures
      .map(({ example, status, axis, answeredBy }) => `${example} ${status} ${axis ?? answeredBy}`)
      .sort(),
  };
}

/** Everything in a recording as text, with its blobs unpacked and its frames out of base64. */
export function recordedText(path: string): string {
  const text = readFileSync(path, "utf8");
  const unpacked = JSON.stringify([...parseRecording(text, path).entries.values()].map((entry) => entry.read()));
  const frames = unpacked.match(/(?<=")[A-Za-z0-9+/]{16,}=*(?=")/g) ?? [];
  return [text, unpacked, ...frames.map((frame) => Buffer.from(frame, "base64").toString("latin1"))].join("\n");
}
