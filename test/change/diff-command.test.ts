import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serializeEntry } from "../../src/change/history/entry.js";
import { versionOf } from "../support/history.js";
import { LocalCluster } from "../support/local-cluster.js";
import { expectFailure, run, scratchFile, scratchFolder } from "../support/local-cluster-run.js";
import { pathOf } from "./diff-support.js";

const DUMP = pathOf("envoy/config_dump.txt");
const RECORDING = pathOf("linkerd/healthy.operator.json");

async function adminServing(status: number, body: string): Promise<string> {
  const server = createServer((_, response) => response.writeHead(status).end(body));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test("a dump is compared with a live Envoy", async () => {
  const text = readFileSync(DUMP, "utf8");
  expect(await run(["diff", DUMP, await adminServing(200, text)])).toMatchObject({ exitCode: 0, stderr: "" });
  const moved = await adminServing(200, text.replace(/"port_value": \d+/g, '"port_value": 4242'));
  const { exitCode, stdout } = await run(["diff", DUMP, moved, "-o", "json"]);
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout).traffic).toContainEqual(
    expect.objectContaining({ traffic: expect.stringMatching(/^connections to .*4242/) }),
  );
});

test("a side that cannot be read exits 3", async () => {
  expectFailure(await run(["diff", DUMP, await adminServing(200, "<html>")]), 3, /Cannot read 127\.0\.0\.1/, /admin/);
});

test("a live workload is compared with itself in a recording", async () => {
  const cluster = await LocalCluster.serving("healthy.operator");
  const { exitCode, stdout } = await cluster.start(["diff", RECORDING, "deploy/web-v1.linkerd-healthy", "-o", "json"])
    .done;
  expect(JSON.parse(stdout)).toMatchObject({
    holders: [{ name: "Deployment linkerd-healthy/web-v1" }],
    compared: { resources: 1 },
    resources: [],
  });
  // The replica here answers for port 8080 alone, so the other ports cannot be called the same.
  expect(exitCode).toBe(3);
});

test("two stored versions are compared field by field", async () => {
  const store = scratchFolder();
  const before = versionOf("20260101-000000-aaaa", 60, []);
  const after = { ...structuredClone(before), id: "20260101-000100-bbbb" };
  const [edited, ...others] = after.objects;
  Object.assign(edited?.manifest.spec ?? {}, { selector: { app: "other" } });
  const unread = { ref: { kind: "*", namespace: "shop", name: "*" }, resource: "*", manifest: {}, withheld: [] };
  after.objects = [...after.objects.slice(0, 1), { ...unread, isUnread: true }];
  for (const version of [before, after]) writeFileSync(join(store, `${version.id}.json`), serializeEntry(version));
  const { exitCode, stdout, stderr } = await run(["diff", "aaaa", "bbbb", "--store", store, "-o", "json"]);
  expect({ exitCode, stderr }).toEqual({ exitCode: 1, stderr: "" });
  const { objects, notCompared } = JSON.parse(stdout);
  expect(objects).toMatchObject([{ change: "changed", fields: [{ field: "spec.selector.app", after: "other" }] }]);
  expect(notCompared.flatMap(({ what }: { what: string[] }) => what)).toHaveLength(others.length);
});

test.each([
  ["a missing file", () => "befor.json", /no file "befor.json"/, /Check the path/],
  ["an empty file", () => scratchFile("a.json", ""), /is empty/, /--save/],
  ["a report", () => scratchFile("a.json", '{"verdict":"healthy"}'), /neither a recording nor/, /--save/],
  [
    "a cut recording",
    () => scratchFile("a.json", readFileSync(RECORDING).subarray(0, 900)),
    /not complete JSON/,
    /whole/,
  ],
  ["a Service", () => "svc/web", /not a workload/, /deploy\/NAME/],
  ["an unknown version", () => "abc123", /no version "abc123"/, /history list/],
])("%s is bad usage", async (_, side, cause, help) => {
  expectFailure(await run(["diff", side(), RECORDING]), 2, cause, help);
});
