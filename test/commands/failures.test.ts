import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { LocalCluster, type PeerFault, refuse } from "../support/local-cluster.js";
import { expectFailure, reportOf, run, scratchFolder } from "../support/local-cluster-run.js";

// Every cluster here serves a healthy call, so any verdict but "unknown" is the failure's doing.
const HEALTHY = "healthy.operator";
/** How long past its deadline a command may live on a very busy machine. */
const SLACK_MS = 20_000;

const onReplica = (fault: PeerFault) => ({
  peer: (peer: string) => (/linkerd-destination.*:(8086|8090|9996)$/.test(peer) ? fault : undefined),
});

describe("an API server that", () => {
  test("is not there", async () => {
    const cluster = await LocalCluster.serving(HEALTHY);
    const env = { KUBECONFIG: cluster.kubeconfig() };
    await cluster.close();
    const outcome = await run(cluster.args, { env });
    expectFailure(outcome, 3, /Cannot reach the API server at http:\/\/127\.0\.0\.1:\d+.*ECONNREFUSED/, /cluster-info/);
  });

  test("rejects the credentials", async () => {
    const cluster = await LocalCluster.serving(HEALTHY, {
      api: (_, response) => refuse(response, 401, "Unauthorized"),
    });
    expectFailure(await cluster.diagnose(), 3, /rejected the credentials/, /Log in again/);
  });

  test("forbids every list gives a program a report, which no --allow-unknown makes healthy", async () => {
    const cluster = await LocalCluster.serving(HEALTHY, { api: (_, response) => refuse(response, 403, "ann may not") });
    const allowed = ["pods", "deployments.apps", "everything"].flatMap((what) => ["--allow-unknown", what]);
    const outcome = await cluster.diagnose(["-o", "json", ...allowed]);
    const report = reportOf(outcome);
    expect(report).toMatchObject({ verdict: "unknown", findings: [], unknowns: [{ why: "ann may not" }] });
    expect(Object.values(report.axes).map(({ status }) => status)).not.toContain("ok");
    expectFailure({ ...outcome, stdout: "" }, 3, /may not/, /ask for this right/);
  });

  test.each([
    ["forbids", 403, "endpointslices"],
    ["fails on", 500, "servers"],
  ])("%s one list leaves that unknown, and the rest is checked", async (_, code, plural) => {
    const cluster = await LocalCluster.serving(HEALTHY, {
      api: ({ url = "" }, response) => url.includes(`/${plural}?`) && refuse(response, code, "no"),
    });
    const outcome = await cluster.diagnose(["-o", "json"]);
    const report = reportOf(outcome);
    expect(report).toMatchObject({ verdict: "unknown", findings: [] });
    expect(report.unknowns.map(({ what }) => what.split(".")[0])).toEqual([plural]);
    expect(outcome.exitCode).toBe(3);
  });

  test.each([
    ["a page", 200, "<html>Sign in</html>"],
    ["other JSON", 200, '{"status":"ok"}'],
    ["404", 404, '{"kind":"Status","message":"the server could not find the requested resource"}'],
  ])("answers everything with %s is not taken for an empty cluster", async (_, code, body) => {
    const cluster = await LocalCluster.serving(HEALTHY, { api: (_, response) => !!response.writeHead(code).end(body) });
    expectFailure(await cluster.diagnose(), 3, /127\.0\.0\.1:\d+ did not answer/, /Check that it is a Kubernetes API/);
  });

  test("closes each connection that is used again is asked anew", async () => {
    const used = new WeakSet();
    const cluster = await LocalCluster.serving(HEALTHY, {
      api: ({ socket }) => (used.has(socket) ? !!socket.destroy() : !used.add(socket)),
    });
    expect(await cluster.diagnose()).toMatchObject({ exitCode: 0, stderr: "" });
  });

  test("lacks the Gateway API has no such routes", async () => {
    const cluster = await LocalCluster.serving(HEALTHY, {
      api: ({ url = "" }, response) => url.includes("/gateway.") && !!response.writeHead(404).end("404 page not found"),
    });
    expect(await cluster.diagnose()).toMatchObject({ exitCode: 0, stderr: "" });
  });

  test("hangs is named, and left at the deadline", async () => {
    const cluster = await LocalCluster.serving(HEALTHY, { api: () => true });
    const startedAt = Date.now();
    const outcome = await cluster.diagnose(["--timeout", "8s"]);
    expect(Date.now() - startedAt).toBeLessThan(8000 + SLACK_MS);
    expectFailure(outcome, 3, /No answer came from the API server within the 8s deadline/, /cluster-info.*--timeout/);
  });

  test("forbids only port-forwards leaves the served and held views unknown, until that is allowed", async () => {
    const cluster = await LocalCluster.serving(HEALTHY, { peer: () => "denied" });
    const saved = join(scratchFolder(), "saved.json");
    const outcome = await cluster.diagnose(["-o", "json", "--save", saved]);
    const { verdict, findings, unknowns } = reportOf(outcome);
    expect({ verdict, findings, exitCode: outcome.exitCode }).toEqual({
      verdict: "unknown",
      findings: [],
      exitCode: 3,
    });
    for (const { why, help } of unknowns) expect(`${why} ${help}`).toMatch(/pods\/portforward.*ask for this right/);

    const topics = [...new Set(unknowns.map(({ what }) => what.split(" ")[0] ?? ""))];
    const allowing = (names: string[]) =>
      run(["replay", saved, "-o", "json", ...names.flatMap((name) => ["--allow-unknown", name])]);
    const [all, some] = await Promise.all([allowing(topics), allowing(topics.slice(1))]);
    expect(reportOf(all)).toMatchObject({ verdict: "healthy", unknowns: [], ignored: { unknowns: unknowns.length } });
    expect([all.exitCode, some.exitCode]).toEqual([0, 3]);
  });
});

describe("the only destination replica", () => {
  test.each([
    ["dead", "60s"],
    ["mute", "20s"],
  ] as const)("is blamed when it is %s and its own proxy answers", async (fault, timeout) => {
    const cluster = await LocalCluster.serving(HEALTHY, { ...onReplica(fault), otherMetrics: "proxy_build_info 1" });
    const outcome = await cluster.diagnose(["-o", "json", "--timeout", timeout]);
    const { findings } = reportOf(outcome);
    expect(findings.map(({ rule }) => rule)).toEqual(Array(2).fill("linkerd/replica-unresponsive"));
    expect(findings.map(({ stream }) => stream).sort()).toEqual(["get", "outbound"]);
    expect(findings[0]?.culprit.name).toMatch(/^linkerd-destination/);
    expect(outcome.exitCode).toBe(1);
    await expect.poll(() => cluster.sockets.size, { timeout: 10_000 }).toBe(0);
  });

  test("is not healthy when its Get stays silent for a Service that has endpoints", async () => {
    const edit = (json: string, key: string) =>
      key.includes(" Destination.Get web.") ? JSON.stringify({ ok: true, value: { frames: [] } }) : json;
    const cluster = await LocalCluster.serving(HEALTHY, { edit });
    const outcome = await cluster.diagnose(["-o", "json", "--timeout", "20s"]);
    const { findings } = reportOf(outcome);
    expect(findings[0]).toMatchObject({
      stream: "get",
      culprit: { name: expect.stringMatching(/^linkerd-destination/) },
    });
    expect(outcome.exitCode).toBe(1);
  });

  test.each([
    ["nothing in its pod answers", "dead", "60s", /nothing listens on linkerd\/linkerd-destination/],
    ["its streams are cut", "cut", "60s", /was cut/],
    ["its port-forward never opens", "stalled", "20s", /port-forward to linkerd\/linkerd-destination.* did not open/],
  ] as const)("is unknown and not blamed when %s", async (_, fault, timeout, why) => {
    const cluster = await LocalCluster.serving(HEALTHY, onReplica(fault));
    const outcome = await cluster.diagnose(["-o", "json", "--timeout", timeout]);
    const report = reportOf(outcome);
    expect(report).toMatchObject({ verdict: "unknown", findings: [] });
    expect(report.unknowns.find(({ what }) => what.startsWith("destination "))?.why).toMatch(why);
    expect(outcome.exitCode).toBe(3);
  });
});

test.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
] as const)("%s ends a diagnosis with no verdict, recording, socket or temporary file", async (signal, exitCode) => {
  const cluster = await LocalCluster.serving(HEALTHY, onReplica("mute"));
  const saved = join(scratchFolder(), "saved.json");
  const { child, done } = cluster.start([...cluster.args, "--timeout", "1h", "--save", saved]);
  await new Promise((resolve) => cluster.on("forward", (peer) => peer.endsWith(":8086") && resolve(peer)));
  child.kill(signal);
  expect(await done).toEqual({ exitCode, stdout: "", stderr: "" });
  expect(existsSync(saved)).toBe(false);
  await expect.poll(() => cluster.sockets.size, { timeout: 10_000 }).toBe(0);
});
