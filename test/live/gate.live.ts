import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import type { Mesh } from "./lab.js";
import { networking, openShop, policy, type Shop, security, sendTo } from "./shop.js";

const FLIPS = Number(process.env.MESHDX_FLIPS ?? 20);

describe.each<Mesh>(["linkerd", "istio"])("%s", (mesh) => {
  let shop: Shop;
  beforeAll(async () => {
    shop = await openShop(mesh, "gate");
  }, 300_000);
  afterAll(() => shop.close(), 300_000);

  const routeTo = async (backend: string) => {
    const file = shop.file("route.yaml", sendTo(mesh, backend));
    await shop.kubectl("apply", "-f", file);
    return file;
  };

  /** It prints how long after the real call the gate passed. That depends on the machine, so only the order is held to. */
  async function flip(label: string) {
    await shop.judge(["gate", "-f", await routeTo("web-v1")]);
    const { changes, stop } = shop.watchCalls();
    onTestFinished(stop);
    await expect.poll(() => changes.at(-1)?.answer, { timeout: 30_000 }).toBe("web-v1");
    const delays: number[] = [];
    for (let round = 0; round < FLIPS; round++) {
      const backend = round % 2 === 0 ? "web-v2" : "web-v1";
      const { exitCode, found, endedAt } = await shop.judge(["gate", "-f", await routeTo(backend)]);
      expect({ exitCode, found }).toEqual({ exitCode: 0, found: [] });
      await expect.poll(() => changes.at(-1)?.answer, { timeout: 30_000, interval: 20 }).toBe(backend);
      const { lastOldAt, firstNewAt } = changes.at(-1);
      expect(lastOldAt).toBeLessThan(endedAt);
      delays.push(endedAt - firstNewAt);
    }
    delays.sort((a, b) => a - b);
    console.log(
      `${mesh}, ${label}: passed ${delays[0]} to ${delays.at(-1)} ms after the call changed, median ${delays[FLIPS >> 1]}; ${delays.filter((ms) => ms > 2000).length} of ${FLIPS} over 2 s`,
    );
  }

  /** Another namespace's route changes three times a second. */
  async function churn() {
    const other = `${shop.ns}-churn`;
    const [kind, patch] =
      mesh === "istio"
        ? [
            "networking.istio.io/v1/namespaces/$NS/virtualservices",
            '[{"op": "replace", "path": "/spec/http/0/timeout", "value": "%s"}]',
          ]
        : [
            "gateway.networking.k8s.io/v1/namespaces/$NS/httproutes",
            '[{"op": "replace", "path": "/spec/rules/0/timeouts/request", "value": "%s"}]',
          ];
    await shop.sh(`namespace ${other}; ns=${other}; service web "app: web"; apply <<<'${sendTo(mesh, "web")}'`);
    const running =
      shop.sh(`kubectl proxy --unix-socket ${shop.folder}/api >/dev/null & trap "kill $!" EXIT; NS=${other}; sleep 1
      for ((turn = 1; turn < 9999; turn++)); do
        [[ ! -e ${shop.folder}/calm ]] || break
        curl -sf --unix-socket ${shop.folder}/api -X PATCH -H 'content-type: application/json-patch+json' -d "$(printf '${patch}' "$turn"s)" "http://localhost/apis/${kind}/web" >/dev/null
        sleep 0.3
      done; rm ${shop.folder}/calm; kubectl delete namespace ${other}`);
    onTestFinished(async () => {
      shop.file("calm");
      await running;
    }, 120_000);
    await sleep(2000);
  }

  test("it passes after the real call has changed, and never before", () => flip("quiet"));

  test("the same under unrelated churn", async () => {
    await churn();
    await flip("under churn");
  });

  test.runIf(mesh === "istio")("the same with a debounce of 10 s", async () => {
    const debounce = (setting: string) =>
      shop.sh(`control set env deploy/istiod PILOT_DEBOUNCE_AFTER${setting}; settle_istiod 1`);
    onTestFinished(async () => void (await debounce("-")), 300_000);
    await debounce("=10s");
    await flip("10 s debounce");
  });

  test("a tenant's gate passes too, and says what it could not see", async () => {
    const { exitCode, report } = await shop.judge(["gate", "-f", await routeTo("web-v2")], shop.tenant);
    expect([exitCode, report.notChecked.map(({ what }) => what)]).toEqual([
      0,
      expect.arrayContaining(["control-plane"]),
    ]);
    expect(await shop.sh("in_caller curl -s http://web/")).toMatch(/^web-v2/);
  });

  test("a file that was not applied does not pass", async () => {
    const { exitCode, found } = await shop.judge([
      "gate",
      "-f",
      shop.file("other.yaml", sendTo(mesh, "web")),
      "--timeout",
      "3s",
    ]);
    expect([exitCode, found]).toEqual([1, [expect.stringMatching(/^kube\/not-written/)]]);
  });

  test("a canary that turns its callers away is worse than the rest", async () => {
    await shop.kubectl("delete", "-f", await routeTo("web"));
    const onCanary = "{matchLabels: {app: web, version: v2}}";
    const rule = (isOpen: boolean) =>
      mesh === "istio"
        ? security("AuthorizationPolicy", "canary", `selector: ${onCanary}, rules: [${isOpen ? "{}" : ""}]`)
        : policy(
            "Server",
            "canary",
            `podSelector: ${onCanary}, port: http, accessPolicy: ${isOpen ? "all-unauthenticated" : "deny"}`,
          );
    const { stop } = shop.watchCalls();
    onTestFinished(stop);
    const outcomes = [];
    for (const isOpen of [true, false]) {
      const file = shop.file("canary.yaml", rule(isOpen));
      await shop.kubectl("apply", "-f", file);
      outcomes.push((await shop.judge(["gate", "-f", file, "--canary", "version=v2", "--window", "4s"])).found);
    }
    await shop.kubectl("delete", "-f", `${shop.folder}/canary.yaml`);
    expect(outcomes).toEqual([[], ["change/canary-worse Deployment/web-v2"]]);
  });

  test("a bad change trips guard, and applying the rollback mends the call", async () => {
    const gated = async (backend: string) => {
      const { stderr, exitCode } = await shop.judge(["gate", "-f", await routeTo(backend), "--record"]);
      expect(exitCode).toBe(0);
      return /version (\S+)\./.exec(stderr)?.[1];
    };
    const [first, second] = [await gated("web-v1"), await gated("web-v2")];
    const watching = shop.judge(["guard", "--for", "2m", "--interval", "2s", "--tolerance", "3s"]);
    await sleep(4000);
    await routeTo("web-v3");
    const { exitCode, found, report } = await watching;
    expect([exitCode, found[0], report.guard.rollback.version]).toEqual([
      1,
      expect.stringMatching(/(HTTPRoute|VirtualService)\/web$/),
      second,
    ]);
    expect(await shop.sh("send")).toMatch(/^50/);

    onTestFinished(async () => void (await shop.sh("k scale deploy/web-v2 --replicas=1; ready")), 120_000);
    await shop.sh("k scale deploy/web-v2 --replicas=0; retry no_ready_endpoint web-v2");
    const plan = await shop.ask(["history", "rollback", "-n", shop.ns]);
    expect(plan).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(new RegExp(`${first}.*${second}`, "s")) });
    const file = shop.file("rollback.yaml", plan.stdout);
    await shop.kubectl("apply", "-f", file);
    expect((await shop.judge(["gate", "-f", file])).found).toEqual([]);
    expect(await shop.sh("in_caller curl -s http://web/")).toMatch(/^web-v1/);
    if (process.env.MESHDX_KEEP)
      cpSync(join(shop.folder, "history"), join(process.env.MESHDX_KEEP, mesh), { recursive: true });
    const compared = await shop.ask(["diff", first, second]);
    expect(compared).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/web-v1.*web-v2/s) });
  });

  test.runIf(mesh === "istio")("a rejected change trips guard", async () => {
    const patch =
      "{applyTo: LISTENER, match: {context: SIDECAR_INBOUND}, patch: {operation: MERGE, value: {listener_filters: [{name: envoy.filters.listener.proxy_protocol}]}}}";
    const file = shop.file("filter.yaml", networking("EnvoyFilter", "tweak", `configPatches: [${patch}]`));
    const watching = shop.judge(["guard", "--for", "2m", "--interval", "2s", "--tolerance", "3s"]);
    await sleep(5000);
    await shop.kubectl("apply", "-f", file);
    onTestFinished(() => shop.kubectl("delete", "-f", file));
    const { exitCode, found, report } = await watching;
    expect([exitCode, found]).toEqual([1, ["istio/config-rejected EnvoyFilter/tweak"]]);
    expect(report.guard.signals.find(({ name }) => name === "nacks").state).not.toBe("ok");
  });

  test("a lock-out trips guard, though it works as written", async () => {
    const onWeb = "{matchLabels: {app: web}}";
    const file = shop.file(
      "closed.yaml",
      mesh === "istio"
        ? security("AuthorizationPolicy", "closed", `selector: ${onWeb}`)
        : policy("Server", "closed", `podSelector: ${onWeb}, port: http`),
    );
    onTestFinished(shop.watchCalls().stop);
    await shop.kubectl("apply", "-f", file);
    onTestFinished(() => shop.kubectl("delete", "-f", file));
    const { exitCode, found } = await shop.judge(["guard", "--for", "1m", "--interval", "2s", "--tolerance", "3s"]);
    expect([exitCode, found[0]]).toEqual([1, expect.stringMatching(/^change\/calls-denied Deployment\/web-v/)]);
  });

  test("a rollback takes away an annotation, whether an apply or a hand added it", async () => {
    const key = mesh === "istio" ? "networking.istio.io/exportTo" : "timeout.linkerd.io/request";
    const value = mesh === "istio" ? "." : "5s";
    const apply = (annotations: string) =>
      shop.sh(
        `apply <<<'{apiVersion: v1, kind: Service, metadata: {name: spare, annotations: {${annotations}}}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}}'`,
      );
    onTestFinished(() => shop.kubectl("delete", "service/spare"));
    await apply("");
    await shop.judge(["gate", "--record"]);
    for (const add of [
      () => shop.kubectl("annotate", "service/spare", `${key}=${value}`),
      () => apply(`${key}: "${value}"`),
    ]) {
      await add();
      const { stdout } = await shop.ask(["history", "rollback", "latest", "-n", shop.ns]);
      const patch = /kubectl .* patch .*/.exec(stdout)?.[0];
      await (patch ? shop.sh(patch) : shop.kubectl("apply", "-f", shop.file("rollback.yaml", stdout)));
      expect(await shop.sh("k get service/spare -o json | jq -c '.metadata.annotations | keys'")).not.toContain(key);
    }
  });

  test("a rolling update does not trip guard", async () => {
    const watching = shop.judge(["guard", "--for", "25s", "--interval", "2s"]);
    await sleep(3000);
    await shop.sh("k rollout restart deploy; ready");
    const { exitCode, found } = await watching;
    expect({ exitCode, found }).toEqual({ exitCode: 0, found: [] });
  });

  test("the history in ConfigMaps keeps what two writers add at once", async () => {
    const store = ["--store", `configmap:${shop.ns}`];
    await Promise.all(
      ["a", "b"].map((note) => shop.ask(["history", "record", "-n", shop.ns, "--note", note, ...store], shop.admin)),
    );
    const { stdout, exitCode } = await shop.ask(["history", "list", ...store, "-o", "json"]);
    expect([exitCode, [...stdout.matchAll(/"note": "(\w)"/g)].map(([, note]) => note).sort()]).toEqual([0, ["a", "b"]]);
  });

  test("with a stale replica it does not pass, and names the replica", async () => {
    const [name, scale] = mesh === "istio" ? ["istiod", "scale_istiod"] : ["destination", "scale destination"];
    await shop.judge(["gate", "-f", await routeTo("web-v1")]);
    const stale = await shop.sh(`${scale} 2; pods=($(replicas ${name})); cut_off "\${pods[0]}"; echo "\${pods[0]}"`);
    onTestFinished(async () => {
      await shop.sh(
        `cmd_exec iptables -D OUTPUT -d "$(replica_ip ${stale})" -p tcp --sport 6443 -j DROP; control delete pod ${stale} --grace-period=1; ${scale} 1; rm -r "$broken"`,
      );
    }, 300_000);
    const { exitCode, report } = await shop.judge(["gate", "-f", await routeTo("web-v2"), "--timeout", "8s"]);
    expect([exitCode, report.findings[0]?.rule, report.findings[0]?.message]).toEqual([
      1,
      "change/not-converged",
      expect.stringContaining(stale),
    ]);
  });
});
