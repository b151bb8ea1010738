import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { createSecureContext } from "node:tls";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { ENDINGS, judge, tally } from "../support/envoy-agreement.js";
import { createCa } from "./support/certificates.js";
import { listening } from "./support/edge.js";
import { adsBootstrap, NODE_ID, startEnvoy } from "./support/envoy.js";
import { startSnapshotServer } from "./support/server.js";
import { callTo, send } from "./trace/calls.js";
import { CLIENTS } from "./trace/matchers.js";
import { randomFrom } from "./trace/random.js";
import { worldOf } from "./trace/world.js";

const [FIRST_SEED, LAST_SEED] = (process.env.MESHDX_SEEDS ?? "1-6").split("-").map(Number);
const [LISTENERS, CALLS_EACH] = [16, 25];

/** Says which path and host it was asked for, whatever they hold, and hangs up on anything but HTTP/1. */
const echo = () =>
  createServer((socket) =>
    socket
      .on("error", () => {})
      .once("data", (bytes) => {
        const [, path, host] = /^[A-Z]+ (\S*) HTTP\/1\.1\r\nhost: ([^\r]*)/.exec(bytes.toString("latin1")) ?? [];
        socket.end(
          host === undefined
            ? ""
            : `HTTP/1.1 200 OK\r\nx-path: ${path}\r\nx-host: ${host}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n`,
        );
      }),
  );

function createPki() {
  const ca = createCa();
  onTestFinished(ca.remove);
  const clients = Object.entries(CLIENTS).map(([name, subject]) => [name, createSecureContext(ca.issue(subject))]);
  return {
    ca: ca.cert,
    server: ca.issue({ dns: ["shop.test"] }),
    contexts: { ...Object.fromEntries(clients), none: createSecureContext() },
  };
}

/** Builds one random Envoy, sends it random calls, and notes what the caller, the backend and the access log saw. */
async function observe(seed, server, backends, pki) {
  const r = randomFrom(seed);
  const { sites, resources } = worldOf(r, LISTENERS, backends, pki);
  await server.setSnapshot(NODE_ID, String(seed), resources);
  const envoy = await startEnvoy(adsBootstrap(server.port), ["--component-log-level", "misc:error"]);
  try {
    await envoy.settled();
    expect(envoy.log().match(/.*rejected.*/)?.[0]).toBeUndefined();
    const sent = [];
    for (const site of sites) {
      const calls = r.times(CALLS_EACH, CALLS_EACH, () => callTo(r, site));
      sent.push(...(await Promise.all(calls.map(async (call) => ({ call, ...(await send(call, pki)) })))));
    }
    const logs = () => (envoy.log().match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
    await expect
      .poll(() => logs().filter(({ layer }) => layer === "connection").length, { timeout: 20_000 })
      .toBe(sent.length);
    const logged = logs();
    const cases = sent.flatMap(({ call, from, answer }) => {
      const [[connection, reused], [request]] = ["connection", "request"].map((layer) =>
        logged.filter((line) => line.from === from && line.layer === layer),
      );
      // The log tells calls apart by the caller's port, which the kernel may give out twice.
      return reused ? [] : [{ call, seen: { answer, connection, request } }];
    });
    const dump = JSON.parse(await envoy.admin("/config_dump?include_eds"));
    dump.configs[0] = {};
    return { dump, clusters: await envoy.admin("/clusters?format=json"), cases };
  } finally {
    await envoy.stop();
  }
}

test("real calls through a real Envoy end where the trace says", {
  timeout: 60_000 * (LAST_SEED - FIRST_SEED + 1),
}, async () => {
  const server = await startSnapshotServer();
  onTestFinished(() => server.stop());
  const backends = await Promise.all(Array.from({ length: 8 }, () => listening(echo())));
  const pki = createPki();
  const results = [];
  for (let seed = FIRST_SEED; seed <= LAST_SEED; seed++) {
    const world = await observe(seed, server, backends, pki);
    if (process.env.MESHDX_RECORD && seed === FIRST_SEED)
      writeFileSync("test/recordings/envoy/calls.json.gz", gzipSync(JSON.stringify(world)));
    results.push(...world.cases.map((each) => ({ seed, ...judge(each, world) })));
  }
  const { counts, unknown } = tally(results);
  console.log(`${results.length} calls, of which ${unknown} ended unknown`, counts);
  expect(results.filter(({ disagreement }) => disagreement).slice(0, 3)).toEqual([]);
  expect(results.length - unknown).toBeGreaterThanOrEqual(2000);
  expect(unknown / results.length).toBeLessThan(0.05);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(ENDINGS));
});
