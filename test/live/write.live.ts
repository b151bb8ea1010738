import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { isHarmless, watchAuditLog } from "./audit.js";
import { leakProblems } from "./judge.js";
import { cause, clear, connect, readVariables, shell } from "./lab.js";
import { run } from "./run.js";
import { scenarioFiles } from "./scenarios.js";
import { type WriteExpectation, writeProblems } from "./write-judge.js";

const USERS = ["admin", "operator", "tenant", "developer", "check"] as const;
const CASE = ["culprit", "rule", "field", "says", "fields"] as const;
const VARIABLES = [...CASE, ...USERS.map((user) => `expect_${user}`)];
const NOT_WRITTEN = { rule: "kube/not-written", culprit: ".*" };
const RUN_TIMEOUT_MS = 150_000;

const project = fileURLToPath(new URL("../..", import.meta.url));
const meshdx = process.env.MESHDX_BIN || join(project, "bin/meshdx.js");
const patience = process.env.MESHDX_TIMEOUT ? ["--timeout", process.env.MESHDX_TIMEOUT] : [];
const [kubeconfigs] = [await connect("linkerd"), await connect("istio")];
const admin = (await shell("find the admin's kubeconfig", 'echo "$KUBECONFIG"')).trim();

function expectationsOf(variables): Record<(typeof USERS)[number], WriteExpectation> {
  const { culprit = "", expect_admin = culprit ? "error" : "healthy" } = variables;
  const isWebhook = culprit.includes("WebhookConfiguration");
  const reader = culprit ? expect_admin : "forbidden";
  return {
    admin: expect_admin,
    operator: variables.expect_operator ?? reader,
    // The lab's own scenarios do not say what a user without sight of the webhooks can tell.
    tenant: variables.expect_tenant ?? (isWebhook && !variables.rule ? "any" : reader),
    developer: variables.expect_developer ?? (isWebhook ? "any" : expect_admin),
    check: variables.expect_check ?? (isWebhook ? expect_admin : "healthy"),
  };
}

/** All that a write could have changed in the scenario's namespaces. */
const stored = (namespace: string) =>
  shell(
    "read the namespace",
    `kubectl get namespace "$1-2" --ignore-not-found -o name
     kubectl -n "$1" get -o json services,deployments,secrets,serviceprofiles,servers,authorizationpolicies.policy.linkerd.io,\\
httproutes.gateway.networking.k8s.io,virtualservices,destinationrules,gateways.networking.istio.io |
       jq -c '.items[] | [.kind, .metadata.name, .metadata.annotations, .spec]'`,
    namespace,
  );

const grantWrites = (namespace: string) =>
  shell(
    "let the readers write",
    `kubectl -n "$1" create rolebinding writers --clusterrole=cluster-admin --user=tenant --user=operator
     until kubectl -n "$1" auth can-i create services --as tenant; do sleep 0.2; done`,
    namespace,
  );

async function testScenario(mesh: string, name: string, file: string, variables): Promise<void> {
  const call = await cause(file);
  const { namespace } = call;
  const expectations = expectationsOf(variables);
  const wanted = Object.fromEntries(CASE.map((key) => [key, variables[key]]));
  const scratch = mkdtempSync(join(tmpdir(), "meshdx-live-"));
  const saved = join(scratch, "recording.json");
  // Under a relative name, so that a recording holds no local path.
  copyFileSync(call.manifest, join(scratch, "change.yaml"));
  const [problems, recordings] = [[], new Map<string, string>()];

  async function ask(args: string[], user: string, kubeconfig: string, expectation: WriteExpectation, first = wanted) {
    rmSync(saved, { force: true });
    const command = [process.execPath, meshdx, ...args, "-n", namespace, ...patience, "-o", "json", "--save", saved];
    const result = await run("env", ["-C", scratch, ...command], RUN_TIMEOUT_MS, { KUBECONFIG: kubeconfig });
    const recording = existsSync(saved) ? readFileSync(saved, "utf8") : undefined;
    const leaks = leakProblems(result, recording, [project, scratch, dirname(kubeconfig)]);
    const wrong = writeProblems(first, expectation, result);
    problems.push(...[...wrong, ...leaks].map((problem) => `${args[0]} as ${user}: ${problem}`));
    if (args[0] === "validate" && recording && leaks.length === 0 && user in expectations)
      recordings.set(user, recording);
  }

  const validate = ["validate", "-f", "change.yaml"];
  const diagnose = ["diagnose", call.url, "--from", call.from, "-f", "change.yaml"];
  const before = await stored(namespace);
  const audited = watchAuditLog(kubeconfigs);
  for (const [user, kubeconfig] of Object.entries({ admin, operator: kubeconfigs.operator })) {
    await ask(validate, user, kubeconfig, expectations[user]);
    // Where nothing is seen to refuse the file, the answer is that it has not been applied.
    const first = expectations[user] === "error" ? { ...wanted, fields: undefined } : NOT_WRITTEN;
    await ask(diagnose, user, kubeconfig, "error", first);
  }
  await ask(validate, "tenant", kubeconfigs.tenant, expectations.tenant);
  await ask(["check"], "operator", kubeconfigs.operator, expectations.check);
  await grantWrites(namespace);
  await ask(validate, "developer", kubeconfigs.tenant, expectations.developer);
  // The lab audits the operator alone, so the operator stands in for the admin here.
  const hasOwnNamespace = !readFileSync(call.manifest, "utf8").includes(`${namespace}-2`);
  if (hasOwnNamespace) await ask(validate, "writing operator", kubeconfigs.operator, expectations.admin);
  rmSync(scratch, { recursive: true });

  if (process.env.MESHDX_RECORD === "1") {
    const folder = join(project, "test/recordings/write");
    mkdirSync(folder, { recursive: true });
    for (const [user, recording] of recordings) writeFileSync(join(folder, `${mesh}-${name}.${user}.json`), recording);
    writeFileSync(
      join(folder, `${mesh}-${name}.case.json`),
      `${JSON.stringify({ ...wanted, expectations }, null, 2)}\n`,
    );
  }
  expect(problems).toEqual([]);
  expect(await stored(namespace)).toBe(before);
  const writes = audited().filter((event) => event.requestURI.includes(`/${namespace}`) && !isHarmless(event));
  expect(
    writes.filter(({ requestURI }) => !/[?&]dryRun=All(&|$)/.test(requestURI) || requestURI.includes("/secrets")),
  ).toEqual([]);
  if (wanted.rule === undefined) expect(writes.length).toBeGreaterThan(0);
  // No other's webhook is ever posted to.
  const log = await shell("read the webhook's log", 'kubectl -n "$1" logs deploy/guard 2>/dev/null || true', namespace);
  expect(log).not.toContain("meshdx");
}

const scenarios = (["linkerd", "istio"] as const).flatMap((mesh) =>
  scenarioFiles(mesh, true).map((file) => {
    // A scenario's own webhook or policy covers its namespace alone.
    const isClusterWide = /^undo\(\)(?! \{ remove_own; \})/m.test(readFileSync(file, "utf8"));
    return { mesh, file, name: basename(file, ".sh"), isClusterWide };
  }),
);

// Vitest finishes a group of concurrent tests before it starts the next plain one.
for (const { mesh, file, name, isClusterWide } of scenarios.toSorted((a, b) => +a.isClusterWide - +b.isClusterWide))
  test(`${mesh}/${name}`, { concurrent: !isClusterWide }, async () => {
    // An interrupted run leaves its incident behind. Some of the lab's own cannot be undone before they were caused.
    await clear(file).catch(() => {});
    try {
      await testScenario(mesh, name, file, await readVariables(file, VARIABLES));
    } finally {
      await clear(file);
    }
  });
