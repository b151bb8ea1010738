// Times the built meshdx beside Linkerd's own CLI, against the cluster in KUBECONFIG. `linkerd` comes from PATH.
import { spawnSync } from "node:child_process";
import { availableParallelism, cpus, loadavg } from "node:os";
import { fileURLToPath } from "node:url";

const [namespace, service, rounds = "20"] = process.argv.slice(2);
const [, name, port] = /^([a-z0-9-]+):(\d+)$/.exec(service ?? "") ?? [];
if (!name || !/^[1-9]\d*$/.test(rounds)) {
  console.error("Name a healthy Service: node scripts/bench.js NAMESPACE SERVICE:PORT [ROUNDS]");
  process.exit(2);
}

const meshdx = [
  process.execPath,
  process.env.MESHDX_BIN ?? fileURLToPath(new URL("../bin/meshdx.js", import.meta.url)),
];
const authority = `${name}.${namespace}.svc.${process.env.CLUSTER_DOMAIN ?? "cluster.local"}:${port}`;
const PEER = "linkerd diagnostics profile";
const commands = Object.entries({
  [PEER]: ["linkerd", "diagnostics", "profile", authority],
  "meshdx linkerd endpoints": [...meshdx, "linkerd", "endpoints", `svc/${service}`, "-n", namespace],
  "meshdx diagnose": [...meshdx, "diagnose", `svc/${service}`, "-n", namespace],
  "meshdx --help": [...meshdx, "--help"],
  "node, doing nothing": [process.execPath, "-e", ""],
}).map(([label, words]) => ({ label, words, times: [] }));

function time({ label, words: [program, ...args] }) {
  const started = performance.now();
  const { status, error, stdout, stderr } = spawnSync(program, args, { encoding: "utf8", timeout: 60_000 });
  if (status === 0) return performance.now() - started;
  console.error(`${label} failed, so its time would mean nothing:\n${error?.message ?? stdout + stderr}`);
  return process.exit(1);
}

// One run each warms the caches. Then the order rotates, so that a change in load falls on all alike.
for (const command of commands) time(command);
for (let round = 0; round < Number(rounds); round++) {
  for (const index of commands.keys()) {
    const command = commands[(index + round) % commands.length];
    command.times.push(time(command));
  }
}

const quantile = (times, share) => times.toSorted((a, b) => a - b)[Math.round((times.length - 1) * share)];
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
