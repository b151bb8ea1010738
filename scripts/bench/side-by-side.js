import { spawnSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { fileURLToPath } from "node:url";

export const meshdx = [
  process.execPath,
  process.env.MESHDX_BIN ?? fileURLToPath(new URL("../../bin/meshdx.js", import.meta.url)),
];

function time({ label, steps }) {
  const started = performance.now();
  for (const [program, ...args] of steps) {
    const { status, error, stdout, stderr } = spawnSync(program, args, {
      encoding: "utf8",
      timeout: 60_000,
      maxBuffer: 2 ** 30,
    });
    if (status === 0) continue;
    console.error(`${label} failed, so its time would mean nothing:\n${error?.message ?? stdout + stderr}`);
    process.exit(1);
  }
  return performance.now() - started;
}

const quantile = (times, share) => times.toSorted((a, b) => a - b)[Math.round((times.length - 1) * share)];

/** `work` maps a label to commands that run in turn. The first is the peer. */
export function compare(work, rounds) {
  const commands = Object.entries(work).map(([label, steps]) => ({ label, steps, times: [] }));
  // One run each warms the caches. Then the order rotates, so that a change in load falls on all alike.
  for (const command of commands) time(command);
  for (let round = 0; round < rounds; round++) {
    for (const index of commands.keys()) {
      const command = commands[(index + round) % commands.length];
      command.times.push(time(command));
    }
  }

  const peerMedian = quantile(commands[0].times, 0.5);
  console.log(
    `${rounds} rounds, Node ${process.version}, ${availableParallelism()} x ${cpus()[0]?.model}, load ${loadavg()[0]}`,
  );
  console.table(
    Object.fromEntries(
      commands.map(({ label, times }) => [
        label,
        {
          "least ms": Math.round(quantile(times, 0)),
          "median ms": Math.round(quantile(times, 0.5)),
          "p90 ms": Math.round(quantile(times, 0.9)),
          "median / peer": Number((quantile(times, 0.5) / peerMedian).toFixed(2)),
        },
      ]),
    ),
  );
}
