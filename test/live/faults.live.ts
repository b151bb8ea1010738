import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectSurvived, HUNG_AFTER_MS, startFaultyRelay } from "../support/faulty-relay.js";
import { kubeconfigText } from "../support/local-cluster.js";
import { meshdx } from "./diagnoses.js";
import { connect, type Mesh } from "./lab.js";
import { run } from "./run.js";
import { networking, openShop, type Shop, sendTo } from "./shop.js";

const [RUNS, DEADLINE_MS] = [Number(process.env.MESHDX_SEEDS ?? 150), 6000];

/** On Istio only the proxies and istiod show it, so nothing is gained from the objects. */
const BROKEN = {
  linkerd: sendTo("linkerd", "web-v3"),
  istio: networking(
    "EnvoyFilter",
    "tweak",
    "configPatches: [{applyTo: LISTENER, match: {context: SIDECAR_INBOUND}, patch: {operation: MERGE, value: {listener_filters: [{name: envoy.filters.listener.proxy_protocol}]}}}]",
  ),
};

describe.each<Mesh>(["linkerd", "istio"])("%s, broken, behind a faulty relay", (mesh) => {
  let [shop, file, port]: [Shop?, string?, number?] = [];
  const tally = {};
  beforeAll(async () => {
    shop = await openShop(mesh, "faults");
    file = shop.file("broken.yaml", BROKEN[mesh]);
    await shop.kubectl("apply", "-f", file);
    expect((await shop.judge(["gate", "-f", file])).exitCode).toBe(1);
    // It ends TLS, under which a corrupted answer would only be a cut one.
    const env = { ...shop.env, KUBECONFIG: (await connect(mesh)).operator };
    const proxy = spawn("kubectl", ["proxy", "--port=0"], { env, stdio: ["ignore", "pipe", "ignore"] });
    port = Number(/:(\d+)/.exec(String(await once(proxy.stdout, "data")))[1]);
    return () => proxy.kill();
  }, 300_000);
  afterAll(() => {
    console.log(mesh, tally);
    return shop.close();
  }, 300_000);

  test.concurrent.each(Array.from({ length: RUNS }, (_, seed) => seed))("seed %d", async (seed) => {
    const relay = await startFaultyRelay(port, seed, DEADLINE_MS);
    const kubeconfig = join(shop.folder, `kubeconfig-${seed}`);
    writeFileSync(kubeconfig, kubeconfigText({ server: `http://${relay.address}` }));
    const diagnose = ["diagnose", "http://web/", "--from", "deploy/client"];
    const command = [diagnose, diagnose, diagnose, ["check"], ["gate", "-f", file]][seed % 5];
    const args = [meshdx, ...command, "-n", shop.ns, "--timeout", `${DEADLINE_MS}ms`];
    const result = await run(process.execPath, args, DEADLINE_MS + HUNG_AFTER_MS, { KUBECONFIG: kubeconfig });
    relay.close();
    for (const key of [`exit ${result.exitCode}`, ...relay.dealt.map((fault) => fault.split(" ")[0])])
      tally[key] = (tally[key] ?? 0) + 1;
    tally["runs with a fault"] = (tally["runs with a fault"] ?? 0) + Number(relay.dealt.length > 0);
    tally["slowest ms"] = Math.max(tally["slowest ms"] ?? 0, result.elapsedMs);
    expectSurvived(result, relay.dealt);
  });
});
