import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { statusView } from "../../../src/inspect/xds/status.js";
import { istioStatus } from "../../../src/inspect/xds/status-istio.js";
import { asTenant, editPod, failing, makeUnready, streamClosed, twoReplicas } from "../../support/istio-sync.js";
import { edit, istioWorld, lose, recorded } from "../../support/istio-world.js";
import { expectFailure, run, scratchFile } from "../../support/local-cluster-run.js";

// A diagnosis reads all that the status of its namespace does, so its recordings serve.

function statusOf(name: string | undefined, ...steps) {
  const { question, evidence } = istioWorld(...steps);
  const { namespace } = question;
  const workload = name && { kind: "Deployment", namespace, name };
  const view = statusView(istioStatus({ namespace, workload, maxPods: 10 }, evidence));
  return { ...view, rows: view.proxies.map(({ proxy, connected }) => `${proxy.split("-")[0]} ${connected}`) };
}

const unlisted = edit(/^istiod-connections /, (open) => open.filter(({ id }) => !id.startsWith("web-")));
const rejecting = (textOf) =>
  edit(/^istiod-sync /, (rows) => {
    for (const row of rows) row.types.cds = { state: "rejected", lastError: textOf(row.proxy.split("-")[0]) };
  });

test("each proxy is listed once, with its replica and its state per type", () => {
  const { verdict, rows, proxies } = statusOf(undefined, twoReplicas);
  expect([verdict, rows]).toEqual(["healthy", ["client true", "web true"]]);
  expect(proxies[0]).toMatchObject({
    replica: expect.stringMatching(/^istiod-/),
    types: { rds: { state: "accepted" } },
  });
});

test("rejections are grouped by their reason, whatever resources they name", () => {
  const same = statusOf(
    undefined,
    twoReplicas,
    rejecting((app) => `Error adding/updating cluster(s) ${app}: too slow`),
  );
  expect([same.verdict, same.rejections.map(({ resources }) => resources.sort())]).toEqual([
    "unhealthy",
    [["client", "web"]],
  ]);
  expect(
    statusOf(
      undefined,
      twoReplicas,
      rejecting((app) => `no ${app}`),
    ).rejections,
  ).toHaveLength(2);
});

test("a meshed pod that no replica lists is not connected, unless it is just starting", () => {
  expect(statusOf(undefined, twoReplicas, unlisted)).toMatchObject({
    verdict: "unhealthy",
    rows: ["client true", "web false"],
  });
  const starting = editPod("web", (pod) => {
    makeUnready(pod);
    pod.metadata.creationTimestamp = "2999-01-01T00:00:00Z";
  });
  expect(statusOf(undefined, twoReplicas, unlisted, starting)).toMatchObject({
    verdict: "healthy",
    rows: ["client true"],
  });
});

test("replicas that do not answer make it unknown, and no proxy is called cut off", () => {
  expect(statusOf(undefined, twoReplicas, failing(/^istiod-/, "no answer", "mute"))).toMatchObject({
    verdict: "unknown",
    rows: ["client true", "web true"],
  });
  expect(statusOf(undefined, twoReplicas, lose(/^list pods/)).verdict).toBe("unknown");
});

test("a tenant's answer comes from their own Envoys", () => {
  expect(statusOf(undefined, asTenant)).toMatchObject({ verdict: "healthy", rows: ["client true", "web true"] });
  expect(statusOf(undefined, asTenant, streamClosed("web"))).toMatchObject({
    verdict: "unhealthy",
    rows: ["client true", "web false"],
  });
});

test("for a workload, what its proxy holds is compared with what is served", () => {
  const changed = edit(/^xds \S+ as web-/, ({ resources }) => {
    resources.find(({ type }) => type === "cds").body.connect_timeout = "77s";
  });
  expect(statusOf("web", twoReplicas).proxies).toMatchObject([{ types: { cds: { state: "accepted" } } }]);
  expect(statusOf("web", twoReplicas, changed).proxies).toMatchObject([{ types: { cds: { state: "stale" } } }]);
});

test.each(["operator", "tenant"])("the %s finds a workload's rejection that istiod has forgotten", (user) => {
  const { verdict, rejections } = statusOf("client", recorded(`nack-forgotten-cluster.${user}`));
  expect(verdict).toBe("unhealthy");
  expect(rejections).toMatchObject([{ type: "cds", text: expect.stringContaining("acme.options") }]);
});

test("a recording of the status replays, and a damaged one is refused", async () => {
  const recording = JSON.parse(
    readFileSync(new URL("../../recordings/istio/healthy-two-replicas.operator.json", import.meta.url), "utf8"),
  );
  const replay = (question) =>
    run(["replay", scratchFile("status.json", JSON.stringify({ ...recording, command: "xds status", question }))]);
  const [sound, damaged] = await Promise.all([
    replay({ namespace: recording.question.namespace, maxPods: 10 }),
    replay({ envoys: 1 }),
  ]);
  expect(sound).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^PROXY +STREAM +CDS +EDS +LDS +RDS +ISTIOD +VERSION\nclient-\S+ +connected/),
  });
  expectFailure(damaged, 2, /question is damaged/, /./);
});

test.each([
  [["deploy/web", "--admin", "localhost:1"], /take no workload/],
  [["deploy/web", "-A"], /takes no -A/],
  [["--xds", "localhost:1"], /No Envoy was named/],
])("xds status %j is refused", async (args, cause) => {
  expectFailure(await run(["xds", "status", ...args]), 2, cause, /./);
});
