import type { Finding } from "../../src/diagnosis/report.js";
import type { Step } from "./world.js";

/** A culprit is "Kind/name field", and rule ids leave out their mesh. */
export type RuleCase = { when: string; steps: Step[] } & (
  | { type: "finding"; severity: "error" | "warning"; culprit: string; under?: string }
  | { type: "unknown"; what: string }
  | { type: "miss"; instead?: string }
);

export type RuleCases = Record<string, RuleCase[]>;

const finding =
  (severity: "error" | "warning") =>
  (when: string, culprit: string, ...steps: Step[]): RuleCase => ({ type: "finding", severity, when, culprit, steps });

/** The rule gives the report's only root finding. */
export const error = finding("error");
export const warning = finding("warning");

/** The rule's finding nests under the only root finding, which is of the rule `cause`. */
export const under = (cause: string, symptom: RuleCase) => ({ ...symptom, under: cause });

export const unknown = (when: string, what: string, ...steps: Step[]): RuleCase => ({
  type: "unknown",
  when,
  what,
  steps,
});

/** A near miss where the whole report is healthy, with no finding. */
export const healthy = (when: string, ...steps: Step[]): RuleCase => ({ type: "miss", when, steps });

/** A near miss where the first finding is of the rule `other`; with no finding, `other` is the only unknown. */
export const instead = (other: string, when: string, ...steps: Step[]): RuleCase => ({
  type: "miss",
  instead: other,
  when,
  steps,
});

export const shortId = (id: string) => id.replace(/^\w+\//, "");
export const withSymptoms = (each: Finding): Finding[] => [each, ...each.explains.flatMap(withSymptoms)];
export const culpritOf = ({ culprit: { kind, name, field } }: Finding) => `${kind}/${name}${field ? ` ${field}` : ""}`;
