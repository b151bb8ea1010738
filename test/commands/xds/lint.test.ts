import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { expectFailure, reportOf, run, scratchFile } from "../../support/local-cluster-run.js";

const TUTORIAL = `static_resources:
  listeners:
  - name: in
    address: {socket_address: {address: 0.0.0.0, port_value: 10000}}
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: in
          route_config_name: routes
          http_filters:
          - name: envoy.filters.http.lua
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua
              default_source_code: {inline_string: "token = 's3cr3t' if"}
          - name: envoy.filters.http.router
`;

test("names the line of each mistake and the right form, in a file saved on Windows", async () => {
  const file = scratchFile("envoy.yaml", `\ufeff${TUTORIAL.replaceAll("\n", "\r\n")}`);
  const outcome = await run(["xds", "lint", file, "-o", "json"]);
  const { source, findings } = reportOf(outcome);
  expect([outcome.exitCode, source.type]).toEqual([1, "files"]);
  expect(findings.map(({ rule, culprit, help }) => [rule, culprit.line, help])).toEqual([
    ["envoy/constraint-violated", 8, expect.stringContaining("rds: {route_config_name")],
    ["envoy/content-unusable", 16, expect.any(String)],
    ["envoy/extension-invalid", 17, expect.stringContaining("envoy.extensions.filters.http.router.v3.Router")],
    ["envoy/unknown-field", 11, expect.stringContaining("rds: {route_config_name")],
  ]);
  expect(outcome.stdout).not.toContain("s3cr3t");
});

test("a warning fails the run only when that is asked for", async () => {
  const file = scratchFile("cds.yaml", "name: a\ntype: STRICT_DNS\n");
  const runs = [[], ["--fail-on", "warning"], ["--fail-on", "warning", "--ignore", "envoy/cluster-empty=Cluster/a"]];
  const outcomes = await Promise.all(runs.map((flags) => run(["xds", "lint", file, ...flags])));
  expect(outcomes.map(({ exitCode }) => exitCode)).toEqual([0, 1, 0]);
});

test("reads standard input", () => {
  const { status, stdout } = spawnSync(process.execPath, ["bin/meshdx.js", "xds", "lint", "-"], {
    input: TUTORIAL,
    encoding: "utf8",
  });
  expect([status, stdout]).toEqual([1, expect.stringContaining("--> standard input:11: Listener in")]);
});

test("an empty or broken file is an error, even beside a good one", async () => {
  const good = scratchFile("good.yaml", "node: {id: a}");
  const [empty, broken] = await Promise.all(
    ["# nothing\n", "node:\n  id: a\n   cluster: b\n"].map((text) =>
      run(["xds", "lint", good, scratchFile("bad.yaml", text)]),
    ),
  );
  expectFailure(empty, 2, /bad\.yaml is empty/, /wrote it/);
  expectFailure(broken, 2, /bad\.yaml:3: not valid YAML/, /indentation/);
});
