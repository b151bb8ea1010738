import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { closedPort, edsCluster, endpointsAt, routeTable, SPOILED, startBackend, toCluster } from "./support/edge.js";
import { adsBootstrap, startEnvoy } from "./support/envoy.js";
import { meshdx } from "./support/meshdx.js";
import { httpListener } from "./support/resources.js";
import { startSnapshotServer } from "./support/server.js";

/** Three Envoys on one go-control-plane server, each with a snapshot of its own. */
async function startFleet() {
  const [server, backend] = await Promise.all([startSnapshotServer(), startBackend()]);
  const folder = mkdtempSync(join(tmpdir(), "meshdx-fleet-"));
  onTestFinished(() => server.stop().then(() => rmSync(folder, { recursive: true })));
  let version = 0;
  const envoys = [];
  for (const id of ["a", "b", "c"]) {
    const port = await closedPort();
    const good = {
      cds: [edsCluster("web")],
      eds: [endpointsAt("web", backend)],
      lds: [httpListener("edge", "routes", port)],
      rds: [routeTable([toCluster("/", "web")])],
    };
    const serve = (changed = {}) =>
      server.setSnapshot(id, `v${++version}`, Object.values({ ...good, ...changed }).flat());
    await serve();
    const envoy = await startEnvoy({ ...adsBootstrap(server.port), node: { id, cluster: "peers" } }, [
      "--component-log-level",
      "config:off,upstream:off",
    ]);
    onTestFinished(() => envoy.stop());
    await envoy.settled();
    envoys.push({ ...envoy, good, serve, port });
  }
  const scope = [
    "--xds",
    server.address,
    ...envoys.flatMap(({ adminAddress }) => ["--admin", adminAddress]),
    "--store",
    join(folder, "history"),
  ];
  async function judge(...args: string[]) {
    const { stdout, stderr, exitCode } = await meshdx(...args, ...scope, "-ojson");
    const report = JSON.parse(stdout || JSON.stringify({ stderr }));
    return { ...report, exitCode, found: report.findings?.map(({ rule }) => rule) };
  }
  function file(name: string, content) {
    writeFileSync(join(folder, name), JSON.stringify(content));
    return join(folder, name);
  }
  return { envoys, server, scope, judge, file };
}

const QUICK = ["--interval", "500ms", "--tolerance", "1s"];

test("a good push to three Envoys passes, and not before the server has it", async () => {
  const { envoys, judge, file } = await startFleet();
  const rds = [routeTable([toCluster("/", "web", { timeout: "2s" })])];
  const change = ["gate", "-f", file("routes.json", rds[0])];
  expect(await judge(...change, "--timeout", "3s")).toMatchObject({
    exitCode: 1,
    found: expect.arrayContaining(["change/not-converged"]),
  });
  await Promise.all(envoys.map(({ serve }) => serve({ rds })));
  const calls = (timeout: string) => [
    "--expect",
    file("calls.json", [{ url: "http://shop.test/", listener: "edge", backend: "web", timeout }]),
  ];
  expect(await judge(...change, ...calls("2s"))).toMatchObject({
    exitCode: 0,
    found: [],
    expectations: [{ status: "met" }],
  });
  expect(await judge(...change, ...calls("5s"))).toMatchObject({ exitCode: 1, found: ["change/expectation-unmet"] });
  expect(await judge("guard", "--for", "2s", ...QUICK)).toMatchObject({ exitCode: 0, found: [] });
});

test.each(["lds", "rds", "cds"])("gate catches a push of %s that one of three Envoys rejects", async (type) => {
  const {
    envoys: [, bad],
    judge,
  } = await startFleet();
  await bad.serve({ [type]: SPOILED[type](bad.good[type]) });
  const { exitCode, findings } = await judge("gate", "--timeout", "60s");
  expect([exitCode, findings]).toMatchObject([
    1,
    [{ rule: "envoy/held-rejected", rejection: { proxies: [bad.adminAddress] } }],
  ]);
});

test("gate catches a push that one Envoy accepts and cannot route by", async () => {
  const {
    envoys: [, bad],
    judge,
  } = await startFleet();
  await bad.serve({ rds: [routeTable([toCluster("/", "wbe")])] });
  expect(await judge("gate", "--timeout", "60s")).toMatchObject({
    exitCode: 1,
    findings: [{ culprit: { name: "routes" } }],
  });
});

test("guard catches a bad push to one of three Envoys, and names the version to go back to", async () => {
  const {
    envoys: [, bad],
    judge,
    scope,
  } = await startFleet();
  const { id } = await judge("history", "record");
  const watching = judge("guard", "--for", "80s", ...QUICK);
  await sleep(2000);
  await bad.serve({ rds: SPOILED.rds() });
  expect(await watching).toMatchObject({
    exitCode: 1,
    findings: [{ rule: "envoy/held-rejected", rejection: { proxies: [bad.adminAddress] } }],
    guard: { rollback: { version: id } },
  });
  expect(await meshdx("history", "rollback", ...scope)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("virtual_hosts"),
  });
});

test("a healthy Envoy's own dump has no finding", async () => {
  const { envoys, file } = await startFleet();
  const dump = await (await fetch(`http://${envoys[0].adminAddress}/config_dump?include_eds`)).json();
  expect(JSON.stringify(dump)).toContain('"load_balancing_weight":0');
  expect(await meshdx("xds", "lint", file("dump.json", dump))).toMatchObject({ exitCode: 0 });
});

test("an Envoy that cannot be read is never a pass", async () => {
  const {
    envoys: [, gone],
    judge,
  } = await startFleet();
  await gone.stop();
  expect(await judge("gate")).toMatchObject({ exitCode: 3 });
  expect(await judge("guard", "--for", "1s", ...QUICK)).toMatchObject({ exitCode: 3 });
});

test("a gate whose last look hangs reports the one before, and says how old that is", async () => {
  const { envoys, server, file } = await startFleet();
  let looks = 0;
  const hanging = createServer(async ({ url }, response) => {
    if (url.startsWith("/config_dump?include_eds")) looks++;
    if (looks < 2) response.end(await envoys[0].admin(url));
    else response.flushHeaders();
  });
  await once(hanging.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => hanging.close().closeAllConnections());
  const peers = ["--xds", server.address, "--admin", `127.0.0.1:${(hanging.address() as AddressInfo).port}`];
  const unserved = file("routes.json", routeTable([toCluster("/", "web", { timeout: "2s" })]));
  expect(await meshdx("gate", "-f", unserved, ...peers, "--timeout", "10s")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("change/not-converged"),
    stderr: expect.stringMatching(/this is the one begun \d+s ago/),
  });
});
