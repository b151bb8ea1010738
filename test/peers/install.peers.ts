import { readdirSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { run } from "../live/run.js";
import { scratchFolder } from "../support/local-cluster-run.js";
import { routeTable, startServedEdge, toCluster } from "./support/edge.js";
import { ROOT } from "./support/paths.js";

// Both install what is committed, outside the checkout.

const INSTALL_MS = 10 * 60_000;
/** `npm run` passes its own settings on, and they would lead back to the checkout. */
const NO_PROJECT = {
  npm_config_local_prefix: undefined,
  npm_config_prefix: undefined,
  npm_config_global_prefix: undefined,
};

async function succeed(folder: string, ...command: string[]): Promise<string> {
  const { exitCode, stdout, stderr } = await run(
    "sh",
    ["-c", 'cd "$0" && exec "$@"', folder, ...command],
    INSTALL_MS,
    NO_PROJECT,
  );
  expect(exitCode, stderr).toBe(0);
  return stdout;
}

async function expectWorks(bin: string): Promise<void> {
  const env = { PATH: [bin, dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter) };
  const installed = (name: string, ...args: string[]) => run(join(bin, name), args, 60_000, env);
  expect(await installed("meshdx", "demo")).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("error[") });
  expect((await installed("kubectl_complete-meshdx", "explain", "linkerd/scaled")).stdout).toBe(
    "linkerd/scaled-to-zero\n:4\n",
  );
  const { adminAddress, server, url } = await startServedEdge(() => ({ rds: [routeTable([toCluster("/", "wbe")])] }));
  const live = await installed(
    "kubectl-meshdx",
    "diagnose",
    url,
    "--admin",
    adminAddress,
    "--xds",
    server.address,
    "--timeout=30s",
  );
  expect(live).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("wbe"), stderr: "" });
}

test("the packed archive installs with no dependency, and works", { timeout: INSTALL_MS }, async () => {
  const [clone, prefix] = [scratchFolder(), scratchFolder()];
  await succeed(clone, "git", "clone", "--quiet", ROOT, ".");
  symlinkSync(join(ROOT, "node_modules"), join(clone, "node_modules"));
  await succeed(clone, "npm", "pack");
  const archive = readdirSync(clone).find((name) => name.endsWith(".tgz"));
  await succeed(prefix, "npm", "install", "--global", "--offline", "--prefix", prefix, join(clone, archive));
  await expectWorks(join(prefix, "bin"));
});

test("a git URL installs, and works", { timeout: INSTALL_MS }, async () => {
  const prefix = scratchFolder();
  await succeed(prefix, "npm", "install", "--global", "--prefix", prefix, `git+${pathToFileURL(ROOT)}`);
  await expectWorks(join(prefix, "bin"));
});
