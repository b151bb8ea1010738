import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import type { Report } from "../../src/diagnosis/report.js";
import type { Outcome } from "../commands/linkerd/running.js";

const BIN = process.env.MESHDX_BIN ?? fileURLToPath(new URL("../../bin/meshdx.js", import.meta.url));
const CLOCK = new URL("local-cluster-clock.js", import.meta.url).href;

export interface Launch {
  env?: Record<string, string | undefined>;
  /** The time at which the command's clock starts. */
  now?: string;
}

/** A folder that is removed when the test ends. */
export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "mdx-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchFile(name: string, content: string | Buffer): string {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

/**
 * The built command, in an empty home and with none of this process's settings, so that it can find no real cluster.
 * Every run must leave no file behind and show no crash.
 */
export function start(args: string[], { env, now }: Launch = {}) {
  const home = scratchFolder();
  const child = spawn(process.execPath, [...(now ? ["--import", CLOCK] : []), BIN, ...args], {
    cwd: home,
    env: { HOME: home, TMPDIR: home, MESHDX_TEST_NOW: now, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const done = Promise.all([once(child, "close"), text(child.stdout), text(child.stderr)]).then(
    ([[exitCode], stdout, stderr]): Outcome => {
      expect(stderr).not.toMatch(/^\s+at .*:\d+|bug in meshdx|Warning:/m);
      expect(readdirSync(home)).toEqual([]);
      return { exitCode, stdout, stderr };
    },
  );
  return { child, done };
}

export const run = (args: string[], launch?: Launch): Promise<Outcome> => start(args, launch).done;

export function reportOf({ stdout, stderr }: Outcome): Report {
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout);
}

/** No result, and exactly one cause and one next step. */
export function expectFailure(outcome: Outcome, exitCode: number, cause: RegExp, nextStep: RegExp): void {
  expect(outcome.stderr.split("\n")).toEqual([expect.stringMatching(cause), expect.stringMatching(nextStep), ""]);
  expect(outcome).toMatchObject({ exitCode, stdout: "" });
}
