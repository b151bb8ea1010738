import { existsSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import type { Finding, Report } from "../../src/diagnosis/report.js";
import { LocalCluster, recordingPath } from "../support/local-cluster.js";
import { SECRET } from "../support/local-cluster-objects.js";
import { expectFailure, reportOf, run, scratchFile, scratchFolder } from "../support/local-cluster-run.js";

/** Evidence lines are left out, since they tell how long a wait or a window took. */
const claimOf = ({ rule, severity, culprit, explains }: Finding): object => ({
  rule,
  severity,
  culprit,
  explains: explains.map(claimOf),
});

const judgementOf = ({ verdict, subject, findings, unknowns, notChecked, answeredBy, paths }: Report) => ({
  verdict,
  subject,
  findings: findings.map(claimOf),
  unknowns,
  notChecked,
  answeredBy,
  paths,
});

describe("against what a real mesh served", () => {
  test("the suggested command is aimed at the kubeconfig that was given", async () => {
    const cluster = await LocalCluster.serving("authn-typo.status");
    const kubeconfig = cluster.kubeconfig();
    const { findings } = reportOf(await cluster.diagnose(["-o", "json", "--kubeconfig", kubeconfig]));
    expect(findings[0].command.split(" ").slice(-3)).toEqual(["callers", "--kubeconfig", kubeconfig]);
  });

  test.each([
    ["a healthy call", "healthy.operator", 0, undefined],
    ["a healthy call, for a tenant", "healthy.tenant", 0, undefined],
    ["the application's own 403", "app-403.status", 0, undefined],
    ["a silent Get", "selector-typo.operator", 1, "linkerd/selector-matches-nothing"],
    ["a NotFound leg", "override-missing.operator", 1, "linkerd/override-target-missing"],
    ["a denial", "authn-typo.status", 1, "linkerd/authentication-missing"],
  ])("%s is judged as its recording is, and --save replays to the same report", async (_, name, exitCode, rule) => {
    const cluster = await LocalCluster.serving(name);
    const saved = join(scratchFolder(), "saved.json");
    const live = await cluster.diagnose(["-o", "json", "--save", saved]);
    const [original, again] = await Promise.all([
      run(["replay", recordingPath(name), "-o", "json"]),
      run(["replay", saved, "-o", "json"]),
    ]);
    const report = reportOf(live);
    expect(judgementOf(report)).toEqual(judgementOf(reportOf(original)));
    expect(report.findings[0]?.rule).toBe(rule);
    expect(report.source).toMatchObject({ type: "live", context: "local" });
    expect(Date.parse(report.source.capturedAt) - Date.parse(cluster.capturedAt)).toBeLessThan(60_000);
    expect(reportOf(again)).toEqual({ ...report, source: { ...report.source, type: "recording" } });
    for (const outcome of [live, original, again]) expect(outcome).toMatchObject({ exitCode, stderr: "" });
    expect(statSync(saved).mode & 0o777).toBe(0o600);
    expect(new Set(cluster.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
    expect(cluster.requests.filter(({ url = "" }) => /\/secrets|\/exec|\/token/.test(url))).toEqual([]);
    await expect.poll(() => cluster.sockets.size, { timeout: 10_000 }).toBe(0);
  });

  test("certificates are judged by the present time", async () => {
    const cluster = await LocalCluster.serving("healthy.operator");
    const outcome = await cluster.diagnose(["-o", "json"], { now: "2099-01-01T00:00:00Z" });
    expect(reportOf(outcome).findings[0]).toMatchObject({ axis: "identity", severity: "error" });
    expect(outcome.exitCode).toBe(1);
  });
});

describe("secrets", () => {
  test("of the call, the kubeconfig and the cluster's objects reach no output and no recording", async () => {
    const cluster = await LocalCluster.serving("authn-typo.operator");
    const saved = join(scratchFolder(), "saved.json");
    const [, target = "", ...rest] = cluster.args;
    const url = `${target.replace("://", `://ann:${SECRET}@`)}?page=2&access_token=${SECRET}#${SECRET}`;
    const headers = ["-H", `Authorization: Bearer ${SECRET}`, "-H", `cookie: id=${SECRET}`, "-H", "x-canary: yes"];
    const outcome = await cluster.start(["diagnose", url, ...rest, ...headers, "-o", "json", "--save", saved]).done;
    const file = readFileSync(saved, "utf8");
    const blobs = Object.values<string>(JSON.parse(file).blobs).map((blob) => gunzipSync(Buffer.from(blob, "base64")));
    const everything = [outcome.stdout, outcome.stderr, file, ...blobs].join("\n");
    expect(everything).not.toContain(SECRET);
    expect(everything).not.toContain(Buffer.from(`ann:${SECRET}`).toString("base64"));
    expect(reportOf(outcome).subject).toMatch(/\?page=2&access_token=redacted-/);
    expect(JSON.parse(file).question.target.headers).toContainEqual(["x-canary", "yes"]);
    expect(new Set(cluster.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set([`Bearer ${SECRET}-token`]),
    );
  });

  test.each([
    ["a long flag", ["diagnose", "http://web/", `--user=ann:${SECRET}`], "unknown option '--user'"],
    ["a short flag", ["diagnose", "http://web/", `-uann:${SECRET}`], "unknown option '-u'"],
    ["a URL without a command", [`http://ann:${SECRET}@web/`], "unknown command"],
    ["a header without quotes", ["diagnose", "http://web/", "-H", "authorization:", SECRET], "too many arguments"],
  ])("are not echoed from %s", async (_, args, message) => {
    const { exitCode, stdout, stderr } = await run(args);
    expect(stderr).toContain(message);
    expect(stdout + stderr).not.toContain(SECRET);
    expect(exitCode).toBe(2);
  });
});

describe("--save", () => {
  test.each([
    ["in a missing folder", () => join(scratchFolder(), "missing", "saved.json"), /no such file or folder/],
    ["that is a folder", scratchFolder, /it is a folder/],
    ["that is empty", () => "", /no file name/],
  ])("refuses a path %s before it asks the cluster", async (_, path, cause) => {
    const cluster = await LocalCluster.serving("healthy.operator");
    expectFailure(await cluster.diagnose(["--save", path()]), 2, cause, /Give --save another path/);
    expect(cluster.requests.length).toBe(0);
  });

  test("writes through a symbolic link and leaves the link in place", async () => {
    const cluster = await LocalCluster.serving("healthy.tenant");
    const target = scratchFile("target.json", "old");
    const link = join(scratchFolder(), "link.json");
    symlinkSync(target, link);
    expect((await cluster.diagnose(["--save", link])).exitCode).toBe(0);
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
    expect(readFileSync(target, "utf8")).toContain("meshdx-recording");
  });

  test("writes nothing for a workload that does not exist, and the nearest name is offered", async () => {
    const cluster = await LocalCluster.serving("healthy.operator");
    const saved = join(scratchFolder(), "saved.json");
    const outcome = await cluster.diagnose(["--from", "deploy/cleint", "--save", saved]);
    expectFailure(outcome, 2, /There is no Deployment cleint in namespace/, /The closest name is deploy\/client/);
    expect(existsSync(saved)).toBe(false);
  });
});

describe("bad usage exits 2 with its cause and the next step", () => {
  test.each([
    [["htp://web/"], /does not know the scheme htp/, /http/],
    [["http://web:99999/"], /needs a port from 1 to 65535/, /http:\/\/web\/books/],
    [
      [`http://ann:${SECRET}@/?token=${SECRET}`],
      /^meshdx: The target has no valid host name\.$/,
      /http:\/\/web\/books/,
    ],
    [["grpc://web:9090"], /needs its service and method/, /package\.Service\/Method/],
    [["deplyo/web"], /not a kind/, /Did you mean deploy\//],
    [["http://web/", "-H", `Bearer ${SECRET}`], /^meshdx: A -H value is not a header\.$/, /'name: value'/],
    [["http://web/", "--status", "timout"], /not a status/, /timeout/],
    [["http://web/", "--timeout", "soon"], /--timeout.*Write a duration/, /--help/],
    [["http://web/", "-o", "xml"], /choices are text, json, yaml, junit, markdown/, /--help/],
  ])("diagnose %j", async (args, cause, nextStep) => {
    expectFailure(await run(["diagnose", ...args]), 2, cause, nextStep);
  });
});
