import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createCa } from "./support/certificates.js";
import { adsBootstrap, NODE_ID, startEnvoy, startScriptedEnvoy, validateBootstrap } from "./support/envoy.js";
import { meshdx, startMeshdx } from "./support/meshdx.js";
import { ADS, httpListener, loadAssignment, TYPES, typeUrl } from "./support/resources.js";
import { startSnapshotServer } from "./support/server.js";

function stopped(peer) {
  onTestFinished(() => peer.stop());
  return peer;
}

const routesTo = (cluster) => ({
  "@type": TYPES.rds,
  name: "routes",
  virtualHosts: [{ name: "all", domains: ["*"], routes: [{ match: { prefix: "/" }, route: { cluster } }] }],
});

describe("a scripted Envoy", () => {
  let envoy: Awaited<ReturnType<typeof startScriptedEnvoy>>;
  beforeAll(async () => {
    envoy = await startScriptedEnvoy();
    return envoy.stop;
  });
  afterAll(() => expect(envoy.log()).toContain("rejected"));

  test("ACKs a good cluster, and sees its unknown field", async () => {
    expect(await envoy.push("cds", [{ name: "good", future_field: "x" }])).toEqual({ accepted: true, error: "" });
    expect(await envoy.admin("/clusters")).toContain("good::added_via_api::true");
    expect(await envoy.admin("/stats")).toContain("server.dynamic_unknown_fields: 1");
  });

  const unregistered = { name: "acme", typed_config: { "@type": typeUrl("acme.Socket") } };
  test.each([
    ["value must be greater than 0s", [{ name: "a", connect_timeout: "0s" }]],
    ["duplicate cluster a", [{ name: "a" }, { name: "a" }]],
    ["acme.Socket", [{ name: "a", transport_socket: unregistered }]],
    ["Unable to unpack", [{ "@bytes": "/w==" }]],
  ])("NACKs with %s", async (text, clusters) => {
    expect(await envoy.push("cds", clusters)).toEqual({ accepted: false, error: expect.stringContaining(text) });
  });

  test("is sent a route table only once it has asked for it", async () => {
    await expect(envoy.push("rds", [routesTo("good")], 100)).rejects.toThrow("no client asked");
    await envoy.push("lds", [httpListener("in", "routes")]);
    expect((await envoy.push("rds", [routesTo("good")])).accepted).toBe(true);
  });
});

test.each(["GRPC", "DELTA_GRPC"])("Envoy proxies a request with a snapshot that came over %s", async (apiType) => {
  const backend = createServer((_, response) => response.end("hello")).listen(0, "127.0.0.1");
  onTestFinished(() => backend.close());
  await once(backend, "listening");
  const server = stopped(await startSnapshotServer({ ads: true }));
  await server.setSnapshot(NODE_ID, "1", [
    httpListener("in", "routes"),
    routesTo("backend"),
    { "@type": TYPES.cds, name: "backend", type: "EDS", eds_cluster_config: { eds_config: ADS } },
    { "@type": TYPES.eds, ...loadAssignment("backend", backend.address().port) },
  ]);
  const envoy = stopped(await startEnvoy(adsBootstrap(server.port, apiType)));
  await envoy.settled();

  expect(await (await fetch(`http://127.0.0.1:${await envoy.listenerPort("in")}/`)).text()).toBe("hello");
  const [first] = await server.requests();
  expect(first.request).toMatchObject({ type_url: TYPES.cds, node: { id: NODE_ID } });
});

test("the REST gateway serves a generated snapshot, only to the bearer of its token", async () => {
  const server = stopped(await startSnapshotServer({ token: "sesame" }));
  await server.setLargeSnapshot(NODE_ID, "1", { clusters: 3, endpoints: 2 });
  const body = JSON.stringify({ node: { id: NODE_ID } });
  const post = (headers) =>
    fetch(`http://${server.restAddress}/v3/discovery:clusters`, { method: "POST", body, headers });

  expect((await post({})).status).toBe(401);
  expect((await (await post({ authorization: "Bearer sesame" })).json()).resources).toHaveLength(3);
});

test("Envoy reaches a server over mTLS only with a client certificate", async () => {
  const ca = createCa();
  onTestFinished(ca.remove);
  const server = stopped(await startSnapshotServer({ tls: ca.issue({ dns: ["xds.test"] }), clientCa: ca.cert }));
  await server.setSnapshot(NODE_ID, "1", []);
  function connect(tls_certificates) {
    const bootstrap = adsBootstrap(server.port);
    const validation_context = { trusted_ca: { filename: ca.certFile } };
    const common_tls_context = { tls_certificates, validation_context, alpn_protocols: ["h2"] };
    const type = typeUrl("envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext");
    const typed_config = { "@type": type, common_tls_context };
    bootstrap.static_resources.clusters[0].transport_socket = { name: "tls", typed_config };
    return startEnvoy(bootstrap).then(stopped);
  }

  const anonymous = await connect([]);
  await expect.poll(() => anonymous.admin("/stats"), { timeout: 30_000 }).toMatch(/xds.ssl.connection_error: [1-9]/);
  expect(await server.requests()).toEqual([]);
  const { certFile, keyFile } = ca.issue({ uris: ["spiffe://peers.test/client"] });
  await (await connect([{ certificate_chain: { filename: certFile }, private_key: { filename: keyFile } }])).settled();
  expect(await server.requests()).not.toEqual([]);
});

test("Envoy judges a bootstrap", async () => {
  expect(await validateBootstrap("node: { id: a }")).toEqual({ accepted: true, error: "" });
  expect(await validateBootstrap({ nodes: {} })).toEqual({ accepted: false, error: expect.stringContaining("nodes") });
});

test("the built command runs", async () => {
  const started = startMeshdx("--version");
  expect(await started.exited).toBe(0);
  expect(await meshdx("--version")).toMatchObject({ exitCode: 0, stdout: started.stdout() });
});
