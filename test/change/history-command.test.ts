import { once } from "node:events";
import { createServer } from "node:http";
import { Command } from "commander";
import { loadAll } from "js-yaml";
import { expect, onTestFinished, test } from "vitest";
import { addHistory } from "../../src/cli/history.js";
import { openStore } from "../../src/commands/history/store.js";
import { hostOf, versionOf } from "../support/history.js";
import { scratchFile, scratchFolder } from "../support/local-cluster-run.js";
import { backend, profile, type Step, server, split, worldOf } from "../support/world.js";
import { kubeAnswer } from "../support/world-answers.js";

const GOOD = [backend("web-v2"), split({ web: 1 })];

/** `history rollback` against the constructed world, with GOOD in the store. */
async function rollback(steps: Step[], words: string[] = [], broken = /^$/) {
  const world = worldOf(steps);
  const api = createServer(({ url }, response) => {
    const { ok, value } = kubeAnswer(world, url);
    response.writeHead(broken.test(url) ? 500 : !ok ? 403 : value ? 200 : 404).end(JSON.stringify(value));
  });
  await once(api.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void api.close().closeAllConnections());
  const kubeconfig = JSON.stringify({
    "current-context": "world",
    contexts: [{ name: "world", context: { cluster: "it", user: "it", namespace: "shop" } }],
    clusters: [{ name: "it", cluster: { server: `http://127.0.0.1:${api.address().port}` } }],
    users: [{ name: "it", user: {} }],
  });
  const host = hostOf({ KUBECONFIG: scratchFile("kubeconfig", kubeconfig), MESHDX_STORE: scratchFolder() });
  await openStore(undefined, {}, host).add(versionOf("", 60, GOOD));
  const program = new Command().exitOverride();
  let exitCode: number | undefined;
  addHistory(program, async (action) => {
    exitCode = await action(host);
  });
  const typed = words.flatMap((word) => (word === "--kubeconfig" ? [word, host.env.KUBECONFIG] : word));
  await program.parseAsync(["history", "rollback", ...typed], { from: "user" });
  return { exitCode, ...host.said };
}

test("a whole rollback exits 0, with manifests on standard output and the deletions on both", async () => {
  const { exitCode, out, err } = await rollback([...GOOD, split({ "web-v2": 1 }), server("web", { age: 5 })]);
  expect([exitCode, loadAll(out).filter(Boolean)]).toMatchObject([0, [{ kind: "ServiceProfile" }]]);
  for (const text of [out, err]) expect(text).toContain("kubectl -n shop delete servers.policy.linkerd.io/web\n");
});

test("a deletion is aimed at the kubeconfig that was given", async () => {
  const { out } = await rollback([...GOOD, server("web", { age: 5 })], ["--kubeconfig"]);
  expect(out).toMatch(/ delete servers\S+ --kubeconfig \S+kubeconfig\n/);
});

test("what cannot be restored exits 3", async () => {
  const managed = profile({}, { labels: { "argocd.argoproj.io/instance": "shop" } });
  const { exitCode, out } = await rollback([...GOOD, managed], ["-o", "json"]);
  expect([exitCode, JSON.parse(out)]).toMatchObject([3, { manifests: [], byHand: [{}] }]);
});

test("no version to go to exits 1, unless one was named", async () => {
  expect(await rollback(GOOD)).toMatchObject({ exitCode: 1, err: expect.stringContaining("nothing to roll back") });
  expect(await rollback(GOOD, ["-n", "store"])).toMatchObject({ exitCode: 1 });
  expect(await rollback(GOOD, ["latest"])).toMatchObject({ exitCode: 0 });
  await expect(rollback(GOOD, ["latest", "-n", "store"])).rejects.toMatchObject({ exitCode: 2 });
});

test("a list that fails exits 3", async () => {
  await expect(rollback(GOOD, [], /\/servers/)).rejects.toMatchObject({ exitCode: 3 });
});
