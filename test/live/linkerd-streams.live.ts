import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { hasCount, Running } from "../commands/linkerd/running.js";
import { fieldsOf } from "./go-json.js";
import { cause, clear, connect, labHome } from "./lab.js";
import { run } from "./run.js";

const FIXTURE = join(import.meta.dirname, "fixtures/linkerd/streams.sh");
const NAMESPACE = "linkerd-streams";
const folder = mkdtempSync(join(tmpdir(), "meshdx-streams-"));
const authority = (name: string): string => `${name}.${NAMESPACE}.svc.cluster.local:80`;
let users: { operator: string; tenant: string };

/** Runs shell code as the lab's administrator, with the scenario helpers. */
async function shell(code: string): Promise<string> {
  const prelude = `eval "$("$MESHDX_LAB" env)"; source "$LAB_HOME/scenario.sh"; ns=${NAMESPACE}
    LAB_STATE=$(dirname "$KUBECONFIG"); source "$0"; cmd_exec() { "$MESHDX_LAB" exec "$@"; }; retry() { until "$@"; do sleep 1; done; }`;
  const helpers = join(import.meta.dirname, "scenarios/control-plane.sh");
  const { exitCode, stdout, stderr } = await run("bash", ["-ec", `${prelude}; ${code}`, helpers], 300_000, {
    LAB_HOME: labHome,
  });
  expect(exitCode, stderr).toBe(0);
  return stdout.trim();
}

const diagnostics = async (words: string) => JSON.parse(await shell(`linkerd diagnostics ${words}`));

function start(name: string, words: string, kubeconfig = users.operator): Running {
  const file = join(folder, `${name}.json`);
  const args = ["linkerd", ...words.split(" "), "-n", NAMESPACE, "-o", "json", "--timeout", "20s", "--save", file];
  const running = new Running(args, kubeconfig);
  onTestFinished(() => void running.child.kill());
  return running;
}

/** Checks that the recording replays to the same output, and keeps it for `npm test` on request. */
async function finish(name: string, running: Running, keep = true) {
  const { exitCode, stdout, stderr } = await running.done;
  expect(stderr).toBe("");
  expect(stdout).not.toContain("s3cr3t");
  const file = join(folder, `${name}.json`);
  const replayed = await new Running(["replay", file, "-o", "json"]).done;
  expect(replayed.stdout.replace('"type": "recording"', '"type": "live"')).toBe(stdout);
  expect(replayed.exitCode).toBe(exitCode);
  if (keep && process.env.MESHDX_RECORD === "1")
    copyFileSync(file, join(import.meta.dirname, `../recordings/streams/${name}.json`));
  return { exitCode, stdout };
}

async function ask(name: string, words: string, kubeconfig?: string) {
  const { exitCode, stdout } = await finish(name, start(name, words, kubeconfig));
  return { exitCode, ...JSON.parse(stdout) };
}

beforeAll(async () => {
  users = await connect("linkerd");
  await clear(FIXTURE);
  await cause(FIXTURE);
}, 600_000);

afterAll(async () => {
  rmSync(folder, { recursive: true });
  await clear(FIXTURE);
}, 600_000);

describe("agrees with linkerd diagnostics", () => {
  test("endpoints", async () => {
    const [theirs, ours] = await Promise.all([
      diagnostics(`endpoints -o json ${authority("web")}`),
      ask("endpoints-web", "endpoints svc/web"),
    ]);
    const [{ endpoints, answers }] = ours.sections;
    expect(ours.exitCode).toBe(0);
    expect(endpoints).toHaveLength(theirs.length);
    const [{ ip, port, pod, weight, labels, namespace, service, http2 }] = theirs;
    const all = { ...labels, namespace, service: service.split(".")[0] };
    expect(endpoints[0]).toMatchObject({ address: `${ip}:${port}`, pod, weight, labels: all });
    expect(fieldsOf(answers[0].frames[0].add.addrs[0].http2)).toEqual(fieldsOf(http2));
  });

  test.for([
    ["books", 0],
    ["flawed", 1],
    ["web", 0],
  ] as const)("profile of %s", async ([name, exitCode]) => {
    const theirs = await diagnostics(`profile ${authority(name)}`);
    const ours = await ask(`profile-${name}`, `profile svc/${name}`);
    expect(fieldsOf(ours.sections[0].answers[0].frames[0])).toEqual(fieldsOf(theirs));
    expect(ours.exitCode).toBe(exitCode);
  });

  test("profile of a pod's address", async () => {
    const address = `${await shell("k get pod -l app=web -o jsonpath='{.items[0].status.podIP}'")}:8080`;
    const ours = await ask("profile-pod", `profile ${address}`);
    expect(fieldsOf(ours.sections[0].answers[0].frames[0])).toEqual(fieldsOf(await diagnostics(`profile ${address}`)));
    expect(ours.exitCode).toBe(0);
  });

  test.for(["shop", "books"])("outbound policy of %s", async (name) => {
    const theirs = await diagnostics(`policy -n $ns svc/${name} 80 -o json`);
    const ours = await ask(`policy-${name}`, `policy svc/${name}:80`);
    expect(fieldsOf(ours.sections[0].answers[0].frames[0])).toEqual(fieldsOf(theirs));
    expect(ours.exitCode).toBe(0);
  });

  test.for([8080, 9090])("inbound policy of port %i", async (port) => {
    const theirs = await diagnostics(`policy -n $ns $(k get pod -l app=web -o name) ${port} -o json`);
    const ours = await ask(`policy-inbound-${port}`, `policy deploy/web:${port}`);
    expect(fieldsOf(ours.sections[0].answers[0].frames[0])).toEqual(fieldsOf(theirs));
    expect(ours.exitCode).toBe(0);
  });
});

describe("agrees with what happens to calls", () => {
  test("allow and deny", async () => {
    expect((await ask("policy-allowed", "policy svc/web --from deploy/client --path /books")).exitCode).toBe(0);
    expect((await ask("policy-denied", "policy deploy/web:http --from deploy/client --path /admin")).exitCode).toBe(1);
  });

  test("an ExternalName is followed", async () => {
    await shell(`k create service externalname alias --external-name web.$ns.svc.cluster.local`);
    const { exitCode, sections } = await ask("endpoints-alias", "endpoints alias:80");
    expect([exitCode, sections[0].authority]).toEqual([0, authority("web")]);
  });

  test("retries", async () => {
    await shell(
      "k exec deploy/client -c app -- curl -s -m 20 http://books/books http://books/books http://books/status/500",
    );
    const { sections } = await ask("profile-traffic", "profile svc/books --from deploy/client --path /books");
    const [list, rest] = sections[0].traffic.routes;
    expect(list).toMatchObject({ name: "list", requests: 2, retries: 0 });
    expect(rest).toMatchObject({ name: "rest", requests: 1, budgetSkips: 1 });
    expect(rest.retries).toBeGreaterThan(0);
  });

  test("nothing to serve, and no right to ask", async () => {
    expect((await ask("endpoints-empty", "endpoints svc/empty")).exitCode).toBe(1);
    expect((await ask("endpoints-missing", "endpoints svc/wbe")).exitCode).toBe(1);
    expect((await ask("endpoints-tenant", "endpoints svc/web", users.tenant)).exitCode).toBe(3);
  });
});

describe("a changing mesh", () => {
  test("a watch shows a scale up and a scale to zero", async () => {
    const watch = start("watch-scale", "endpoints svc/web --watch");
    await watch.next(hasCount(1));
    await shell("k scale deploy/web --replicas=2");
    await watch.next(hasCount(2));
    await shell("k scale deploy/web --replicas=0");
    await watch.next(hasCount(0));
    await watch.interrupt();
    expect((await finish("watch-scale", watch)).exitCode).toBe(1);
    await shell("k scale deploy/web --replicas=1; ready");
  });

  test("a watch shows a real overflow", async () => {
    await shell(
      `apply <<<'{apiVersion: v1, kind: Service, metadata: {name: churn}, spec: {ports: [{name: http, port: 80}]}}'`,
    );
    const watch = start("watch-overflow", "endpoints svc/churn --watch");
    await watch.next(({ type }) => type === "silent");
    // A reader that stalls holds up the watch, and that fills the replica's queue.
    watch.child.stdout.pause();
    await shell(`for swap in {1..250}; do
      jq -nc --arg net 10.244.$((200 + swap % 2)). '{apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4",
        metadata: {name: "churn", labels: {"kubernetes.io/service-name": "churn"}}, ports: [{name: "http", port: 80}],
        endpoints: [range(1; 251) | {addresses: ["\\($net)\\(.)"]}]}'
    done | k apply --server-side -f - >/dev/null`);
    watch.child.stdout.resume();
    expect(await watch.next(({ type }) => type === "end")).toMatchObject({ code: "OK", overflow: true });
    expect(await watch.next(hasCount(250))).toMatchObject({ first: true });
    await watch.interrupt();
    expect((await finish("watch-overflow", watch, false)).exitCode).toBe(1);
  });

  test("a stale replica is marked", async () => {
    onTestFinished(async () => void (await shell("mend_destination")), 300_000);
    await shell(
      `service moving "app: web"; scale destination 2; cut_off $(replicas destination | cut -d' ' -f1); service moving "app: client"`,
    );
    const { exitCode, sections, problems } = await ask("endpoints-stale", "endpoints svc/moving");
    expect([exitCode, problems[0].kind]).toEqual([1, "differs"]);
    const sound = sections[0].answers.find(({ differences }: { differences: string[] }) => differences.length === 0);
    expect(
      (await ask("endpoints-one-replica", `endpoints svc/moving --replica ${sound.replicas[0].slice(-5)}`)).exitCode,
    ).toBe(0);
  });

  test("a watch survives a destination restart", async () => {
    const watch = start("watch-restart", "endpoints svc/web --watch");
    const before = await watch.next(hasCount(1));
    await shell("control rollout restart deploy/linkerd-destination; settle destination 1");
    await watch.next(
      (event) => hasCount(1)(event) && "replica" in event && "replica" in before && event.replica !== before.replica,
    );
    // The old replica's pod has gone by now, and this lets the next look at the replicas notice.
    await sleep(4000);
    await watch.interrupt();
    const { exitCode, stdout } = await finish("watch-restart", watch);
    expect(stdout).toMatch(/"type":"(end|cut)"/);
    expect(stdout).not.toContain('"overflow":true');
    expect(exitCode).toBe(0);
  });
});
