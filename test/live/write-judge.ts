import { parseReport } from "./judge.js";
import type { Result } from "./run.js";

/** `forbidden` is a user who learns only that they may not write. `any` is anything but a clean pass. */
export type WriteExpectation = "error" | "named" | "healthy" | "forbidden" | "any";

export interface WriteCase {
  culprit?: string;
  rule?: string;
  field?: string;
  /** Text that the first finding's message holds. */
  says?: string;
  /** The fields of all the errors, separated by spaces. */
  fields?: string;
}

const EXIT_CODES = { error: [1], named: [0], healthy: [0], forbidden: [0], any: [0, 1, 3] };

/** Each way in which a run fell short. */
export function writeProblems(wanted: WriteCase, expectation: WriteExpectation, result: Result): string[] {
  const report = parseReport(result.stdout);
  if (!report) return [`no report, exit code ${result.exitCode}: ${result.stderr.trim()}`];
  const [first] = report.findings;
  const culprit = `${first?.culprit?.kind}/${first?.culprit?.name}`;
  const found = first ? `${first.axis} ${culprit} [${first.rule}] ${first.message}` : "no finding";
  const unknowns = (report.unknowns ?? []).map(({ what, why }) => `; unknown: ${what} (${why})`).join("");
  const fields = report.findings
    .filter(({ rule }) => rule !== "kube/write-forbidden")
    .map((each) => each.culprit?.field);
  const isNamed = expectation === "error" || expectation === "named";
  const checks: [isMet: boolean, expected: string][] = [
    [
      EXIT_CODES[expectation].includes(result.exitCode ?? -1),
      `exit code ${EXIT_CODES[expectation]}, not ${result.exitCode}${unknowns}`,
    ],
    [expectation !== "healthy" || !first, "no finding"],
    [expectation !== "any" || first !== undefined || unknowns !== "", "a finding or an unknown"],
    [
      expectation !== "forbidden" || (first?.rule === "kube/write-forbidden" && fields.length === 0),
      "only kube/write-forbidden",
    ],
    [
      !isNamed || (first?.axis === "write" && new RegExp(`^(?:${wanted.culprit})$`).test(culprit)),
      `write ${wanted.culprit}`,
    ],
    [!isNamed || !wanted.rule || first?.rule === wanted.rule, `the rule ${wanted.rule}`],
    [!isNamed || new RegExp(wanted.field ?? "").test(first?.culprit?.field ?? ""), `the field ${wanted.field}`],
    [!isNamed || first?.message.includes(wanted.says ?? "") === true, `the words "${wanted.says}"`],
    [
      !isNamed || !wanted.fields || `${fields.sort()}` === `${wanted.fields.split(" ").sort()}`,
      `${wanted.fields}, not ${fields}`,
    ],
  ];
  return checks.flatMap(([isMet, expected]) => (isMet ? [] : [`expected ${expected}; got ${found}`]));
}
