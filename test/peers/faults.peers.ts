import { join } from "node:path";
import { expect, test } from "vitest";
import { run } from "../live/run.js";
import { expectSurvived, HUNG_AFTER_MS, startFaultyRelay } from "../support/faulty-relay.js";
import { SPOILED, startServedEdge } from "./support/edge.js";
import { ROOT } from "./support/paths.js";

const [RUNS, AT_ONCE, DEADLINE_MS] = [Number(process.env.MESHDX_SEEDS ?? 60), 3, 3000];

test("an Envoy that rejects its routes is never healthy, whatever befalls its admin port and its server", async () => {
  const { adminAddress, server, serve, url } = await startServedEdge();
  await serve({ rds: SPOILED.rds() });
  const seeds = Array.from({ length: RUNS }, (_, seed) => seed).values();
  const dealt = new Set<string>();
  async function work() {
    for (const seed of seeds) {
      const ports = [Number(adminAddress.split(":")[1]), server.port];
      const [admin, xds] = await Promise.all(ports.map((port) => startFaultyRelay(port, seed, DEADLINE_MS)));
      const command = [["diagnose", url], ["diagnose", url], ["diagnose", url], ["xds", "status"], ["gate"]][seed % 5];
      const peers = ["--admin", admin.address, ...(command[0] === "xds" ? [] : ["--xds", xds.address])];
      const args = [join(ROOT, "bin/meshdx.js"), ...command, ...peers, "--timeout", `${DEADLINE_MS}ms`];
      const result = await run(process.execPath, args, DEADLINE_MS + HUNG_AFTER_MS);
      for (const relay of [admin, xds]) relay.close();
      const faults = [...admin.dealt, ...xds.dealt];
      expectSurvived(result, [`seed ${seed}`, ...faults]);
      expect(result.exitCode, result.stderr).not.toBe(2);
      for (const fault of faults) dealt.add(fault.split(" ")[0]);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  expect([...dealt].sort()).toEqual(["corrupt", "cut", "delay", "refuse"]);
}, 600_000);
