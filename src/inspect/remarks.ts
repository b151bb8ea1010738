import { toUnknown } from "../diagnosis/obstacles.js";
import type { Unknown, Verdict } from "../diagnosis/report.js";
import { attempt, type Obstacle } from "../evidence/attempt.js";
import { unique, uniqueBy } from "../support/collections.js";

export type ProblemKind =
  | "no-endpoints"
  | "status"
  | "differs"
  | "discarded"
  | "denied"
  | "unroutable"
  | "budget"
  | "overflow"
  | "control-plane";

/** Something wrong that the streams themselves show. Any one makes the verdict unhealthy. */
export interface Problem {
  kind: ProblemKind;
  message: string;
  help?: string;
}

export interface Conclusion {
  verdict: Verdict;
  problems: Problem[];
  unknowns: Unknown[];
  notes: string[];
}

/** What one pass over the evidence has to say beside its tables. */
export class Remarks {
  readonly problems: Problem[] = [];
  readonly unknowns: Unknown[] = [];
  readonly notes: string[] = [];

  problem(kind: ProblemKind, message: string, help?: string): void {
    this.problems.push({ kind, message, help });
  }

  obstacle(obstacle: Obstacle): void {
    this.unknowns.push(toUnknown(obstacle));
  }

  /** The step's result. Without evidence it is undefined, and the verdict cannot be healthy. */
  orUnknown<T>(step: () => T): T | undefined {
    const result = attempt(step);
    if (result.ok) return result.value;
    this.obstacle(result.obstacle);
    return undefined;
  }

  conclude(): Conclusion {
    const problems = uniqueBy(this.problems, ({ message }) => message);
    const unknowns = uniqueBy(this.unknowns, ({ what, why }) => `${what} ${why}`);
    const verdict = problems.length > 0 ? "unhealthy" : unknowns.length > 0 ? "unknown" : "healthy";
    return { verdict, problems, unknowns, notes: unique(this.notes) };
  }
}
