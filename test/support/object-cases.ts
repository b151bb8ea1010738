import { describe, expect, test } from "vitest";
import { NotChecked } from "../../src/evidence/attempt.js";
import type { Effect, Rule } from "../../src/rules/rule.js";
import { inWorld, type Step, worldOf } from "./world.js";
import { TENANT_NAMESPACES } from "./world-answers.js";
import { culpritOf, shortId } from "./world-cases.js";

// Tables for the rules' `alone`, on any mesh. Every rule of the mesh runs on every case, so a case also shows that the
// others keep quiet.

/** A culprit is "Kind/name field", and rule ids leave out their mesh. */
export type ObjectCase = { when: string; steps: Step[]; others?: string[] } & (
  | { type: "finding"; effect: Effect; culprit: string; restsOnAbsence?: boolean; says?: RegExp }
  | { type: "miss"; isNotChecked?: boolean }
);

export type ObjectCases = Record<string, ObjectCase[]>;

const finding =
  (effect: Effect) =>
  (when: string, culprit: string, ...steps: Step[]): ObjectCase => ({ type: "finding", effect, when, culprit, steps });

/** The rule gives just this finding. */
export const fails = finding("fails");
export const rejected = finding("rejected");
export const inert = finding("inert");
export const later = finding("later");

export const silent = (when: string, ...steps: Step[]): ObjectCase => ({ type: "miss", when, steps });

/** The rule says that this user cannot see enough. */
export const notChecked = (when: string, ...steps: Step[]): ObjectCase => ({
  type: "miss",
  isNotChecked: true,
  when,
  steps,
});

/** The finding rests on an absence. No other case's may. */
export const absent = (found: ObjectCase) => ({ ...found, restsOnAbsence: true });

/** Its message or its help matches. */
export const saying = (says: RegExp, found: ObjectCase) => ({ ...found, says });

/** The rule `other` has a finding too. */
export const beside = (other: string, each: ObjectCase) => ({ ...each, others: [...(each.others ?? []), other] });

/** The objects are only about to be applied. */
export const proposed: Step = (world) => {
  world.isProposed = true;
};

/** What the rules make of each namespace that the world's user may read. */
export function judgeAlone(rules: readonly Rule[], ...steps: Step[]) {
  const { objects, isOperator, isProposed } = worldOf(steps);
  const namespaces = [...new Set(objects.map(({ metadata }) => metadata.namespace))].filter(
    (namespace) => namespace && (isOperator || TENANT_NAMESPACES.includes(namespace)),
  );
  const shelves = namespaces.map((namespace) => ({ namespace, includes: () => true, isProposed }));
  const outcomes = inWorld(steps, (evidence) =>
    shelves.flatMap((shelf) =>
      rules.flatMap(({ id, alone }) => alone?.(shelf, evidence).map((each) => ({ ...each, rule: shortId(id) })) ?? []),
    ),
  );
  return {
    findings: outcomes.flatMap(({ rule, drafts = [] }) => drafts.map((draft) => ({ rule, ...draft }))),
    obstacles: outcomes.filter(({ obstacle }) => obstacle),
  };
}

/** `base` comes before each case's own steps. */
export function testAlone(rules: readonly Rule[], table: ObjectCases, ...base: Step[]): void {
  describe.each(Object.entries(table))("%s, from the objects alone", (id, cases) => {
    test.each(cases.map((each) => [`${each.type === "miss" ? "not when" : "when"} ${each.when}`, each]))(
      "%s",
      (_, expected) => {
        const { findings, obstacles } = judgeAlone(rules, ...base, ...expected.steps);
        const own = findings.filter(({ rule }) => rule === id);
        expect({
          unknowns: obstacles.filter(({ obstacle }) => !(obstacle instanceof NotChecked)),
          isNotChecked: obstacles.some(({ rule }) => rule === id),
          own: own.map((each) => `${each.effect} ${culpritOf(each)}${each.restsOnAbsence ? " (absence)" : ""}`),
          others: [...new Set(findings.map(({ rule }) => rule))].filter((rule) => rule !== id).sort(),
        }).toEqual({
          unknowns: [],
          isNotChecked: expected.isNotChecked ?? false,
          own:
            expected.type === "miss"
              ? []
              : [`${expected.effect} ${expected.culprit}${expected.restsOnAbsence ? " (absence)" : ""}`],
          others: expected.others?.toSorted() ?? [],
        });
        expect(JSON.stringify(own)).not.toMatch(/(?<!subset-)undefined|NaN|\[object/);
        if (expected.says) expect(`${own[0].message} ${own[0].help}`).toMatch(expected.says);
      },
    );
  });
}

/** For the catalogue: what a table lacks for the rules that have an `alone`. */
export function lackingIn(table: ObjectCases, rules: readonly Rule[]): string[] {
  const ids = rules.flatMap(({ id, alone }) => (alone ? [shortId(id)] : []));
  return [
    ...Object.keys(table).flatMap((id) => (ids.includes(id) ? [] : [`${id} has no alone`])),
    ...ids.flatMap((id) =>
      ["finding", "miss"]
        .filter((wanted) => !table[id]?.some(({ type }) => type === wanted))
        .map((wanted) => `${id} has no ${wanted}`),
    ),
  ];
}
