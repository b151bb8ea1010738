import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { pipeline } from "node:stream";
import type { TLSSocket } from "node:tls";
import { describe, expect, onTestFinished, test } from "vitest";
import { kubeconfigText, LocalCluster } from "../support/local-cluster.js";
import { SECRET } from "../support/local-cluster-objects.js";
import { expectFailure, reportOf, run, scratchFile, scratchFolder } from "../support/local-cluster-run.js";
import { selfSigned } from "../support/local-cluster-tls.js";

const HEALTHY = "healthy.operator";
const CALL = ["diagnose", "http://web/", "--from", "deploy/client"];

/** The values of one header, over every request and port-forward. */
function sent({ requests }: LocalCluster, header: string): string[] {
  expect(requests.some(({ url }) => url?.includes("/portforward"))).toBe(true);
  return [...new Set(requests.map(({ headersDistinct }) => headersDistinct[header]?.join(" | ") ?? "none"))];
}

function beside(kubeconfig: string, name: string, content: string): string {
  const path = join(dirname(kubeconfig), name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

test("no kubeconfig", async () => {
  expectFailure(await run(CALL), 2, /There is no kubeconfig at .*\.kube\/config/, /--kubeconfig.*meshdx demo/);
});

test("a wrong context gets the nearest name, and no other context is tried", async () => {
  const cluster = await LocalCluster.serving(HEALTHY);
  expectFailure(
    await cluster.diagnose(["--context", "locla"]),
    2,
    /There is no context "locla"/,
    /closest name is local/,
  );
  expect(cluster.requests.length).toBe(0);
});

test.each([
  ["is cut short", `users:\n- name: ann\n  user: {token: "${SECRET}`, /is not a YAML mapping/],
  ["has a dangling alias", `users:\n- name: ann\n  user:\n    token: *${SECRET}\n`, /is not a YAML mapping/],
  ["is empty", "", /has no current context/],
])("a kubeconfig that %s is refused without being quoted", async (_, content, cause) => {
  const outcome = await run([...CALL, "--kubeconfig", scratchFile("config", content)]);
  expectFailure(outcome, 2, cause, /kubectl config view|--context/);
  expect(outcome.stderr).not.toContain(SECRET);
});

test("in a KUBECONFIG list the first definition wins, and missing files and repeats are skipped", async () => {
  const cluster = await LocalCluster.serving(HEALTHY);
  const namespace = cluster.args[cluster.args.indexOf("-n") + 1];
  const context = `current-context: local\ncontexts:\n- name: local\n  context: {cluster: local, user: local, namespace: ${namespace}}\n`;
  const first = scratchFile("first", context);
  const second = cluster.kubeconfig({ tokenFile: "token" });
  beside(second, "token", "from-file\n");
  const third = scratchFile("third", kubeconfigText({ server: `${cluster.url}/wrong` }, { token: "wrong" }));
  const KUBECONFIG = [join(scratchFolder(), "missing"), first, "", second, first, third].join(delimiter);
  // As in kubectl, an empty --context means the current one, which a script with an unset variable relies on.
  const args = [...cluster.args.filter((arg) => arg !== "-n" && arg !== namespace), "--context", ""];
  expect(await cluster.start(args, { env: { KUBECONFIG } }).done).toMatchObject({ exitCode: 0, stderr: "" });
  expect(sent(cluster, "authorization")).toEqual(["Bearer from-file"]);
});

test("a tokenFile that is missing", async () => {
  const cluster = await LocalCluster.serving(HEALTHY);
  const outcome = await cluster.diagnose(["--kubeconfig", cluster.kubeconfig({ tokenFile: "gone" })]);
  expectFailure(outcome, 2, /credentials of context "local" cannot be used.*gone/, /kubectl auth whoami/);
});

test("a token that cannot be sent is the kubeconfig's fault, and is not quoted", async () => {
  const cluster = await LocalCluster.serving(HEALTHY);
  const outcome = await cluster.diagnose(["--kubeconfig", cluster.kubeconfig({ token: `${SECRET}\nmore` })]);
  expectFailure(outcome, 2, /credentials of context "local" cannot be used/, /kubectl auth whoami/);
  expect(outcome.stderr).not.toContain(SECRET);
});

describe("impersonation", () => {
  test("--as and each --as-group go on every request", async () => {
    const cluster = await LocalCluster.serving(HEALTHY);
    const { exitCode } = await cluster.diagnose(["--as", "Łucja", "--as-group", "dev", "--as-group", "on-call"]);
    expect(exitCode).toBe(0);
    expect(sent(cluster, "impersonate-user").map((name) => Buffer.from(name, "latin1").toString())).toEqual(["Łucja"]);
    expect(sent(cluster, "impersonate-group")).toEqual(["dev | on-call"]);
  });

  test("--as-group alone is refused, since the run would be as someone else than meant", async () => {
    const cluster = await LocalCluster.serving(HEALTHY);
    expectFailure(await cluster.diagnose(["--as-group", "dev"]), 2, /--as-group needs --as/, /only with a user/);
  });
});

describe("a credential plugin", () => {
  async function withPlugin(script: string) {
    const cluster = await LocalCluster.serving(HEALTHY);
    const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "./bin/login", args: [process.execPath] };
    const kubeconfig = cluster.kubeconfig({ exec: { ...exec, env: [{ name: "TOKEN", value: `${SECRET}-exec` }] } });
    const plugin = beside(kubeconfig, "bin/login", `#!/bin/sh\n${script}\n`);
    chmodSync(plugin, 0o700);
    return { cluster, plugin, flags: ["--kubeconfig", kubeconfig] };
  }

  test("is found beside the kubeconfig, and runs once", async () => {
    const { cluster, plugin, flags } = await withPlugin(
      `echo "$KUBERNETES_EXEC_INFO" >> "$0.runs"; echo '{"status":{"token":"'$TOKEN'"}}'`,
    );
    expect(await cluster.diagnose(flags)).toMatchObject({ exitCode: 0, stderr: "" });
    expect(sent(cluster, "authorization")).toEqual([`Bearer ${SECRET}-exec`]);
    expect(JSON.parse(readFileSync(`${plugin}.runs`, "utf8"))).toMatchObject({ kind: "ExecCredential" });
  });

  test.each([
    ["fails", 'echo "$TOKEN"; exit 7', /login exited with 7/],
    ["is killed", "kill -9 $$", /login exited with SIGKILL/],
    ["prints something else", 'echo "token: $TOKEN"', /login printed no ExecCredential/],
    ["prints no credential", `echo '{"status":{}}'`, /login printed no ExecCredential/],
  ])("that %s is named, and nothing is asked anonymously", async (_, script, cause) => {
    const { cluster, flags } = await withPlugin(script);
    const outcome = await cluster.diagnose(flags);
    expectFailure(outcome, 3, cause, /Log in again/);
    expect(outcome.stderr).not.toContain(SECRET);
    expect(cluster.requests.length).toBe(0);
  });

  test("that hangs is named, and ended at the deadline", async () => {
    const { cluster, plugin, flags } = await withPlugin(`: > "$0.started"; exec "$1" -e 'setTimeout(() => {}, 3e5)'`);
    // The plugin shares standard error, so this returns only once it has gone too.
    const outcome = await cluster.diagnose([...flags, "--timeout", "8s"]);
    expectFailure(
      outcome,
      3,
      /No answer came from the credential plugin .*login within the 8s deadline/,
      /Log in again/,
    );
    expect(existsSync(`${plugin}.started`)).toBe(true);
  });
});

describe("TLS", () => {
  const server = selfSigned("api-server");
  const ann = selfSigned("ann");
  const base64 = (text: string) => Buffer.from(text).toString("base64");
  const serving = () => LocalCluster.serving(HEALTHY, { tls: { ...server, ca: ann.cert, requestCert: true } });
  const asAnn = { "client-certificate-data": base64(ann.cert), "client-key-data": base64(ann.key) };

  test("a client certificate logs in, and the authority's file is found beside the kubeconfig", async () => {
    const cluster = await serving();
    const names = new Set();
    cluster.on("request", () => {
      const socket = cluster.requests.at(-1)?.socket as TLSSocket;
      names.add(socket.getPeerCertificate().subject.CN);
    });
    const kubeconfig = cluster.kubeconfig(asAnn, { "certificate-authority": "ca.crt" });
    beside(kubeconfig, "ca.crt", server.cert);
    const outcome = await cluster.diagnose(["--kubeconfig", kubeconfig, "-o", "json"]);
    expect(reportOf(outcome).verdict).toBe("healthy");
    expect([...names]).toEqual(["ann"]);
    expect(sent(cluster, "authorization")).toEqual(["none"]);
  });

  /** A CONNECT proxy that leads to the cluster, whatever is asked for. */
  async function proxyTo(cluster: LocalCluster) {
    const asked = new Set<string>();
    const proxy = createServer().on("connect", ({ url }, near) => {
      asked.add(url);
      near.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(near, connect(Number(new URL(cluster.url).port), "127.0.0.1"), near, () => {});
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    return { asked, address: `127.0.0.1:${proxy.address().port}` };
  }

  test.each([
    ["proxy-url", (address) => [{ "proxy-url": `http://${address}` }, { HTTPS_PROXY: "127.0.0.1:1" }]],
    ["HTTPS_PROXY", (address) => [{}, { HTTPS_PROXY: address, NO_PROXY: "other.invalid" }]],
  ])("%s carries the requests and the port-forwards", async (_, settingsFor) => {
    const cluster = await serving();
    const { asked, address } = await proxyTo(cluster);
    const [settings, env] = settingsFor(address);
    const remote = { server: "https://cluster.invalid:6443", "insecure-skip-tls-verify": true, ...settings };
    const outcome = await cluster.diagnose(["--kubeconfig", cluster.kubeconfig(asAnn, remote)], { env });
    expect(outcome).toMatchObject({ exitCode: 0, stderr: "" });
    expect([[...asked], sent(cluster, "host")]).toEqual([["cluster.invalid:6443"], ["cluster.invalid:6443"]]);
  });

  test("HTTPS_PROXY is not for loopback", async () => {
    const cluster = await serving();
    const { asked, address } = await proxyTo(cluster);
    const kubeconfig = cluster.kubeconfig(asAnn, { "certificate-authority-data": base64(server.cert) });
    const { exitCode } = await cluster.diagnose(["--kubeconfig", kubeconfig], { env: { HTTPS_PROXY: address } });
    expect([exitCode, asked.size]).toEqual([0, 0]);
  });

  test.each([
    ["another authority", { "certificate-authority-data": base64(ann.cert) }],
    ["a quoted false for skipping the check", { "insecure-skip-tls-verify": "false" }],
  ])("with %s the server is not trusted, and is sent nothing", async (_, settings) => {
    const cluster = await serving();
    const outcome = await cluster.diagnose(["--kubeconfig", cluster.kubeconfig(asAnn, settings)]);
    expectFailure(outcome, 3, /Cannot reach the API server.*certificate/, /does not fit the kubeconfig/);
    expect(cluster.requests.length).toBe(0);
  });
});
