import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parseLabelSelector } from "../../../src/commands/label-selector.js";
import { LocalCluster, type Quirks, refuse } from "../../support/local-cluster.js";
import { SECRET } from "../../support/local-cluster-objects.js";
import { expectFailure, reportOf, run, scratchFile, scratchFolder } from "../../support/local-cluster-run.js";
import { backend, fault, operator, type Step } from "../../support/world.js";
import {
  brokenSplit,
  outline,
  readsAll,
  type Scope,
  staleReplica,
  sweepWorld,
  unmeshed,
} from "../../support/world-sweep.js";
import { parseXml } from "../../support/xml.js";

// The built command, against servers on loopback that give the constructed world's answers.

const SCHEMA = JSON.parse(readFileSync(new URL("../../../schema/report.schema.json", import.meta.url), "utf8"));

async function serving(steps: Step[], scope?: Scope, quirks?: Quirks) {
  const cluster = await LocalCluster.serving(sweepWorld(steps, scope).recording, quirks);
  const check = (flags: string[] = [], env = {}) =>
    cluster.start(["check", "-n", "shop", "--window", "10ms", ...flags], { env }).done;
  return { cluster, check };
}

test("a healthy cluster exits 0 with no finding, and is only read", async () => {
  const { cluster, check } = await serving([operator], { everywhere: true });
  const outcome = await check(["-A", "-o", "json"]);
  expect(outcome).toMatchObject({ exitCode: 0, stderr: "" });
  expect(reportOf(outcome)).toMatchObject({ findings: [], unknowns: [], summary: { isEverywhere: true } });
  expect(new Set(cluster.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
});

test("a finding exits 1, after the summary and with its diagnose command", async () => {
  const { exitCode, stdout } = await (await serving([brokenSplit])).check();
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/1 error, .*error\[linkerd\/override-target-missing\].*meshdx diagnose svc\/web:80 -n shop/s);
  expect(stdout).toContain("you have no rights in namespace linkerd");
});

test("no mesh exits 3 in every format, and cannot be allowed", async () => {
  const { check } = await serving([readsAll, unmeshed]);
  expectFailure(await check(), 3, /Nothing of Linkerd or Istio was found in namespace shop/, /pass -A/);
  const junit = await check(["-o", "junit", "--allow-unknown", "scope"]);
  expect(junit.exitCode).toBe(3);
  expect(parseXml(junit.stdout).map(({ attributes }) => attributes.name)).toContain("scope");
});

test("-l narrows the scope, and one that leaves nothing exits 3", async () => {
  const { check } = await serving([brokenSplit], { selector: parseLabelSelector("app!=web") });
  expect((await check(["-l", "app in (client)"])).exitCode).toBe(0);
  expectFailure(await check(["-l", "app=none"]), 3, /with labels app=none/, /-l/);
});

test("a bad selector or ignore file exits 2 before the cluster is asked", async () => {
  const { cluster, check } = await serving([]);
  expectFailure(await check(["-l", "app in web"]), 2, /is not a label selector/, /as for kubectl/);
  expectFailure(await check(["--ignore-file", scratchFile("ignore", "no-route")]), 2, /gives no reason/, /Say why/);
  expect(cluster.requests).toEqual([]);
});

test("an unknown is a skip in JUnit, and the exit code is still 3", async () => {
  const { check } = await serving([fault(/^metrics shop\/web/, "denied")]);
  const { exitCode, stdout } = await check(["-o", "junit"]);
  expect(exitCode).toBe(3);
  expect(parseXml(stdout)[1].attributes).toMatchObject({ failures: "0", errors: "0" });
  expect(stdout).toMatch(/name="proxy-metrics shop\/web-0"><skipped /);
});

test("a recording with a second look replays to the same report, which the schema describes", async () => {
  const { check } = await serving([operator, staleReplica, backend("idle", { pods: [] })]);
  const file = join(scratchFolder(), "check.json");
  const ignore = scratchFile("ignore", "scaled-to-zero # it sleeps\nno-route # mended since");
  const flags = ["-o", "json", "--ignore-file", ignore];
  const live = await check([...flags, "--save", file]);
  const replayed = await run(["replay", file, ...flags]);
  const report = reportOf(live);
  expect(outline(report)).toEqual(["unhealthy", "error linkerd/replica-stale Deployment/linkerd-destination"]);
  expect(report.ignored.lines).toMatchObject([{ findings: 1 }, { isUnused: true }]);
  expect(reportOf(replayed)).toEqual({ ...report, source: { ...report.source, type: "recording" } });
  expect([live.exitCode, replayed.exitCode]).toEqual([1, 1]);
  expect(readFileSync(file, "utf8")).not.toContain(SECRET);
  const ajv = new Ajv({ validateFormats: false });
  expect(ajv.validate(SCHEMA, report), ajv.errorsText()).toBe(true);
});

test("a fault on a later page is found behind a 429, and an expired token is no pass", async () => {
  const paged = (second: (response) => boolean): Quirks => ({
    api({ url }, response) {
      if (!url.includes("/namespaces/shop/serviceprofiles")) return false;
      if (url.includes("continue=next")) return second(response);
      response.end(JSON.stringify({ kind: "ServiceProfileList", metadata: { continue: "next" }, items: [] }));
      return true;
    },
  });
  let asked = 0;
  const busy = await serving(
    [brokenSplit],
    {},
    paged((response) => asked++ === 0 && refuse(response, 429, "busy")),
  );
  expect((await busy.check()).exitCode).toBe(1);
  const slow = await serving(
    [brokenSplit],
    {},
    paged((response) => refuse(response, 410, "too old")),
  );
  expectFailure(await slow.check(), 3, /list expired/, /Try again/);
});

test("progress goes to standard error, only on a terminal, and is cleared", async () => {
  const { check } = await serving([]);
  const onTerminal = (stream: string) => ({
    NODE_OPTIONS: `--import=data:text/javascript,process.${stream}.isTTY=true`,
  });
  const shown = await check(["-o", "json"], onTerminal("stderr"));
  expect(reportOf(shown).verdict).toBe("healthy");
  expect(shown.stderr).toMatch(/Checking: \d+ of \d+ parts/);
  expect(shown.stderr.endsWith("\r\x1b[K")).toBe(true);
  expect((await check([], onTerminal("stdout"))).stderr).toBe("");
  expect((await check([], { ...onTerminal("stderr"), TERM: "dumb" })).stderr).toBe("");
});
