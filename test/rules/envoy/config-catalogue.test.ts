import { expect, test } from "vitest";
import * as rules from "../../../src/rules/envoy/config-index.js";
import { CASES } from "./corpus.js";
import { lintCase, predictedLoss } from "./linting.js";

/** Scripts are written against these. Add to the list; never rename or remove. */
const PROMISED = `
  address-invalid address-taken balancer-invalid bootstrap-invalid cluster-empty cluster-invalid cluster-missing
  cluster-unknown constraint-violated content-unusable dependency-missing domain-repeated extension-invalid
  field-ignored filter-chains-clash filter-invalid filter-order filters-missing format-invalid grpc-without-http2
  header-immutable health-check-invalid inspector-missing listener-invalid name-repeated name-shadowed regex-invalid
  regex-too-large rejection-recorded route-invalid route-unreachable source-invalid tls-invalid unknown-field
  value-malformed warming-recorded weights-invalid
`
  .trim()
  .split(/\s+/)
  .map((id) => `envoy/${id}`);

/** These read a dump, and have their cases in test/commands/xds/lint-inputs.test.ts. */
const OF_DUMPS = ["envoy/rejection-recorded", "envoy/warming-recorded"];

const inGroups = (...groups) => CASES.filter(({ group }) => groups.includes(group)).map((each) => [each.name, each]);
const ruleIds = (report) => report.findings.map(({ rule }) => rule);

test("the ids are those that were promised", () => {
  expect(
    Object.values(rules)
      .map(({ id }) => id)
      .sort(),
  ).toEqual(PROMISED);
});

test.each(["fires", "passes"])("every rule has a case that %s", (group) => {
  const covered = new Set(inGroups(group).map(([, { rule }]) => rule));
  expect([...covered, ...OF_DUMPS].sort()).toEqual(PROMISED);
});

test.each(inGroups("fires", "unvalidated"))("finds %s", (_, config) => {
  const report = lintCase(config);
  const finding = report.findings.find(({ rule }) => rule === config.rule);
  expect(finding, ruleIds(report).join()).toMatchObject({ culprit: { line: expect.any(Number) } });
  expect(finding.rejection !== undefined).toBe(finding.axis === "nack");
  expect(`${finding.message} ${finding.help}`).not.toMatch(/undefined|NaN|redacted/);
  expect(report.unknowns).toEqual([]);
});

test.each(inGroups("passes"))("passes %s", (_, config) => {
  const report = lintCase(config);
  expect(ruleIds(report)).not.toContain(config.rule);
  expect([predictedLoss(report), report.unknowns]).toEqual([undefined, []]);
});

test.each(inGroups("depends"))("mentions %s, and predicts no rejection", (_, config) => {
  const report = lintCase(config);
  expect(predictedLoss(report)).toBeUndefined();
  expect(report.findings.length + report.notChecked.length).toBeGreaterThan(0);
});
