import { attempt, flatMapTogether, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Question } from "../../evidence/question.js";
import { planOf } from "../../mesh/istio/plan.js";
import { ISTIO_RULES } from "../../rules/index.js";
import { stepUnknown } from "../../rules/istio/index.js";
import { Unmodelled } from "../../support/errors.js";
import { assumedCallerNote, describeQuestion } from "../describe.js";
import {
  answererOf,
  askedIn,
  blockedBy,
  type Examination,
  NO_WRITE,
  type Run,
  runAll,
  wasChecked,
} from "../examination.js";
import type { CallPath } from "../report.js";
import { whoAnswered } from "./answerer.js";
import { pathsOf } from "./paths.js";

/** Should the trace end badly and no rule say why, the verdict must still not be healthy. */
function unexplained(paths: readonly CallPath[], runs: readonly Run[]): Run[] {
  const isBroken = paths.some(({ routes }) =>
    routes.some(({ state, legs }) => [{ state }, ...legs].some((each) => each.state === "broken")),
  );
  const isSpokenFor = runs.some(({ outcome }) => "drafts" in outcome && outcome.drafts.length > 0);
  const obstacle = new Unmodelled(
    "path",
    "the trace shows the call failing, and no rule names a cause",
    "Follow the path above. If it is wrong, please report it, with a recording made by --save.",
  );
  return isBroken && !isSpokenFor ? [{ rule: stepUnknown, outcome: { obstacle } }] : [];
}

export function examineIstio(question: Question, evidence: Evidence): Examination {
  const asked = askedIn(question);
  const header = { subject: describeQuestion(question), asked, skipped: NO_WRITE };
  const plan = attempt(() => planOf(question, evidence));
  if (!plan.ok) return blockedBy(plan.obstacle, header);
  const calls = plan.value.calls.flatMap((call) => (call.ok ? [call.value] : []));
  const [runs, paths] = together(
    () => runAll(ISTIO_RULES, question, evidence),
    () => flatMapTogether(calls, (call) => pathsOf(call, evidence)),
  );
  const { status } = question;
  return {
    ...header,
    runs: [...runs, ...unexplained(paths, runs)],
    paths,
    notes: assumedCallerNote(plan.value, question),
    checked: wasChecked(question, runs, paths),
    answerer: status && answererOf(asked, runs, () => whoAnswered(calls, status, evidence)),
  };
}
