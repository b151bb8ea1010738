import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { IdentityChange } from "../../src/inspect/identity-timeline.js";
import type { IdentityView } from "../../src/inspect/identity-view.js";
import { jsonLines, recordedText, type Started, start, tapOutput } from "../commands/linkerd/tap-process.js";
import { cause, clear, connect, shell } from "./lab.js";
import { captureRawTap } from "./tap-capture.js";

const FIXTURE = resolve("test/live/fixtures/linkerd/tapped.sh");
const NS = "linkerd-tapped";
const RECORD = process.env.MESHDX_RECORD === "1";
/** The tap API says nothing when its proxies have begun to listen. */
const SETTLE_MS = 3000;

const folder = mkdtempSync(join(tmpdir(), "meshdx-live-"));
const file = (name: string): string => join(folder, name.replace("/", "-"));
let kubeconfigs: { operator: string; tenant: string };

const inLab = (code: string): Promise<string> => shell(code, `load_scenario "$1"; ${code}`, FIXTURE);
const meshdx = (args: string, user: "operator" | "tenant" = "operator"): Started =>
  start(["linkerd", ...args.split(" "), "--timeout", "30s"], { KUBECONFIG: kubeconfigs[user] });

function keep(name: string): void {
  if (!RECORD) return;
  mkdirSync(join("test/recordings", name, ".."), { recursive: true });
  copyFileSync(file(name), join("test/recordings", `${name}.json`));
}

/** Runs several taps over the same calls. Each is saved under its name, and must replay alike. */
async function taps<Name extends string>(calls: string, commands: Record<Name, string>) {
  const runs = Object.entries<string>(commands).map(([name, args]) => {
    const user = name.includes("tenant") ? "tenant" : "operator";
    return { name, run: meshdx(`tap ${args} -n ${NS} -o json --duration 16s --save ${file(`tap/${name}`)}`, user) };
  });
  await Promise.all(runs.map(({ run }) => run.until("Tapping")));
  await sleep(SETTLE_MS);
  await inLab(calls);
  const results = await Promise.all(runs.map(({ run }) => run.done));
  for (const [index, { name }] of runs.entries()) {
    const { stdout, exitCode } = await start(["replay", file(`tap/${name}`), "-o", "json"]).done;
    expect(results[index]).toMatchObject({ stdout, exitCode });
    expect(stdout + recordedText(file(`tap/${name}`))).not.toContain("made-up-secret");
    // That one is only compared with the other tool, here.
    if (name !== "namespace") keep(`tap/${name}`);
  }
  const outputs = results.map((result, index) => [runs[index]?.name, tapOutput(result)]);
  return Object.fromEntries(outputs) as Record<Name, ReturnType<typeof tapOutput>>;
}

beforeAll(async () => {
  kubeconfigs = await connect("linkerd");
  await shell("install viz", 'kubectl get apiservice v1alpha1.tap.linkerd.io >/dev/null 2>&1 || "$0" viz');
  await clear(FIXTURE);
  await cause(FIXTURE);
}, 600_000);

afterAll(async () => {
  rmSync(folder, { recursive: true });
  await clear(FIXTURE);
}, 600_000);

describe("tap", () => {
  test("agrees with linkerd viz tap on the same traffic", async () => {
    const theirs = inLab(`timeout 20 linkerd viz tap --api-addr 127.0.0.1:1 ns/${NS} -o json | jq -c . || true`);
    const { namespace } = await taps("good_calls; bad_calls", { namespace: `ns/${NS}` });
    type Step = {
      id: { base: number; stream: number };
      method?: string;
      authority?: string;
      path?: string;
      httpStatus?: number;
      grpcStatusCode?: number;
    };
    type Peer = { ip: string; port: number; metadata: Record<string, string> };
    type Event = {
      proxyDirection: string;
      source: Peer;
      destination: Peer;
      routeMeta: { route?: string } | null;
    } & Partial<Record<"requestInitEvent" | "responseInitEvent" | "responseEndEvent", Step>>;
    const events = jsonLines<Event>(await theirs);
    const expected = events.flatMap(({ proxyDirection, source, destination, routeMeta, requestInitEvent: request }) => {
      if (!request || request.path === "/healthz") return [];
      const stepOf = (kind: "responseInitEvent" | "responseEndEvent"): Step | undefined =>
        events.find(
          (other) =>
            other.source.port === source.port &&
            other.proxyDirection === proxyDirection &&
            JSON.stringify(other[kind]?.id) === JSON.stringify(request.id),
        )?.[kind];
      const sockets = [source, destination].map(({ ip, port }) => `${ip}:${port}`);
      const identity = source.metadata.client_id ?? destination.metadata.server_id;
      const route = routeMeta?.route ?? destination.metadata.route_name;
      const { method, authority, path } = request;
      return [
        [
          proxyDirection.toLowerCase(),
          ...sockets,
          method,
          authority,
          path,
          route,
          identity,
          stepOf("responseInitEvent")?.httpStatus,
          stepOf("responseEndEvent")?.grpcStatusCode === 14,
        ].join(" "),
      ];
    });
    const ours = namespace.requests.map(
      ({ direction, source, destination, method, authority, path, route, httpStatus, status }) =>
        [
          direction,
          source.address,
          destination.address,
          method,
          authority,
          path,
          route,
          (direction === "inbound" ? source : destination).identity,
          httpStatus,
          status === "Unavailable",
        ].join(" "),
    );
    expect(expected.length).toBeGreaterThan(20);
    expect(ours.sort()).toEqual(expected.sort());
  });

  test("attributes each failure, and counts those that it cannot see", async () => {
    const seen = await taps("good_calls; bad_calls", {
      "caller-tenant": "deploy/client",
      denied: "svc/vault",
      "closed-port": "svc/closed:80",
      routed: "svc/routed --from deploy/client",
      filtered: "deploy/client --to deploy/web -X GET --path /status --status 5xx",
    });
    expect(seen["caller-tenant"].blamed).toEqual([
      "GET closed/ 502 behavior",
      "GET routed/delay/900 no-response behavior",
      "GET vault/ 403 policy",
      "GET web/delay/2000 timeout undetermined",
      "GET web/status/503 503 application",
      "HEAD web/status/403 403 application",
      "POST rpc:9090/lab.Echo/Status14 Unavailable application",
    ]);
    expect(seen.denied).toMatchObject({
      exitCode: 1,
      requests: [],
      summary: { counted: [{ axis: "policy", count: 1 }] },
    });
    expect(seen["closed-port"]).toMatchObject({ exitCode: 1, blamed: ["GET closed/ 502 behavior"] });
    expect(seen.routed.requests.map(({ path }) => path)).toEqual(["/ok", "/delay/900"]);
    expect(seen.filtered).toMatchObject({ exitCode: 3, requests: [{ path: "/status/503" }] });
  });

  test("is healthy for good calls and the application's own errors, and not for no calls", async () => {
    const raw = RECORD ? captureRawTap(kubeconfigs.operator, NS, 14_000) : undefined;
    const seen = await taps("good_calls; calls 'get http://web/status/500'", {
      healthy: "deploy/web",
      idle: "deploy/vault",
    });
    await raw;
    expect(seen.healthy).toMatchObject({ exitCode: 0, summary: { succeeded: 3, failed: 1 } });
    expect(seen.idle).toMatchObject({ exitCode: 3, summary: { unknowns: [{ what: "traffic" }] } });
  });

  test("says what to do about a pod that cannot be tapped", async () => {
    const { exitCode, stderr } = await meshdx(`tap deploy/private -n ${NS}`).done;
    expect(exitCode).toBe(3);
    expect(stderr).toMatch(/disable-tap[\s\S]*rollout restart deploy\/private/);
  });

  test("--watch survives a restart of the tap server", async () => {
    const run = meshdx(`tap svc/web -n ${NS} -o json --watch --limit 1 --duration 3m`);
    await run.until("Tapping");
    await sleep(SETTLE_MS);
    await inLab("kubectl -n linkerd-viz delete pod -l component=tap --grace-period=1");
    await run.until('"break"');
    while (!(await Promise.race([run.done, sleep(1000)]))) await inLab("calls 'get http://web/'");
    expect(tapOutput(await run.done)).toMatchObject({ exitCode: 3, requests: [{ status: "200" }] });
  });
});

describe("identity", () => {
  let address = "";
  const token = async (name: string, command: string): Promise<string> => {
    writeFileSync(file(name), await inLab(command));
    return `--certify --token-file ${file(name)}`;
  };
  const good = (): Promise<string> => token("token", "k create token web --audience identity.l5d.io");

  async function identity(
    name: string,
    args: string,
    user?: "tenant",
  ): Promise<IdentityView & { exitCode: number | null }> {
    const saved = file(`identity/${name}`);
    const { exitCode, stdout, stderr } = await meshdx(`identity ${args} -o json --save ${saved}`, user).done;
    const tokenFile = /--token-file (\S+)/.exec(args)?.[1];
    const signature = tokenFile ? readFileSync(tokenFile, "utf8").trim().slice(-20) : "PRIVATE KEY";
    expect(stdout + stderr + recordedText(saved)).not.toContain(signature);
    keep(`identity/${name}`);
    return { ...JSON.parse(stdout), exitCode };
  }

  beforeAll(async () => {
    const kubectl = (await inLab("command -v kubectl")).trim();
    const forward = spawn(kubectl, [
      "--kubeconfig",
      kubeconfigs.operator,
      "-n",
      "linkerd",
      "port-forward",
      "deploy/linkerd-identity",
      ":8080",
    ]);
    address = /127\.0\.0\.1:\d+/.exec(String(await once(forward.stdout, "data")))?.[0] ?? "";
    return () => void forward.kill();
  }, 60_000);

  test("shows each proxy's certificate, to an operator and to a tenant", async () => {
    const held = Array(4).fill({ certificate: "held" });
    expect(await identity("namespace", `-n ${NS}`)).toMatchObject({
      exitCode: 0,
      anchors: [{}],
      issuer: [{}],
      proxies: held,
    });
    expect(await identity("tenant", `svc/web --from deploy/client -n ${NS}`, "tenant")).toMatchObject({
      exitCode: 0,
      notChecked: [{ what: "control-plane" }],
    });
  });

  test("--certify returns a valid chain, and without anchors an unverified one", async () => {
    const certify = await good();
    const outcome = (exitCode: number, outcome: string) => ({ exitCode, certification: { outcome } });
    writeFileSync(
      file("anchors"),
      await inLab("kubectl -n linkerd get cm linkerd-identity-trust-roots -o jsonpath='{.data.ca-bundle\\.crt}'"),
    );
    expect(await identity("certified", `deploy/web -n ${NS} ${certify}`)).toMatchObject(outcome(0, "valid"));
    expect(
      await identity("direct", `--identity ${address} ${certify} --trust-anchors ${file("anchors")}`),
    ).toMatchObject(outcome(0, "valid"));
    expect(await identity("unverified", `--identity ${address} ${certify}`)).toMatchObject(outcome(3, "unverified"));
    expect(await identity("able-to-sign", `--identity ${address}`)).toMatchObject(outcome(0, "able-to-sign"));
  });

  test.each([
    ["wrong-audience", "k create token web --audience other", "", /its audience is other/],
    ["not-a-jwt", "echo 0123456789-not-a-real-token", " --name a.b.c", /not a JSON Web Token/],
    [
      "account-deleted",
      "k create sa gone >&2; k create token gone --audience identity.l5d.io; k delete sa gone >&2; sleep 2",
      "",
      /has been deleted/,
    ],
    ["dotted-account", "k create sa a.b >&2; k create token a.b --audience identity.l5d.io", "", /no DNS label/],
    ["wrong-identity", "k create token web", " --name a.b.c", /entitles its holder to web\.linkerd-tapped/],
  ])("explains the refusal %s", async (name, command, more, meaning) => {
    const view = await identity(name, `--identity ${address} ${await token("token", command)}${more}`);
    expect(view.exitCode).toBe(1);
    expect(view.certification?.refusal?.meaning).toMatch(meaning);
  });

  test("an expired issuer is found, explained, and seen to come and go by --watch", async () => {
    const certify = await good();
    const watch = meshdx(`identity deploy/web -n ${NS} -o json --watch --interval 5s --save ${file("identity/watch")}`);
    await watch.until('"verdict"');
    try {
      await cause("linkerd/issuer-expired");
      const refused = { exitCode: 1, certification: { refusal: { reason: "issuer" } } };
      const [view, direct] = await Promise.all([
        identity("issuer-expired", `deploy/web-v1 -n linkerd-issuer-expired ${certify}`),
        identity("issuer-expired-direct", `--identity ${address}`),
        watch.until('"unhealthy"'),
      ]);
      expect(view).toMatchObject({ ...refused, findings: [{ rule: "linkerd/issuer-expiry" }] });
      expect(direct).toMatchObject(refused);
    } finally {
      await clear("linkerd/issuer-expired");
      await Promise.race([watch.until('"changed","subject":"identity","detail":"healthy"'), sleep(30_000)]);
      watch.child.kill("SIGINT");
    }
    const { exitCode, stdout } = await watch.done;
    const verdicts = jsonLines<IdentityChange>(stdout).flatMap(({ type, detail }) =>
      type === "verdict" && detail !== "unknown" ? [detail] : [],
    );
    expect(verdicts.join(" ")).toMatch(/^(healthy )+(unhealthy )+healthy$/);
    expect(await start(["replay", file("identity/watch"), "-o", "json"]).done).toMatchObject({ exitCode, stdout });
    keep("identity/watch");
  });
});
