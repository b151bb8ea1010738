import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { edited, edsCluster, endpoints, idOf, PRIVATE_KEY, routes, shop } from "../support/xds-shop.js";
import { createCa } from "./support/certificates.js";
import { scratchFolder } from "./support/child.js";
import { meshdx, startMeshdx } from "./support/meshdx.js";
import { ADS, loopback, typeUrl } from "./support/resources.js";
import { startSnapshotServer } from "./support/server.js";

// `xds get` against go-control-plane's snapshot cache.

const VARIANTS = {
  "SotW ADS": [],
  "Delta ADS": ["--protocol", "delta"],
  "SotW per type": ["--per-type"],
  "Delta per type": ["--protocol", "delta", "--per-type"],
  REST: ["--protocol", "rest"],
};

const ca = createCa();
const folder = scratchFolder();
afterAll(() => {
  ca.remove();
  folder.remove();
});

function saved(name, text) {
  writeFileSync(join(folder.path, name), text);
  return join(folder.path, name);
}

async function serve(resources, options = {}, version = "1") {
  const server = await startSnapshotServer(options);
  onTestFinished(server.stop);
  await server.setSnapshot("edge", version, resources);
  return server;
}

const byId = (resources) => Object.fromEntries(resources.map((resource) => [idOf(resource), resource]));
const redacted = (resources) =>
  JSON.parse(JSON.stringify(resources).replace(JSON.stringify(PRIVATE_KEY), '"[redacted]"'));

describe.each(Object.entries(VARIANTS))("over %s", (variant, flags) => {
  const argsFor = (server, more) => [
    ...["xds", "get", "--node-id", "edge", "-o", "json", ...flags, ...more],
    ...["--xds", variant === "REST" ? server.restAddress : server.address],
  ];

  async function get(server, ...more) {
    const { stdout, stderr, exitCode } = await meshdx(...argsFor(server, ["--timeout", "20s", ...more]));
    expect(stdout, stderr).not.toBe("");
    return { ...JSON.parse(stdout), exitCode, stdout, stderr };
  }

  function watch(server, ...more) {
    const child = startMeshdx(...argsFor(server, ["--watch", ...more]));
    onTestFinished(() => void child.stop());
    const events = () =>
      child
        .stdout()
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));
    const changes = () => events().flatMap(({ changes = [] }) => changes);
    const lines = () => changes().map(({ change, type, name }) => `${change} ${type} ${name}`);
    const sees = (...wanted) => child.until(wanted.join(), () => wanted.every((line) => lines().includes(line)));
    return { ...child, events, changes, lines, sees };
  }

  test("gets the snapshot, over mTLS with a token, and never rejects", async () => {
    const tls = ca.issue({ dns: ["cp.example"] });
    const server = await serve(shop(), { tls, clientCa: ca.cert, token: "t0ken", ads: variant.endsWith("ADS") });
    const client = ca.issue({ uris: ["spiffe://test/edge"] });
    const trust = ["--ca", ca.certFile, "--server-name", "cp.example", "--token-file", saved("token", "t0ken\n")];
    const got = await get(server, "--secrets", ...trust, "--cert", client.certFile, "--key", client.keyFile);
    expect(byId(got.resources)).toEqual(byId(redacted(shop())));
    expect(got).toMatchObject({ exitCode: 0, missing: [], findings: [] });
    expect((await server.requests()).filter(({ request }) => request.error_detail)).toEqual([]);

    const anonymous = await get(server, ...trust);
    expect(anonymous.exitCode).toBe(3);
    expect(anonymous.stderr).toContain("requires a client certificate");
  });

  test("asks for secrets only when told to", async () => {
    const server = await serve(shop());
    const got = await get(server);
    expect(byId(got.resources)).toEqual(byId(edited(shop(), "sds client")));
    expect(got).toMatchObject({ exitCode: 0, missing: [] });
    expect(JSON.stringify(await server.requests())).not.toContain("v3.Secret");
  });

  test("gets one resource of several, and tells a missing one from an empty one", async () => {
    const server = await serve(edited(shop(), endpoints("api")), { ads: true });
    expect((await get(server, "eds", "web")).resources).toEqual([endpoints("web", 9001, 9002)]);
    const got = await get(server, "eds", "api", "nowhere", "--timeout", "8s");
    expect(got.resources).toEqual([endpoints("api")]);
    expect(got.missing).toMatchObject([{ type: "eds", name: "nowhere" }]);
    expect(got.findings).toContainEqual(expect.objectContaining({ rule: "envoy/resource-not-served" }));
    expect(got.exitCode).toBe(1);
  });

  test("follows updates, removals and a restart of the server", async () => {
    const first = await serve(shop(), { ads: variant.endsWith("ADS") });
    const watching = watch(first);
    const loaded = edited(shop(), "sds client").map((each) => `added ${idOf(each)}`);
    await watching.sees(...loaded);

    const grown = edited(shop(), endpoints("web", 9002, 9004, 9001), edsCluster("db"), endpoints("db", 9005));
    await first.setSnapshot("edge", "2", grown);
    await watching.sees("changed eds web", "added cds db", "added eds db");
    expect(watching.changes().find(({ change }) => change === "changed").fields).toEqual([
      {
        field: 'endpoints["north/a"].lb_endpoints["127.0.0.1:9004"]',
        after: { endpoint: { address: loopback(9004) }, health_status: "HEALTHY" },
      },
    ]);

    const shrunk = edited(grown, "cds db", "eds db");
    await first.setSnapshot("edge", "3", shrunk);
    await watching.sees("removed cds db", "removed eds db");

    await first.stop();
    await watching.until("it lost the server", () => watching.events().some(({ event }) => event === "lost"));
    const { port, restPort } = first;
    const last = edited(shrunk, routes("web"), "cds api", "eds api", "sds client");
    const second = await serve(last, { port, restPort, ads: variant.endsWith("ADS") }, "4");
    await watching.sees("changed rds shop", "removed cds api", "removed eds api");

    expect(await watching.stop("SIGINT")).toBe(0);
    expect(watching.lines().slice(loaded.length).sort()).toEqual([
      ...["added cds db", "added eds db", "changed eds web", "changed rds shop"],
      ...["removed cds api", "removed cds db", "removed eds api", "removed eds db"],
    ]);
    if (variant !== "REST") {
      const resumed = (await second.requests()).find(({ request }) => request.type_url.endsWith(".Cluster")).request;
      if (variant.startsWith("SotW")) expect(resumed.version_info).toBe("3");
      else expect(Object.keys(resumed.initial_resource_versions).sort()).toEqual(["api", "web"]);
    }
    expect(byId((await get(second)).resources)).toEqual(byId(last));
  });
});

test("a wrapped resource lives while heartbeats come, and expires without them", async () => {
  const added = async (heartbeatMs, ttl) => {
    const server = await serve([], { heartbeatMs });
    await server.setSnapshot("edge", "2", [edsCluster("web"), edsCluster("api")], { web: ttl });
    const args = ["cds", "--xds", server.address, "--node-id", "edge", "-o", "json", "--watch", "--duration", "3s"];
    const events = (await meshdx("xds", "get", ...args)).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    return events
      .flatMap(({ event, changes = [] }) => changes.map(({ change, name }) => `${event} ${change} ${name}`))
      .sort();
  };
  const [renewed, expired] = await Promise.all([added(100, 1500), added(undefined, 500)]);
  expect(renewed).toEqual(["push added api", "push added web"]);
  expect(expired).toEqual(["expired removed web", "push added api", "push added web"]);
});

test("a bootstrap gives the server, the node, TLS and the protocol", async () => {
  const server = await serve(shop(), { tls: ca.issue({ uris: ["spiffe://test/cp"] }), clientCa: ca.cert });
  const client = ca.issue({});
  const bootstrapFor = (san) => ({
    node: { id: "edge", cluster: "shop", metadata: { team: { size: 3, tags: ["a", true, null] } } },
    dynamic_resources: {
      ads_config: { api_type: "DELTA_GRPC", grpc_services: [{ envoy_grpc: { cluster_name: "cp" } }] },
      cds_config: ADS,
      lds_config: ADS,
    },
    static_resources: {
      clusters: [
        {
          name: "cp",
          http2_protocol_options: {},
          load_assignment: {
            cluster_name: "cp",
            endpoints: [{ lb_endpoints: [{ endpoint: { address: loopback(server.port) } }] }],
          },
          transport_socket: {
            name: "tls",
            typed_config: {
              "@type": typeUrl("envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext"),
              common_tls_context: {
                tls_certificates: [
                  { certificate_chain: { filename: client.certFile }, private_key: { inline_string: client.key } },
                ],
                validation_context: {
                  trusted_ca: { filename: ca.certFile },
                  match_typed_subject_alt_names: [{ san_type: "URI", matcher: { exact: san } }],
                },
              },
            },
          },
        },
      ],
    },
  });
  const get = (san) =>
    meshdx("xds", "get", "-o", "json", "--bootstrap", saved("envoy.json", JSON.stringify(bootstrapFor(san))));
  const { stdout, exitCode } = await get("spiffe://test/cp");
  expect(byId(JSON.parse(stdout).resources)).toEqual(byId(edited(shop(), "sds client")));
  expect(exitCode).toBe(0);
  expect((await server.requests())[0]).toMatchObject({ protocol: "delta", request: { node: bootstrapFor("").node } });
  expect((await get("spiffe://test/other")).stderr).toContain(
    "has a certificate for another name: URI:spiffe://test/cp",
  );
});

test("a node that the server does not know gets a message that says so", async () => {
  const server = await serve(shop());
  const { exitCode, stderr } = await meshdx(
    "xds",
    "get",
    "--xds",
    server.address,
    "--node-id",
    "egde",
    "--timeout",
    "5s",
  );
  expect(stderr).toMatch(/sent nothing in .*\n.*node that it does not know/);
  expect(exitCode).toBe(3);
});
