import { status } from "@grpc/grpc-js";
import { expect, test, vi } from "vitest";
import { start } from "../../support/local-cluster-run.js";
import { answering, startXdsServer } from "../../support/xds-server.js";
import { edsCluster, endpoints, routes, shop } from "../../support/xds-shop.js";

function watching({ address }, ...args) {
  const { child, done } = start(["xds", "get", "--xds", address, "--node-id", "edge", "--watch", ...args]);
  let printed = "";
  child.stdout.on("data", (chunk) => (printed += chunk));
  const sees = (text) => vi.waitFor(() => expect(printed).toContain(text), { timeout: 60_000, interval: 10 });
  return { sees, done, stop: () => child.kill("SIGINT") && done };
}

const eventsIn = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const clusters = () => shop().slice(0, 2);

test("a route that comes before its cluster, or outlasts it, is pointed out with how long", async () => {
  const server = await startXdsServer(answering([...shop(), endpoints("db", 1)]));
  const watch = watching(server, "-o", "json");
  await watch.sees('"name":"shop"');
  const [stream] = server.streams;
  stream.push("rds", [routes("web", "api", "db")], "2");
  await watch.sees('"event":"finding"');
  stream.push("cds", [...clusters(), edsCluster("db")], "2");
  await watch.sees('"event":"cleared"');
  stream.push("cds", clusters(), "3");
  stream.push("rds", [routes("web", "api")], "3");
  await watch.sees("route-left");
  const outcome = await watch.stop();
  const order = eventsIn(outcome).filter(({ event }) => event.startsWith("cluster-"));
  expect(order).toMatchObject([
    { event: "cluster-lacking", cluster: "db", referrer: { type: "rds", name: "shop" }, cause: "early-route" },
    { event: "cluster-restored", cluster: "db", by: "cluster-came" },
    { event: "cluster-lacking", cause: "early-removal" },
    { event: "cluster-restored", by: "route-left" },
  ]);
  expect(Math.abs(order[1].lackedMs - (Date.parse(order[1].time) - Date.parse(order[0].time)))).toBeLessThan(
    order[1].lackedMs / 2,
  );
  expect(eventsIn(outcome).at(-1)).toMatchObject({ event: "summary", verdict: "healthy" });
  expect(outcome.exitCode).toBe(0);
});

test("pushes in a safe order raise nothing, and a shuffled one is no change", async () => {
  const server = await startXdsServer(answering([...shop(), endpoints("db", 1)]));
  const watch = watching(server);
  await watch.sees("+ route table shop");
  const [stream] = server.streams;
  stream.push("cds", [...clusters(), edsCluster("db")], "2");
  await watch.sees("+ endpoint set db");
  stream.push("rds", [routes("web", "api", "db")], "2");
  stream.push("eds", [endpoints("web", 9002, 9001)], "3");
  stream.push("cds", [edsCluster("web", { connect_timeout: "2s" }), clusters()[1], edsCluster("db")], "4");
  await watch.sees("version 4");
  const { stdout, exitCode } = await watch.stop();
  expect(stdout).toMatch(/EDS {2}version 3 {2}1 resource, \d+ B, no change\n/);
  expect(stdout).toMatch(/CDS {2}version 4 {2}3 resources, \d+ B\n +~ cluster web\n +\+ connect_timeout: "2s"\n/);
  expect(stdout).not.toContain("push order");
  expect(exitCode).toBe(0);
});

test("a watch that ends without its server is unknown", async () => {
  const server = await startXdsServer(answering(shop()));
  const watch = watching(server, "cds", "-o", "json");
  await watch.sees('"event":"push"');
  server.stop();
  await watch.sees("cannot connect");
  const outcome = await watch.stop();
  expect(eventsIn(outcome).at(-1).unknowns).toMatchObject([{ what: "xds connection" }]);
  expect(outcome.exitCode).toBe(3);
});

test("a refusal ends the watch by itself", async () => {
  const server = await startXdsServer(answering(shop()));
  const watch = watching(server, "cds");
  await watch.sees("+ cluster web");
  server.streams[0].fail(status.PERMISSION_DENIED, "no longer");
  expect(await watch.done).toMatchObject({
    exitCode: 3,
    stdout: expect.stringContaining("PermissionDenied: no longer"),
  });
});
