import { availableParallelism, cpus, loadavg } from "node:os";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { run } from "../test/live/run.js";

const BIN = process.env.MESHDX_BIN || fileURLToPath(new URL("../bin/meshdx.js", import.meta.url));

/** A time counts only if the command ends as it should, and prints what it should. */
export interface Step {
  command: string[];
  exitCode?: number;
  prints?: string;
}

export const meshdx = (...args: string[]): Step => ({ command: [process.execPath, BIN, ...args] });

async function measure(steps: Step[], env: object) {
  const total = { ms: 0, cpuMs: 0, megabytes: 0 };
  for (const { command, exitCode = 0, prints = "" } of steps) {
    // Extra roots cost every Node program about 90 ms.
    const settings = { ...env, NODE_EXTRA_CA_CERTS: undefined };
    const result = await run("time", ["-f", "\n%U %S %M", ...command], 10 * 60_000, settings);
    const shown = `${command.join(" ")}\n${result.stdout.slice(-2000)}${result.stderr}`;
    expect([result.exitCode, result.stdout.includes(prints)], shown).toEqual([exitCode, true]);
    const [user, system, kilobytes] = result.stderr.trim().split("\n").at(-1).split(" ").map(Number);
    total.ms += result.elapsedMs;
    total.cpuMs += (user + system) * 1000;
    total.megabytes = Math.max(total.megabytes, (kilobytes * 1024) / 1e6);
  }
  return total;
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** `work` maps a label to commands that run in turn. Each is set against the first. */
export async function compare(title: string, work: Record<string, Step[]>, usualRounds: number, env = {}) {
  const rounds = Number(process.env.MESHDX_ROUNDS) || usualRounds;
  const entries = Object.entries(work).map(([label, steps]) => ({ label, steps, runs: [] }));
  // The first round warms the caches. The order rotates, so that a change in load falls on all alike.
  for (let round = 0; round <= rounds; round++)
    for (const index of entries.keys()) {
      const { steps, runs } = entries[(index + round) % entries.length];
      const measured = await measure(steps, env);
      if (round > 0) runs.push(measured);
    }
  const medianOf = ({ runs }, key = "ms") => Math.round(median(runs.map((each) => each[key])));
  const machine = `Node ${process.version}, ${availableParallelism()} x ${cpus()[0]?.model}, load ${loadavg()[0]}`;
  console.log(`\n${title}: ${rounds} rounds, ${machine}`);
  console.table(
    Object.fromEntries(
      entries.map((entry) => [
        entry.label,
        {
          "median ms": medianOf(entry),
          "median CPU ms": medianOf(entry, "cpuMs"),
          "peak MB": Math.round(Math.max(...entry.runs.map(({ megabytes }) => megabytes))),
          "of the first": Number((medianOf(entry) / medianOf(entries[0])).toFixed(2)),
        },
      ]),
    ),
  );
}
