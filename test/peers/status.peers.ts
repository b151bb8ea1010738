import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { expect, test } from "vitest";
import { closedPort, edsCluster, listening, SPOILED, startScriptedEdge, startServedEdge } from "./support/edge.js";
import { meshdx } from "./support/meshdx.js";
import { httpListener } from "./support/resources.js";

async function status({ adminAddress }, ...flags) {
  const { stdout, exitCode } = await meshdx(
    "xds",
    "status",
    "--admin",
    adminAddress,
    "--timeout=60s",
    "-ojson",
    ...flags,
  );
  const view = JSON.parse(stdout);
  const states = Object.entries(view.proxies[0]?.types ?? {}).map(([type, { state }]) => [type, state]);
  return { ...view, exitCode, states: Object.fromEntries(states) };
}

const ACCEPTED = { lds: "accepted", rds: "accepted", cds: "accepted", eds: "accepted" };
const stats = (envoy) => expect.poll(() => envoy.admin("/stats?usedonly"), { timeout: 20_000 });

test("an Envoy in step is connected, and then is not once its server stops", async () => {
  const edge = await startServedEdge();
  const view = await status(edge);
  expect(view).toMatchObject({ exitCode: 0, states: ACCEPTED, rejections: [], unknowns: [] });
  expect(view.proxies[0]).toMatchObject({
    node: "peer",
    connected: true,
    types: { rds: { version: "v1", resources: 1 } },
  });
  await edge.server.stop();
  await stats(edge).toContain("connected_state: 0");
  expect(await status(edge)).toMatchObject({ exitCode: 1, proxies: [{ connected: false }] });
});

test.each([
  ["lds", "edge", /same matching rules/],
  ["rds", "routes", /shop\.test/i],
  ["cds", "web", /connect_timeout/],
  ["eds", "web", /port_value/],
])("a rejection of %s is reported with its reason, until it is mended", async (type, name, reason) => {
  const edge = await startServedEdge();
  const xds = ["--xds", edge.server.address];
  await edge.serve({ [type]: SPOILED[type](edge.good[type]) });
  await stats(edge).toMatch(/update_rejected: [1-9]/);
  expect(await status(edge)).toMatchObject({ exitCode: 1, states: { [type]: "rejected" } });
  const { rejections } = await status(edge, ...xds);
  expect(rejections).toMatchObject([{ type, resources: [name] }]);
  expect(rejections[0].text ?? rejections[0].details.join()).toMatch(reason);

  await edge.serve({});
  await stats(edge).not.toMatch(/version_text: "v[12]"/);
  expect(await status(edge, ...xds)).toMatchObject({ exitCode: 0, states: ACCEPTED });
  expect(await status(edge)).toMatchObject({ exitCode: 3, rejections: [], states: { [type]: "unknown" } });
});

test("a rejection that was sent once is present if part of it was applied, and otherwise unknown", async () => {
  const edge = await startScriptedEdge();
  await edge.push("cds", SPOILED.cds(edge.good.cds));
  expect(await status(edge)).toMatchObject({
    exitCode: 3,
    unknowns: [{ what: `rejections cds ${edge.adminAddress}` }],
  });
  const unresolved = {
    name: "bad",
    load_assignment: { ...edge.good.eds[0], "@type": undefined },
    type: "ORIGINAL_DST",
  };
  expect((await edge.push("cds", [...edge.good.cds, { name: "new" }, unresolved])).accepted).toBe(false);
  expect(await status(edge)).toMatchObject({ exitCode: 1, states: { ...ACCEPTED, cds: "rejected" } });
});

test("what warms is named", async () => {
  const edge = await startScriptedEdge();
  await edge.push("lds", [...edge.good.lds, httpListener("late", "absent", await closedPort())]);
  edge.push("cds", [...edge.good.cds, edsCluster("slow")]).catch(() => {});
  await stats(edge).toContain("warming_clusters: 1");
  const { proxies, exitCode } = await status(edge);
  expect(proxies[0].types).toMatchObject({
    lds: { state: "warming", warming: ["late"] },
    rds: { state: "waiting" },
    cds: { state: "warming", warming: ["slow"] },
  });
  expect(exitCode).toBe(0);
});

test.each([
  ["hung", () => listening(createTcpServer((socket) => socket.on("error", () => {}))), /did not answer/],
  ["closed", closedPort, /nothing listens/i],
  ["another program's", () => listening(createServer((_, response) => response.end("<html>"))), /not understood/],
])("an admin port that is %s cannot be told", async (_, start, message) => {
  const admin = ["--admin", `127.0.0.1:${await start()}`, "--timeout", "20s"];
  for (const command of [
    ["xds", "status"],
    ["diagnose", "http://shop.test"],
  ]) {
    const { exitCode, stdout, stderr } = await meshdx(...command, ...admin);
    expect({ exitCode, stdout, stderr }).toEqual({ exitCode: 3, stdout: "", stderr: expect.stringMatching(message) });
  }
});
