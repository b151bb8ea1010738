import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dump, loadAll } from "js-yaml";
import { onTestFinished, test } from "vitest";
import { ENVOY } from "../test/peers/support/paths.js";
import { loadAssignment, loopback, typeUrl } from "../test/peers/support/resources.js";
import { startSnapshotServer } from "../test/peers/support/server.js";
import { scratchFile } from "../test/support/local-cluster-run.js";
import { compare, meshdx } from "./side-by-side.js";

test("start-up", () =>
  compare(
    "Start-up",
    {
      "node -e 0": [{ command: [process.execPath, "-e", "0"] }],
      "meshdx --version": [meshdx("--version")],
      "meshdx explain RULE": [meshdx("explain", "istio/config-rejected")],
      "meshdx explain": [meshdx("explain")],
    },
    40,
  ));

test("xds lint", () => {
  const names = Array.from({ length: 10_000 }, (_, index) => `service-${index}`);
  const filter = (name: string, type: string, config = {}) => ({
    name,
    typed_config: { "@type": typeUrl(`envoy.extensions.filters.${type}`), ...config },
  });
  const manager = filter("manager", "network.http_connection_manager.v3.HttpConnectionManager", {
    stat_prefix: "edge",
    http_filters: [filter("router", "http.router.v3.Router")],
    route_config: {
      virtual_hosts: names.map((name) => ({
        name,
        domains: [`${name}.test`],
        routes: [{ match: { prefix: "/" }, route: { cluster: name } }],
      })),
    },
  });
  const static_resources = {
    listeners: [{ name: "edge", address: loopback(10_000), filter_chains: [{ filters: [manager] }] }],
    clusters: names.map((name) => ({
      name,
      type: "STATIC",
      connect_timeout: "1s",
      load_assignment: loadAssignment(name, 8080),
    })),
  };
  const files = { JSON: JSON.stringify({ static_resources }), YAML: dump({ static_resources }, { noRefs: true }) };
  const work = Object.entries(files).flatMap(([form, text]) => {
    const file = scratchFile(`bootstrap.${form.toLowerCase()}`, text);
    return [
      [`envoy --mode validate, ${form}`, [{ command: [ENVOY, "--mode", "validate", "-l", "error", "-c", file] }]],
      [`meshdx xds lint, ${form}`, [meshdx("xds", "lint", file)]],
    ];
  });
  return compare("A bootstrap of 10,000 clusters", Object.fromEntries(work), 5);
});

test("xds get", async () => {
  const server = await startSnapshotServer({ ads: true });
  onTestFinished(() => server.stop());
  const work = {};
  for (const clusters of [1, 1000, 10_000]) {
    await server.setLargeSnapshot(`${clusters}`, "1", { clusters, endpoints: 10 });
    const get = meshdx("xds", "get", "--xds", server.address, "--node-id", `${clusters}`, "--timeout", "2m");
    work[`${clusters} clusters`] = [{ ...get, prints: `service-${clusters - 1}.` }];
  }
  await compare("xds get", work, 5);
});

test("validate", () => {
  // One application's objects, once in each of many namespaces. Paths differ, so that no regex is compiled only once.
  const application = loadAll(readFileSync("test/support/valid-objects.yaml", "utf8"));
  const documents = Array.from({ length: Math.ceil(5000 / application.length) * application.length }, (_, index) => {
    const { metadata, ...object } = application[index % application.length];
    return dump({ ...object, metadata: { ...metadata, namespace: "shop" } })
      .replace(/\bshop\b(?!\.Books)/g, `shop-${Math.floor(index / application.length)}`)
      .replaceAll("/books", `/books-${index}`);
  });
  const file = scratchFile("objects.yaml", documents.join("---\n"));
  const hasIstioctl = spawnSync("istioctl", ["version", "--remote=false"]).status === 0;
  return compare(
    `${documents.length} objects`,
    {
      ...(hasIstioctl && { "istioctl validate": [{ command: ["istioctl", "validate", "-f", file] }] }),
      // Each is valid, and together they are not: the profile hides the routes.
      "meshdx validate --offline": [
        { ...meshdx("validate", "--offline", "-f", file), exitCode: 1, prints: "linkerd/profile-hides-routes" },
      ],
    },
    5,
  );
});
