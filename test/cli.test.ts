import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LocalCluster, recordingPath } from "./support/local-cluster.js";
import { run, scratchFolder } from "./support/local-cluster-run.js";

/** Text that survives minifying, and occurs only in that library. */
const LIBRARIES = { grpc: "grpc-accept-encoding", kubernetes: "applyToHTTPSOptions" };

/** V8's coverage lists every script that a process loaded, by whichever means. */
function librariesIn(coverage: string): string[] {
  const scripts = readdirSync(coverage)
    .flatMap((file): { url: string }[] => JSON.parse(readFileSync(join(coverage, file), "utf8")).result)
    .flatMap(({ url }) => (url.includes("/dist/") ? [readFileSync(new URL(url), "utf8")] : []));
  expect(scripts.length).toBeGreaterThan(0);
  return Object.entries(LIBRARIES).flatMap(([name, mark]) =>
    scripts.some((code) => code.includes(mark)) ? [name] : [],
  );
}

/** Checks one command's help, then that of each command that it lists. Returns their names. */
async function checkHelp(path: string[]): Promise<string[]> {
  const name = ["meshdx", ...path].join(" ");
  const coverage = scratchFolder();
  const { stdout, stderr, exitCode } = await run([...path, "--help"], { env: { NODE_V8_COVERAGE: coverage } });
  expect({ stderr, exitCode }, name).toEqual({ stderr: "", exitCode: 0 });
  expect.soft(stdout, name).toMatch(new RegExp(`^Examples:\\n  ${name}\\b`, "m"));
  expect(librariesIn(coverage), name).toEqual([]);
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(stdout)?.[1]?.match(/(?<=^ {2})[a-z]+/gm) ?? [];
  const names = [name];
  for (const child of listed) if (child !== "help") names.push(...(await checkHelp([...path, child])));
  return names;
}

test("--help of every command has examples, and loads no gRPC or Kubernetes code", async () => {
  expect(await checkHelp([])).toEqual(expect.arrayContaining(["meshdx diagnose", "meshdx linkerd tap"]));
});

test("a live diagnosis loads both libraries, and a replay neither", async () => {
  const [live, replay] = [scratchFolder(), scratchFolder()];
  const cluster = await LocalCluster.serving("healthy.operator");
  await cluster.diagnose([], { env: { NODE_V8_COVERAGE: live } });
  await run(["replay", recordingPath("healthy.operator")], { env: { NODE_V8_COVERAGE: replay } });
  expect([librariesIn(live), librariesIn(replay)]).toEqual([["grpc", "kubernetes"], []]);
});

test("no command is bad usage, and gets the help on standard error", async () => {
  expect(await run([])).toEqual({ exitCode: 2, stdout: "", stderr: expect.stringContaining("Usage: meshdx") });
});
