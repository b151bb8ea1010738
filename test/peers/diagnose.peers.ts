import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { createCa } from "./support/certificates.js";
import {
  closedPort,
  edsCluster,
  listening,
  routeTable,
  SPOILED,
  startBackend,
  startScriptedEdge,
  startServedEdge,
  toCluster,
} from "./support/edge.js";
import { adsBootstrap, NODE_ID, startEnvoy } from "./support/envoy.js";
import { meshdx } from "./support/meshdx.js";
import { ADS, httpListener, loadAssignment, loopback } from "./support/resources.js";
import { startSnapshotServer } from "./support/server.js";
import { extension, typed } from "./trace/matchers.js";

const RECORDINGS = "test/recordings/envoy";
const HTTP = "envoy.extensions.filters.http";

/** With MESHDX_RECORD, each diagnosis is saved under its name for `npm test`. */
async function diagnose(name, { adminAddress }, url, ...flags) {
  const save = process.env.MESHDX_RECORD ? ["--save", `${RECORDINGS}/${name}.json`] : [];
  const { stdout, stderr, exitCode } = await meshdx(
    "diagnose",
    url,
    "--admin",
    adminAddress,
    "-o",
    "json",
    "--window",
    "300ms",
    "--timeout",
    "60s",
    ...save,
    ...flags,
  );
  if (stdout === "") throw new Error(stderr);
  const report = JSON.parse(stdout);
  const rules = report.findings.map(({ rule }) => rule.replace("envoy/", ""));
  return {
    ...report,
    exitCode,
    rules,
    unknown: report.unknowns.map(({ what }) => what),
    predicted: report.paths[0]?.predictions[0],
  };
}

const stats = (envoy) => expect.poll(() => envoy.admin("/stats?usedonly"), { timeout: 20_000 });
const statusOf = (url, init = {}) =>
  fetch(url, { redirect: "manual", ...init }).then(
    ({ status }) => status,
    () => undefined,
  );
const ALWAYS = { default_value: { numerator: 100 }, runtime_key: "always" };

async function shopBootstrap() {
  const [port, backend, dead, slow] = [
    await closedPort(),
    await startBackend(),
    await closedPort(),
    await listening(createServer(() => {})),
  ];
  const cluster = (name, at, more = {}) => ({ name, load_assignment: at && loadAssignment(name, at), ...more });
  const using = (name, config, route) => ({ ...route, typed_per_filter_config: { [name]: config } });
  const adminsOnly = {
    permissions: [{ any: true }],
    principals: [{ header: { name: "x-token", string_match: { prefix: "admin-" } } }],
  };
  const office = {
    permissions: [{ any: true }],
    principals: [{ direct_remote_ip: { address_prefix: "10.0.0.0", prefix_len: 8 } }],
  };
  const rbac = (policies) => typed(`${HTTP}.rbac.v3.RBACPerRoute`, { rbac: { rules: { policies } } });
  const limit = {
    stat_prefix: "limit",
    token_bucket: { max_tokens: 1, fill_interval: "600s" },
    filter_enabled: ALWAYS,
    filter_enforced: ALWAYS,
  };
  const enabled = typed("envoy.config.route.v3.FilterConfig", { config: {} });
  const routes = [
    toCluster("/v1/", "web", {
      prefix_rewrite: "/",
      timeout: "2s",
      retry_policy: { retry_on: "connect-failure", num_retries: 2 },
    }),
    ...["web", "webs", "empty", "dead", "shut"].reverse().map((name) => toCluster(`/${name}`, name)),
    toCluster("/slow", "slow", { timeout: "0.05s" }),
    { match: { prefix: "/moved" }, redirect: { path_redirect: "/web" } },
    { match: { prefix: "/ping" }, direct_response: { status: 200 } },
    { match: { prefix: "/closed" }, direct_response: { status: 503 } },
    using("rbac", rbac({ adminsOnly }), toCluster("/admin", "web")),
    using("rbac", rbac({ office }), toCluster("/office", "web")),
    using(
      "fault",
      typed(`${HTTP}.fault.v3.HTTPFault`, { abort: { http_status: 418, percentage: { numerator: 100 } } }),
      toCluster("/fault", "web"),
    ),
    using("limit", typed(`${HTTP}.local_ratelimit.v3.LocalRateLimit`, limit), toCluster("/limited", "web")),
    using("lua", enabled, toCluster("/lua/web", "web")),
    using("lua", enabled, { match: { prefix: "/lua/closed" }, direct_response: { status: 410 } }),
  ];
  const manager = extension("envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager", {
    stat_prefix: "shop",
    path_with_escaped_slashes_action: "REJECT_REQUEST",
    route_config: {
      virtual_hosts: [{ name: "shop", domains: ["127.0.0.1:*", "shop.test"], routes }],
      validate_clusters: false,
    },
    http_filters: [
      { name: "lua", disabled: true, typed_config: typed(`${HTTP}.lua.v3.Lua`) },
      { name: "rbac", typed_config: typed(`${HTTP}.rbac.v3.RBAC`) },
      { name: "fault", typed_config: typed(`${HTTP}.fault.v3.HTTPFault`) },
      { name: "limit", typed_config: typed(`${HTTP}.local_ratelimit.v3.LocalRateLimit`, { stat_prefix: "none" }) },
      extension(`${HTTP}.router.v3.Router`),
    ],
  });
  const ca = createCa();
  onTestFinished(ca.remove);
  const { cert, key } = ca.issue({ dns: ["shop.test"] });
  const common_tls_context = {
    tls_certificates: [{ certificate_chain: { inline_string: cert }, private_key: { inline_string: key } }],
    validation_context: {
      trusted_ca: { inline_string: ca.cert },
      match_typed_subject_alt_names: [{ san_type: "URI", matcher: { exact: "spiffe://shop.test/web" } }],
    },
  };
  const secure = {
    name: "secure",
    address: loopback(await closedPort()),
    listener_filters: [extension("envoy.extensions.filters.listener.tls_inspector.v3.TlsInspector")],
    filter_chains: [
      {
        filter_chain_match: { server_names: ["shop.test"] },
        filters: [manager],
        transport_socket: extension("envoy.extensions.transport_sockets.tls.v3.DownstreamTlsContext", {
          common_tls_context,
        }),
      },
    ],
  };
  const clusters = [
    cluster("web", backend),
    cluster("empty"),
    cluster("dead", dead),
    cluster("slow", slow),
    cluster("shut", backend, { circuit_breakers: { thresholds: [{ max_requests: 0 }] } }),
  ];
  return {
    url: `http://127.0.0.1:${port}`,
    bootstrap: {
      static_resources: {
        listeners: [{ name: "plain", address: loopback(port), filter_chains: [{ filters: [manager] }] }, secure],
        clusters,
      },
    },
  };
}

async function startShop() {
  const { url, bootstrap } = await shopBootstrap();
  const envoy = await startEnvoy(bootstrap);
  onTestFinished(() => envoy.stop());
  await envoy.settled();
  return { ...envoy, url };
}

if (process.env.MESHDX_RECORD) mkdirSync(RECORDINGS, { recursive: true });

describe("with static config", () => {
  test("the predicted status is the one that a real call gets", async () => {
    const shop = await startShop();
    const cases = [
      ["healthy", "/v1/books", []],
      ["redirect", "/moved", []],
      ["answered-ok", "/ping", []],
      ["answered", "/closed", ["call-answered"]],
      ["no-route", "/absent", ["call-no-route"], "NR"],
      ["no-cluster", "/webs", ["call-no-cluster"], "NC"],
      ["no-endpoints", "/empty", ["call-no-endpoints"], "UH"],
      ["connect-failed", "/dead", ["call-connect-failed"], "UF"],
      ["overflow", "/shut", ["call-overflow"], "UO"],
      ["denied", "/admin", ["call-denied"]],
      ["fault", "/fault", ["call-fault-injected"], "FI"],
      ["unreadable", "/web%2Fx", ["call-unreadable"]],
    ];
    for (const [name, path, rules, flag] of cases) {
      const status = await statusOf(shop.url + path);
      const report = await diagnose(name, shop, shop.url + path);
      expect(report, name).toMatchObject({ rules, unknown: [], exitCode: rules.length });
      expect([report.predicted.status ?? 200, report.predicted.flag], name).toEqual([status, flag]);
    }
    expect(await statusOf(`${shop.url}/admin`, { headers: { "x-token": "admin-sesame" } })).toBe(200);
    expect(await diagnose("allowed", shop, `${shop.url}/admin`, "-H", "x-token: admin-sesame")).toMatchObject({
      exitCode: 0,
    });
    if (process.env.MESHDX_RECORD) {
      const dump = JSON.parse(await shop.admin("/config_dump?include_eds"));
      delete dump.configs[0].bootstrap.node.extensions;
      writeFileSync(`${RECORDINGS}/config_dump.txt`, JSON.stringify(dump, null, 1));
    }
  });

  test("counters say who gave a status", async () => {
    const shop = await startShop();
    const seen = async (name, path) =>
      diagnose(name, shop, shop.url + path, "--status", String(await statusOf(shop.url + path)));
    expect(await diagnose("uncounted", shop, `${shop.url}/web`, "--status", "500")).toMatchObject({
      exitCode: 3,
      answeredBy: "undetermined",
    });
    expect(await seen("application", "/web/status/503")).toMatchObject({ exitCode: 0, answeredBy: "application" });
    expect(await seen("timed-out", "/slow")).toMatchObject({ rules: ["call-timed-out"], answeredBy: "proxy" });
    expect(await diagnose("timed-out-once", shop, `${shop.url}/slow`)).toMatchObject({ rules: [] });
    expect(await seen("within-limit", "/limited")).toMatchObject({ exitCode: 0, answeredBy: "application" });
    expect(await seen("rate-limited", "/limited")).toMatchObject({ rules: ["call-rate-limited"], answeredBy: "proxy" });
    expect(await diagnose("lua", shop, `${shop.url}/lua/web`)).toMatchObject({ exitCode: 3, unknown: ["filter lua"] });
    expect(await diagnose("lua-ending", shop, `${shop.url}/lua/closed`, "--allow-unknown", "filter")).toMatchObject({
      exitCode: 3,
      unknown: ["ending"],
    });
    expect(await seen("lua-confirmed", "/lua/closed")).toMatchObject({ rules: ["call-answered"] });
  });

  test("flags say what the URL cannot", async () => {
    const shop = await startShop();
    const secure = ["--listener", "secure"];
    const as = (name) => [...secure, "--client-identity", `spiffe://shop.test/${name}`];
    const cases = [
      ["no-listener", ["http://shop.test/web"], { rules: ["call-no-listener"] }],
      ["mapped-port", ["http://shop.test/web", "--listener", "plain"], { exitCode: 0 }],
      ["no-host", ["http://shop.test:8080/web", "--listener", "plain"], { rules: ["call-no-route"] }],
      ["no-chain", ["https://other.test/web", ...secure], { rules: ["call-no-chain"] }],
      ["wrong-identity", ["https://shop.test/web", ...as("job")], { rules: ["call-handshake-failed"] }],
      ["right-identity", ["https://shop.test/web", ...as("web")], { exitCode: 0 }],
      ["no-source-ip", [`${shop.url}/office`], { unknown: ["source-ip"] }],
      ["source-ip", [`${shop.url}/office`, "--source-ip", "10.1.2.3"], { exitCode: 0 }],
    ];
    for (const [name, args, expected] of cases)
      expect(await diagnose(name, shop, ...args), name).toMatchObject(expected);
  });
});

describe("with config from a server", () => {
  test.each(["lds", "rds", "cds", "eds"])("a rejection of %s is reported until it is mended", async (type) => {
    const edge = await startServedEdge();
    const xds = ["--xds", edge.server.address];
    await edge.serve({ [type]: SPOILED[type](edge.good[type]) });
    await stats(edge).toMatch(/update_rejected: [1-9]/);
    const { findings } = await diagnose(`rejected-${type}`, edge, edge.url, ...xds);
    const culprit = { name: edge.good[type][0].name ?? "web" };
    expect(findings).toMatchObject([
      { rule: "envoy/held-rejected", stream: type, culprit, explains: [{ rule: "envoy/held-stale" }] },
    ]);
    await edge.serve({});
    await stats(edge).not.toMatch(/version_text: "v[12]"/);
    expect(await diagnose(`mended-${type}`, edge, edge.url, ...xds)).toMatchObject({ exitCode: 0 });
  });

  test("a first route table that is rejected explains the 404", async () => {
    const edge = await startServedEdge(() => ({ rds: SPOILED.rds() }));
    expect(await statusOf(edge.url)).toBe(404);
    const { findings } = await diagnose("rejected-first", edge, edge.url, "--status", "404");
    expect(findings).toMatchObject([
      { rule: "envoy/held-rejected", culprit: { name: "routes" }, explains: [{ rule: "envoy/call-no-route" }] },
    ]);
  });

  test("a warming cluster explains the 503, and another server's routes are drift", async () => {
    const [edge, other] = await Promise.all([startScriptedEdge(), startSnapshotServer()]);
    onTestFinished(() => other.stop());
    const rds = [routeTable([toCluster("/", "web", { timeout: "1s" })])];
    await other.setSnapshot(NODE_ID, "1", Object.values({ ...edge.good, rds }).flat());
    expect(await diagnose("stale", edge, edge.url, "--xds", other.address)).toMatchObject({
      rules: ["held-stale"],
    });
    await edge.push("rds", [routeTable([toCluster("/new", "new"), toCluster("/", "web")])]);
    const eds_cluster_config = { eds_config: { ...ADS, initial_fetch_timeout: "0s" } };
    edge.push("cds", [...edge.good.cds, edsCluster("new", { eds_cluster_config })]).catch(() => {});
    await stats(edge).toContain("warming_clusters: 1");
    expect(await statusOf(`${edge.url}/new`)).toBe(503);
    const { findings } = await diagnose("warming", edge, `${edge.url}/new`);
    expect(findings).toMatchObject([
      { rule: "envoy/held-warming", severity: "error", explains: [{ rule: "envoy/call-no-cluster" }] },
    ]);
    expect(await diagnose("warming-aside", edge, edge.url)).toMatchObject({
      exitCode: 0,
      findings: [{ severity: "warning" }],
    });
  });

  test("a filter whose config never comes fails the call", async () => {
    const edge = await startScriptedEdge();
    const listener = httpListener("edge", "routes", Number(new URL(edge.url).port));
    const config_source = { ...ADS, initial_fetch_timeout: "0.05s" };
    const config_discovery = { config_source, type_urls: [typed(`${HTTP}.rbac.v3.RBAC`)["@type"]] };
    listener.filter_chains[0].filters[0].typed_config.http_filters.unshift({ name: "late", config_discovery });
    await edge.push("lds", [listener]);
    await expect.poll(() => statusOf(edge.url), { timeout: 20_000 }).toBe(500);
    expect(await diagnose("filter-missing", edge, edge.url)).toMatchObject({
      rules: ["call-filter-missing"],
      predicted: { status: 500, flag: "NFCF" },
    });
  });

  test("a lost server is a warning, and one never reached is the cause", async () => {
    const edge = await startServedEdge();
    await edge.server.stop();
    await stats(edge).toContain("connected_state: 0");
    expect(await diagnose("disconnected", edge, edge.url)).toMatchObject({ exitCode: 0, rules: ["held-disconnected"] });
    const lone = await startEnvoy(adsBootstrap(edge.server.port));
    onTestFinished(() => lone.stop());
    await stats(lone).toContain("connected_state: 0");
    expect((await diagnose("never-connected", lone, edge.url)).findings).toMatchObject([
      { rule: "envoy/held-disconnected", severity: "error" },
    ]);
  });
});
