import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { TYPES, typeUrl } from "../../peers/support/resources.js";
import { anyField, field, wireOf } from "../../support/envoy-registry.js";
import { expectFailure, reportOf, run, scratchFile, scratchFolder } from "../../support/local-cluster-run.js";
import { answering, startXdsServer } from "../../support/xds-server.js";
import { edited, edsCluster, endpoints, idOf, PLANTED, routes, shop } from "../../support/xds-shop.js";

const get = ({ address }, ...args) =>
  run(["xds", "get", "--xds", address, "--node-id", "edge", "--timeout", "1m", ...args]);
const serving = (resources) => startXdsServer(answering(resources));
const blamed = (outcome) =>
  reportOf(outcome).findings.map(({ axis, culprit }) => `${axis} ${culprit.kind} ${culprit.name}`);

test("the tree leads from the listener to endpoints and secrets", async () => {
  const split = routes("web");
  const clusters = [
    { name: "web", weight: 3 },
    { name: "api", weight: 1 },
  ];
  split.virtual_hosts[0].routes.push(
    {
      match: { path: "/old", headers: [{ name: "x-a", string_match: { exact: "b" } }] },
      direct_response: { status: 410 },
    },
    { match: { prefix: "/" }, route: { weighted_clusters: { clusters } } },
  );
  const { stdout, exitCode } = await get(await serving(edited(shop(), split)), "--secrets");
  expect(stdout.split("\n\n")[1].split("\n")).toEqual([
    "listener edge  127.0.0.1:8080",
    "├─ route table shop",
    "│  └─ host all  *",
    "│     ├─ route /web*",
    "│     │  └─ cluster web  EDS",
    "│     │     ├─ 127.0.0.1:9001  HEALTHY, weight 1, north/a",
    "│     │     └─ 127.0.0.1:9002  HEALTHY, weight 1, north/a",
    "│     ├─ route /old, x-a=b  answers 410",
    "│     └─ route /*",
    "│        ├─ 75% cluster web  as above",
    "│        └─ 25% cluster api  EDS",
    "│           ├─ 127.0.0.1:9003  HEALTHY, weight 1, north/a",
    "│           └─ secret client",
    "└─ filter config cors  Cors",
  ]);
  expect(exitCode).toBe(0);
});

test("a table tells an empty resource from one that never came", async () => {
  const server = await serving(edited(shop(), edsCluster("idle"), endpoints("idle"), "eds api"));
  const { stdout, exitCode } = await get(server, "endpoints", "--timeout", "10s");
  expect(stdout.split("\n\n")[1].split("\n")).toEqual([
    "CLUSTER  ENDPOINT        HEALTH   WEIGHT  PRIORITY  LOCALITY  LOCALITY WEIGHT",
    "idle     (empty)",
    "web      127.0.0.1:9001  HEALTHY  1       0         north/a   -",
    "web      127.0.0.1:9002  HEALTHY  1       0         north/a   -",
    "api      (never came)",
  ]);
  expect(exitCode).toBe(1);
});

test("JSON, YAML and a recording hold the same resources and no secret, and lint reads them back", async () => {
  const server = await serving(shop());
  const file = join(scratchFolder(), "get.json");
  const more = ["--secrets", "--token-file", scratchFile("token", PLANTED), "--node-metadata", `PASS=${PLANTED}`];
  const [json, yaml] = await Promise.all([
    get(server, ...more, "-o", "json", "--save", file),
    get(server, ...more, "-o", "yaml"),
  ]);
  const { resources } = reportOf(json);
  expect(resources.map(idOf).sort()).toEqual(shop().map(idOf).sort());
  expect(load(yaml.stdout).resources).toEqual(resources);
  const [replayed, linted] = await Promise.all([
    run(["replay", file, "-o", "json"]),
    run(["xds", "lint", scratchFile("got.yaml", yaml.stdout)]),
  ]);
  expect(reportOf(replayed)).toEqual({ ...reportOf(json), source: expect.objectContaining({ type: "recording" }) });
  expect(linted, linted.stdout + linted.stderr).toMatchObject({ exitCode: 0 });
  const recording = readFileSync(file, "utf8");
  const blobs = Object.values(JSON.parse(recording).blobs).map((blob) => gunzipSync(Buffer.from(blob, "base64")));
  expect([json.stdout, json.stderr, yaml.stdout, recording, ...blobs].join()).not.toContain(PLANTED);
  expect(server.streams[0].call.metadata.get("authorization")).toEqual([`Bearer ${PLANTED}`]);
});

test("what Envoy would reject is a finding, and is still ACKed", async () => {
  const server = await serving([...shop(), edsCluster("web")]);
  const outcome = await get(server, "-o", "json");
  expect(blamed(outcome)).toEqual(["nack Cluster web"]);
  expect(outcome.exitCode).toBe(1);
  expect(JSON.stringify(server.requests)).not.toContain("error_detail");
});

test("a route to a cluster that is not served is a finding", async () => {
  const outcome = await get(await serving(edited(shop(), routes("web", "nowhere"))), "-o", "json");
  expect(blamed(outcome)).toEqual(["behavior RouteConfiguration shop"]);
  expect(outcome.exitCode).toBe(1);
});

test("an unknown Any is shown by its type and size, and control characters stay text", async () => {
  const cluster = Buffer.concat([
    wireOf("envoy.config.cluster.v3.Cluster", {
      name: "a\x1b[2J",
      type: "ORIGINAL_DST",
      lb_policy: "CLUSTER_PROVIDED",
    }),
    field(40, field(1, "acme"), anyField(2, typeUrl("acme.Filter"), PLANTED)),
  ]);
  const server = await startXdsServer(({ type, response_nonce }, { call, bytesOf }) => {
    if (!response_nonce)
      call.write(Buffer.concat([bytesOf(type, {}), type === "cds" ? anyField(2, TYPES.cds, cluster) : Buffer.of()]));
  });
  const { stdout, exitCode } = await get(server);
  expect(stdout).toContain("cluster a\\u001b[2J  ORIGINAL_DST\n└─ unknown type acme.Filter  20 B\n");
  expect(exitCode).toBe(0);
});

test("partial responses are merged, and a wrapper is opened", async () => {
  const answer = answering(shop());
  const server = await startXdsServer((request, stream) => {
    if (request.type !== "eds") answer(request, stream);
    else if (!request.response_nonce) {
      const wrapper = {
        "@type": typeUrl("envoy.service.discovery.v3.Resource"),
        name: "api",
        resource: endpoints("api", 1),
        ttl: "60s",
      };
      stream.push("eds", [endpoints("web", 2), endpoints("unasked", 3)]);
      setTimeout(() => stream.push("eds", [wrapper], "2"), 50);
    }
  });
  expect(reportOf(await get(server, "eds", "-o", "json"))).toMatchObject({
    resources: [endpoints("api", 1), endpoints("web", 2)],
    versions: { eds: "2" },
    missing: [],
  });
});

test("a Delta server's word that a name does not exist ends the wait", async () => {
  const server = await startXdsServer(({ resource_names_subscribe: names }, stream) => {
    if (names) stream.send("rds", { removed_resources: ["a"], removed_resource_names: [{ name: "b" }] });
  });
  const outcome = await get(server, "rds", "a", "b", "--protocol", "delta", "--timeout", "1h", "-o", "json");
  expect(reportOf(outcome).missing.map(({ name, how }) => `${name} ${how}`)).toEqual(["a absent", "b absent"]);
  expect(outcome.exitCode).toBe(1);
});

test("the empty endpoint set that istiod makes up for any name counts as missing", async () => {
  const server = await serving([edsCluster("web"), edsCluster("api"), endpoints("web", 1), endpoints("typo")]);
  const id = "sidecar~10.42.0.7~web-0.shop~shop.svc.cluster.local";
  const outcome = await get(server, "eds", "web", "typo", "--node-id", id, "-o", "json");
  expect(reportOf(outcome)).toMatchObject({
    resources: [endpoints("web", 1)],
    missing: [{ name: "typo", how: "made-up" }],
  });
  expect(blamed(outcome)).toEqual(["behavior ClusterLoadAssignment typo"]);
  expect(outcome.stderr).toMatch(/^note: asking as sidecar~192\.0\.2\.1~web-0\.shop\S+ with a dummy IP/);
});

test("a bootstrap's node loses what would harm istiod, and its static resources are followed", async () => {
  const server = await serving(shop());
  const { "@type": _, ...web } = edsCluster("web");
  const bootstrap = {
    node: {
      id: "router~fd00::7~gw.shop~shop.svc.cluster.local",
      cluster: "gw",
      metadata: { WORKLOAD_ENTRY: "vm", INSTANCE_IPS: "fd00::7" },
    },
    dynamic_resources: {
      ads_config: {
        api_type: "GRPC",
        grpc_services: [{ google_grpc: { target_uri: server.address, stat_prefix: "cp" } }],
      },
    },
    static_resources: { clusters: [web] },
  };
  const outcome = await run([
    "xds",
    "get",
    "-o",
    "json",
    "--bootstrap",
    scratchFile("envoy.json", JSON.stringify(bootstrap)),
  ]);
  expect(reportOf(outcome).resources).toEqual([endpoints("web", 9001, 9002)]);
  expect(server.requests[0].node).toMatchObject({ id: "router~2001:db8::1~gw.shop~shop.svc.cluster.local" });
  expect(server.requests[0].node.metadata).toEqual({ INSTANCE_IPS: "2001:db8::1" });
  expect(outcome.stderr.match(/^note: /gm)).toHaveLength(3);
});

const DIRECT = ["--xds", "127.0.0.1:1", "--node-id", "edge"];
const SOCKET_BOOTSTRAP = `
node: { id: edge }
dynamic_resources: { ads_config: { grpc_services: [{ envoy_grpc: { cluster_name: agent } }] } }
static_resources:
  clusters:
    - { name: agent, load_assignment: { endpoints: [{ lb_endpoints: [{ endpoint: { address: { pipe: { path: ./XDS } } } }] }] } }
`;

test.each([
  [[], /No xDS server is named/, /--xds HOST:PORT/],
  [["--xds", "127.0.0.1:1"], /No node is named/, /--node-id/],
  [["clustres", ...DIRECT], /"clustres" is not a type/, /closest name is clusters/],
  [
    [...DIRECT, "--node-metadata", "AUTO_REGISTER_GROUP=vms"],
    /never sends the metadata AUTO_REGISTER_GROUP/,
    /Leave it out/,
  ],
  [
    [...DIRECT, "--node-metadata", '{"workload_entry": "vm"}'],
    /never sends the metadata workload_entry/,
    /Leave it out/,
  ],
  [[...DIRECT, "--node-metadata", "{a: 1}"], /is not JSON/, /KEY=TEXT/],
  [[...DIRECT, "--cert", "client.pem"], /--cert and --key go together/, /Pass both/],
  [[...DIRECT, "--as-proxy", "deploy/web"], /--xds does not go with --as-proxy/, /Leave one/],
  [[...DIRECT, "--duration", "1s"], /--duration is for --watch/, /Add it/],
])("bad usage: %j", async (args, cause, nextStep) => {
  expectFailure(await run(["xds", "get", ...args]), 2, cause, nextStep);
});

test.each([
  ["--bootstrap", SOCKET_BOOTSTRAP, /at a Unix socket, which meshdx never dials/, /--as-proxy/],
  ["--bootstrap", "node:\n  id: edge\n cluster: a\n", /file:3: not valid YAML/, /indentation/],
  ["--bootstrap", "node:\n  cluster: a\n  id: [7]\n", /file:3: node.id needs a string/, /xds lint/],
  ["--ca", "LS0tLS1CRUdJTg==", /holds no usable root certificate/, /base64 -d/],
  ["--token-file", "Bearer abc", /other than one token/, /without the word Bearer/],
])("a bad file for %s: %#", async (flag, content, cause, nextStep) => {
  const args = [flag, scratchFile("file", content), ...(flag === "--bootstrap" ? [] : DIRECT)];
  expectFailure(await run(["xds", "get", ...args]), 2, cause, nextStep);
});
