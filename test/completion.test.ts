import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { run, scratchFile, scratchFolder } from "./support/local-cluster-run.js";

test.each([
  ["d", "diagnose diff demo :4"],
  ["history r", "rollback record :4"],
  ["help gu", "guard :4"],
  ["check --fail", "--fail-on :4"],
  ["check -o j", "json junit :4"],
  ["check --output=j", "--output=json --output=junit :4"],
  ["diagnose http://web/ -n check --mesh ", "linkerd istio :4"],
  ["check --ignore linkerd/scaled", "linkerd/scaled-to-zero :4"],
  ["explain -o json istio/subset-un", "istio/subset-undefined :4"],
  ["explain istio/subset-undefined ", ":4"],
  ["history rollback --sa", ":4"],
  ["validate -f ", ":0"],
  ["xds lint a.yaml ", ":0"],
  ["completion ", "bash zsh fish :4"],
])("%j completes to %s", async (typed, offered) => {
  const { stdout, exitCode } = await run(["__complete", ...typed.split(" ")]);
  expect([exitCode, stdout.trim().split("\n").join(" ")]).toEqual([0, offered]);
});

/** For each shell, code that loads the script and prints what it offers for the line. */
const DRIVERS = {
  bash: (script: string, line: string) =>
    `source ${script}; COMP_LINE='${line}' COMP_POINT=${line.length}; _meshdx; echo "\${COMPREPLY[@]}"`,
  zsh: (script: string, line: string) =>
    `compdef() { :; }; compadd() { shift; echo "$@"; }; source ${script}; words=(${line}); CURRENT=$#words; _meshdx`,
  fish: (script: string, line: string) => `source ${script}; complete -C '${line}' | string join ' '`,
};

test.for(Object.keys(DRIVERS))("the script for %s offers the same", async (shell, { skip }) => {
  if (spawnSync(shell, ["-c", "true"]).error) skip(`${shell} is not installed`);
  const folder = scratchFolder();
  symlinkSync(resolve("bin/meshdx.js"), join(folder, "meshdx"));
  const script = scratchFile("script", (await run(["completion", shell])).stdout);
  const env = { PATH: `${folder}${delimiter}${process.env.PATH}`, HOME: folder };
  const code = DRIVERS[shell](script, "meshdx diagnose http://web:80/ -o j");
  expect(spawnSync(shell, ["-c", code], { env, encoding: "utf8" })).toMatchObject({
    stdout: "json junit\n",
    stderr: "",
  });
});
