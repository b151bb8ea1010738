// Times `meshdx xds get` on a large snapshot from go-control-plane: fetched, decoded, linted and printed as a tree.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";

const [rounds = "5", ...flags] = process.argv.slice(2);
if (!/^[1-9]\d*$/.test(rounds)) {
  console.error("Usage: node scripts/bench-xds.js [ROUNDS [ARGUMENTS OF xds get]]");
  process.exit(2);
}

const folder = mkdtempSync(join(tmpdir(), "meshdx-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
const outfile = join(folder, "peers.mjs");
buildSync({
  stdin: { contents: 'export * from "./server.js"; export * from "./install.js";', resolveDir: "test/peers/support" },
  define: { "import.meta.url": JSON.stringify(pathToFileURL("test/peers/support/paths.ts")) },
  outfile,
  bundle: true,
  platform: "node",
  format: "esm",
});
const { setup, startSnapshotServer } = await import(outfile);
await setup();

const REPORT_USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

function measure(address, clusters) {
  const get = ["xds", "get", "--xds", address, "--node-id", `${clusters}`, "--timeout", "2m", ...flags];
  const started = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, ["--import", REPORT_USAGE, "bin/meshdx.js", ...get], {
    maxBuffer: 2 ** 30,
  });
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0 || !stdout.includes(`service-${clusters - 1}.`)) {
    console.error(`It exited ${status} or lacks a cluster, so its time would mean nothing:`);
    console.error(`${stdout.subarray(-3000)}${stderr}`);
    process.exit(1);
  }
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.toString().trim().split("\n").at(-1));
  return { seconds, cpu: (userCPUTime + systemCPUTime) / 1e6, megabytes: (maxRSS * 1024) / 1e6 };
}

const server = await startSnapshotServer({ ads: true });
const sizes = [1, 1000, 10_000].map((clusters) => ({ clusters, runs: [] }));
for (const { clusters } of sizes) await server.setLargeSnapshot(`${clusters}`, "1", { clusters, endpoints: 10 });
for (let round = 0; round < Number(rounds); round++) {
  for (const { clusters, runs } of sizes) runs.push(measure(server.address, clusters));
}
await server.stop();

const sorted = (runs, key) => runs.map((run) => Number(run[key].toFixed(2))).sort((a, b) => a - b);
const median = (runs, key) => sorted(runs, key)[Math.floor(runs.length / 2)];
console.log(
  `${rounds} rounds, Node ${process.version}, ${availableParallelism()} x ${cpus()[0]?.model}, load ${loadavg()[0]}`,
);
console.table(
  sizes.map(({ clusters, runs }) => ({
    clusters,
    endpoints: clusters * 10,
    "least s": sorted(runs, "seconds")[0],
    "median s": median(runs, "seconds"),
    "median CPU s": median(runs, "cpu"),
    "most MB": Math.round(sorted(runs, "megabytes").at(-1)),
  })),
);
