import { describe, expect, test } from "vitest";
import { gap } from "../../../src/evidence/observation.js";
import { WRITE_RULES } from "../../../src/rules/index.js";
import { EXIT } from "../../../src/support/errors.js";
import { writeProblems } from "../../live/write-judge.js";
import { withSymptoms } from "../../support/world-cases.js";
import { RECORDED, replay } from "./replay.js";

const GAPS = ["timeout", "unreachable", "undecodable"] as const;

/** For each rule, a real case in which it fires, and a real one that comes close. */
const CASES = {
  "admission-policy-denied": ["linkerd-write-policy-denied.admin", "istio-write-other-denies.admin"],
  "copy-stale": ["linkerd-write-copy-stale.operator", "linkerd-write-update-rejected.admin"],
  "field-immutable": ["linkerd-write-immutable.admin", "linkerd-write-sound.admin"],
  "field-unknown": ["istio-write-unknown-field.admin", "linkerd-write-schema.admin"],
  "invalid-admitted": ["linkerd-webhook-fails-open.admin", "linkerd-webhook-path-blocked.admin"],
  "kind-not-served": ["linkerd-write-version-missing.tenant", "linkerd-write-namespace-missing.admin"],
  "namespace-missing": ["linkerd-write-namespace-missing.operator", "linkerd-write-namespace-created.admin"],
  "schema-violated": ["linkerd-write-schema.admin", "linkerd-write-immutable.admin"],
  "server-warning": ["istio-write-warning.operator", "istio-write-sound.operator"],
  "validator-denied": ["istio-vs-denied.operator", "linkerd-webhook-skips-namespace.admin"],
  "validator-fails-open": ["linkerd-webhook-fails-open.developer", "linkerd-webhook-skips-namespace.developer"],
  "validator-skips": ["istio-webhook-skips-revision.admin", "istio-write-sound.admin"],
  "webhook-call-failed": ["istio-webhook-path-blocked.admin", "linkerd-webhook-fails-open.admin"],
  "webhook-certificate-expiring": ["linkerd-webhook-other-expiring.admin", "istio-write-other-denies.admin"],
  "webhook-certificate-invalid": ["linkerd-webhook-expired.operator", "linkerd-webhook-other-expiring.admin"],
  "webhook-denied": ["istio-write-mutator-denies.admin", "istio-vs-denied.admin"],
  "webhook-no-endpoints": ["linkerd-webhook-no-endpoints.operator", "linkerd-webhook-port-missing.operator"],
  "webhook-service-missing": ["istio-webhook-missing-service.operator", "linkerd-webhook-no-endpoints.operator"],
  "webhook-unresponsive": ["linkerd-webhook-hung.admin", "linkerd-webhook-path-blocked.admin"],
  "write-forbidden": ["linkerd-write-forbidden.operator", "linkerd-write-quota-full.admin"],
  "write-refused": ["linkerd-write-quota-full.admin", "linkerd-write-forbidden.operator"],
};

const rulesIn = (name: string) =>
  replay(name)
    .report.findings.flatMap(withSymptoms)
    .map(({ rule }) => rule);

test("every rule has its cases", () => {
  expect(Object.keys(CASES).map((id) => `kube/${id}`)).toEqual(WRITE_RULES.map(({ id }) => id));
});

test.each(Object.entries(CASES))("%s fires, and has a near miss", (id, [fires, misses]) => {
  expect(rulesIn(fires)).toContain(`kube/${id}`);
  expect(rulesIn(misses)).not.toContain(`kube/${id}`);
  expect(replay(misses).report.unknowns).toEqual([]);
});

describe.each(RECORDED)("$name", ({ name, wanted, expectation }) => {
  test(`is judged as expected (${expectation}), from what it holds`, () => {
    const { report, keys, answers } = replay(name);
    const stdout = JSON.stringify(report);
    expect(writeProblems(wanted, expectation, { stdout, stderr: "", exitCode: EXIT[report.verdict] })).toEqual([]);
    expect(stdout).not.toMatch(/undefined|NaN|\[object|"bug /);
    expect(keys.filter((key) => !answers.has(key))).toEqual([]);
  });

  test("with any one answer lost for good, turns neither healthy nor unhealthy", () => {
    const { report, keys } = replay(name);
    const wrong = { healthy: "unhealthy", unhealthy: "healthy", unknown: "healthy" }[report.verdict];
    const flipped = keys.flatMap((lost, index) => {
      const kind = GAPS[index % GAPS.length];
      const varied = replay(name, {
        answer: (key) => (key === lost.split(" #")[0] ? gap(kind, "lost") : undefined),
      }).report;
      const hasBug = varied.unknowns.some(({ what }) => what.startsWith("bug"));
      return varied.verdict === wrong || hasBug ? [`${kind} on ${lost}`] : [];
    });
    expect(flipped).toEqual([]);
  });
});
