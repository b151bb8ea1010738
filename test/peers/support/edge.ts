import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { onTestFinished } from "vitest";
import { adsBootstrap, NODE_ID, startEnvoy, startScriptedEnvoy } from "./envoy.js";
import { ADS, httpListener, loadAssignment, TYPES } from "./resources.js";
import { startSnapshotServer } from "./server.js";

// One listener, route table, cluster and backend, for the tests of whole commands. All of it stops with the test.

export async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return server.address().port;
}

export async function closedPort() {
  const server = createTcpServer();
  const port = await listening(server);
  server.close();
  return port;
}

/** Answers /status/N with N. */
export const startBackend = () =>
  listening(
    createServer((request, response) =>
      response.writeHead(Number(/\/status\/(\d+)/.exec(request.url)?.[1] ?? 200)).end(),
    ),
  );

export const edsCluster = (name, more = {}) => ({
  "@type": TYPES.cds,
  name,
  type: "EDS",
  eds_cluster_config: { eds_config: ADS },
  ...more,
});
export const endpointsAt = (name, port) => ({ "@type": TYPES.eds, ...loadAssignment(name, port) });
export const toCluster = (prefix, cluster, more = {}) => ({ match: { prefix }, route: { cluster, ...more } });
export const routeTable = (routes, domains = ["*"]) => ({
  "@type": TYPES.rds,
  name: "routes",
  virtual_hosts: [{ name: "shop", domains, routes }],
});

async function goodConfig() {
  return {
    cds: [edsCluster("web")],
    eds: [endpointsAt("web", await startBackend())],
    lds: [httpListener("edge", "routes", await closedPort())],
    rds: [routeTable([toCluster("/", "web")])],
  };
}

/** For each type, a good config's resources with one fault that Envoy rejects. */
export const SPOILED = {
  lds: ([listener]) => [{ ...listener, filter_chains: [...listener.filter_chains, ...listener.filter_chains] }],
  rds: () => [routeTable([toCluster("/", "web")], ["shop.test", "SHOP.test"])],
  cds: ([cluster]) => [{ ...cluster, connect_timeout: "0s" }],
  eds: () => [endpointsAt("web", 70_000)],
};

/** Its server sends each push once, as istiod does. */
export async function startScriptedEdge() {
  const [envoy, good] = await Promise.all([startScriptedEnvoy(), goodConfig()]);
  onTestFinished(() => envoy.stop());
  await Promise.all([envoy.push("cds", good.cds), envoy.push("eds", good.eds)]);
  await envoy.push("lds", good.lds);
  await envoy.push("rds", good.rds);
  await envoy.settled();
  return { ...envoy, good, url: `http://127.0.0.1:${await envoy.listenerPort("edge")}` };
}

/** Its server is go-control-plane's, which sends a rejected version again and again. */
export async function startServedEdge(changes = (_good) => ({})) {
  const [server, good] = await Promise.all([startSnapshotServer(), goodConfig()]);
  onTestFinished(() => server.stop());
  let version = 0;
  const serve = (changed) =>
    server.setSnapshot(NODE_ID, `v${++version}`, Object.values({ ...good, ...changed }).flat());
  await serve(changes(good));
  const envoy = await startEnvoy(adsBootstrap(server.port), ["--component-log-level", "config:off,upstream:off"]);
  onTestFinished(() => envoy.stop());
  await envoy.settled();
  return { ...envoy, server, serve, good, url: `http://127.0.0.1:${await envoy.listenerPort("edge")}` };
}
