import { expect, test } from "vitest";
import type { Report } from "../../src/diagnosis/report.js";
import { expectFailure, run } from "../support/local-cluster-run.js";

test("demo names each incident's culprit, in any year, and exits 0", async () => {
  const { stdout, stderr, exitCode } = await run(["demo", "-o", "json"], { now: "2099-01-01T00:00:00Z" });
  expect({ stderr, exitCode }).toEqual({ stderr: "", exitCode: 0 });
  const incidents: { name: string; report: Report }[] = JSON.parse(stdout);
  const answers = incidents.map(({ name, report }) => [name, report.findings[0]?.rule ?? report.answeredBy]);
  expect(Object.fromEntries(answers)).toEqual({
    "override-missing": "linkerd/override-target-missing",
    "authn-typo": "linkerd/authentication-missing",
    "sp-after-traffic": "linkerd/proxy-mode-stale",
    "issuer-expired": "linkerd/issuer-expiry",
    "app-403": "application",
    "nack-among-innocents": "istio/config-rejected",
    "allow-wrong-port": "istio/request-not-allowed",
  });
});

test("demo shows one incident, labelled as a recording", async () => {
  const { stdout, exitCode } = await run(["demo", "authn-typo"]);
  expect(stdout.match(/^== [\w-]+/gm)).toEqual(["== authn-typo"]);
  expect(stdout).toMatch(/A recording made at .*error\[linkerd\/authentication-missing\]/s);
  expect(exitCode).toBe(0);
});

test("demo offers the nearest incident", async () => {
  expectFailure(await run(["demo", "authn-tpyo"]), 2, /There is no incident/, /closest name is authn-typo/);
});
