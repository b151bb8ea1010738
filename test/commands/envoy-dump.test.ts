import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { dump as toYaml } from "js-yaml";
import { afterAll, expect, test } from "vitest";
import { expectFailure, run } from "../support/local-cluster-run.js";

const DUMP = resolve("test/recordings/envoy/config_dump.txt");
const TEXT = readFileSync(DUMP, "utf8");
const CALL = ["diagnose", "http://shop.test/webs", "--listener", "plain"];

const folder = mkdtempSync(join(tmpdir(), "meshdx-"));
afterAll(() => rmSync(folder, { recursive: true }));
function saved(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

test.each([
  ["JSON with a byte-order mark and CRLF", `\uFEFF${TEXT.replaceAll("\n", "\r\n")}`],
  ["YAML", toYaml(JSON.parse(TEXT))],
  ["its bootstrap", toYaml(JSON.parse(TEXT).configs[0].bootstrap)],
])("a dump saved as %s gives the culprit's line", async (name, text) => {
  const file = saved(name, text);
  const { stdout, exitCode } = await run([...CALL, "--dump", file, "-o", "json"]);
  const { findings, paths } = JSON.parse(stdout);
  expect(findings).toMatchObject([{ rule: "envoy/call-no-cluster", culprit: { file } }]);
  expect(text.split("\n")[findings[0].culprit.line - 1]).toMatch(/cluster"?: "?webs/);
  expect(paths[0].predictions).toEqual([{ outcome: "answered", share: 1, status: 503, flag: "NC", cluster: "webs" }]);
  expect(exitCode).toBe(1);
});

test("a diagnosis of a file is saved and replayed", async () => {
  const recording = join(folder, "recording.json");
  await run([...CALL, "--dump", DUMP, "--save", recording]);
  expect(await run(["replay", recording])).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("503 NC") });
});

test("xds status reads a dump", async () => {
  expect(await run(["xds", "status", "--dump", DUMP])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("only static config"),
  });
});

test.each([
  [() => [...CALL, "--dump", saved("pod.yaml", "kind: Pod")], /neither/, /config_dump/],
  [() => ["diagnose", "http://shop.test/", "--dump", DUMP, "--listener", "plan"], /no TCP listener plan/, /plain/],
  [() => CALL, /none was named/, /--admin/],
])("bad input %# is refused", async (args, cause, help) => {
  expectFailure(await run(args()), 2, cause, help);
});
