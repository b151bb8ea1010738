import { attempt, flatMapTogether, mapTogether, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Question } from "../../evidence/question.js";
import { planOf } from "../../mesh/linkerd/plan.js";
import { LINKERD_RULES } from "../../rules/index.js";
import { assumedCallerNote, describeQuestion } from "../describe.js";
import { answererOf, askedIn, blockedBy, type Examination, NO_WRITE, runAll, wasChecked } from "../examination.js";
import { whoAnswered } from "./answerer.js";
import { pathOf } from "./paths.js";

export function examineLinkerd(question: Question, evidence: Evidence): Examination {
  const asked = askedIn(question);
  const skipped = { ...NO_WRITE, nack: "Linkerd's proxies do not acknowledge config" };
  const header = { subject: describeQuestion(question), asked, skipped };
  const plan = attempt(() => planOf(question, evidence));
  if (!plan.ok) return blockedBy(plan.obstacle, header);
  const groups = plan.value.calls.flatMap((group) => (group.ok ? [group.value] : []));
  const [runs, paths] = together(
    () => runAll(LINKERD_RULES, question, evidence),
    () => flatMapTogether(groups, (group) => mapTogether(group, (call) => pathOf(call, group.length > 1, evidence))),
  );
  const { status } = question;
  return {
    ...header,
    runs,
    paths,
    notes: assumedCallerNote(plan.value, question),
    checked: wasChecked(question, runs, paths),
    answerer: status && answererOf(asked, runs, () => whoAnswered(groups.flat(), status, evidence)),
  };
}
