import { describe, expect, test } from "vitest";
import { examineIstioWorld } from "../support/istio-world.js";
import { examineWorld } from "../support/world.js";
import { culpritOf, shortId, withSymptoms } from "../support/world-cases.js";
import { CASES } from "./cases/index.js";
import { ISTIO_CASES } from "./istio/index.js";

const TABLES = [
  ...Object.entries(CASES).map(([id, cases]) => ({ mesh: "linkerd", id, cases, examine: examineWorld })),
  ...Object.entries(ISTIO_CASES).map(([id, cases]) => ({ mesh: "istio", id, cases, examine: examineIstioWorld })),
];

describe.each(TABLES)("$mesh $id", ({ id, cases, examine }) => {
  test.each(cases.map((each) => [`${each.type === "miss" ? "not when" : "when"} ${each.when}`, each]))(
    "%s",
    (_, expected) => {
      const { examination, report } = examine(...expected.steps);
      const roots = report.findings.map(({ rule }) => shortId(rule));
      const unknowns = report.unknowns.map(({ what }) => what);
      const own = report.findings.flatMap(withSymptoms).filter(({ rule }) => shortId(rule) === id);
      const obstacles = examination.runs.flatMap(({ rule, outcome }) =>
        shortId(rule.id) === id && "obstacle" in outcome ? [outcome.obstacle.what] : [],
      );
      expect(report.unknowns.filter(({ what }) => what.startsWith("bug"))).toEqual([]);

      if (expected.type === "finding") {
        expect({ roots, own: own.map((each) => `${each.severity} ${culpritOf(each)}`) }).toEqual({
          roots: [expected.under ?? id],
          own: [`${expected.severity} ${expected.culprit}`],
        });
        expect(report.verdict).toBe(report.findings[0].severity === "error" ? "unhealthy" : "healthy");
        expect(JSON.stringify(own)).not.toMatch(/(?<!subset-)undefined|NaN|\[object/);
      } else if (expected.type === "unknown") {
        expect({ roots, unknowns, verdict: report.verdict }).toEqual({
          roots: [],
          unknowns: [expected.what],
          verdict: "unknown",
        });
        expect(obstacles).toContain(expected.what);
      } else {
        expect(own).toEqual([]);
        // A rule that could not look has not passed the near miss.
        expect(obstacles).toEqual([]);
        expect(roots.length > 0 ? roots.slice(0, 1) : unknowns).toEqual(expected.instead ? [expected.instead] : []);
      }
    },
  );
});
