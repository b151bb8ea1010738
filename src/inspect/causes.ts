import { type Raised, toFindings } from "../diagnosis/findings.js";
import type { Finding } from "../diagnosis/report.js";
import { mapTogether, optional } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Question } from "../evidence/question.js";
import { planOf } from "../mesh/linkerd/plan.js";
import { RULES } from "../rules/index.js";
import type { StreamName } from "../rules/rule.js";
import { uniqueBy } from "../support/collections.js";
import { UsageError } from "../support/errors.js";
import { splitHostPort } from "../support/ip.js";
import type { Inquiry, ViewName } from "./inquiry.js";
import type { Inspection } from "./view.js";

const STREAMS: Record<ViewName, StreamName[]> = {
  endpoints: ["get"],
  profile: ["get-profile", "get"],
  policy: ["outbound", "inbound", "get"],
};

/** The Services that the sections are about, as questions for the rules. */
function questionsOf(inquiry: Inquiry, { sections }: Inspection): Question[] {
  const { from, namespace, maxPods, meshNamespace, context } = inquiry;
  const targets = sections.flatMap((section) => {
    const { host, port } = splitHostPort("authority" in section ? section.authority : "");
    const [, name, home] = /^([^.]+)\.([^.]+)\.svc\./.exec(host) ?? [];
    return name && home ? [{ type: "service" as const, namespace: home, name, port }] : [];
  });
  return uniqueBy(targets, (target) => JSON.stringify(target)).map((target) => ({
    target,
    from,
    namespace,
    maxPods,
    mesh: "linkerd",
    meshNamespace,
    context,
  }));
}

function raisedBy(question: Question, streams: readonly StreamName[], evidence: Evidence): Raised[] {
  try {
    if (!optional(() => planOf(question, evidence))) return [];
  } catch (error) {
    // The caller has gone since the streams were read.
    if (error instanceof UsageError) return [];
    throw error;
  }
  const causes = RULES.filter(({ views }) => views.every((view) => view === "declared"));
  return mapTogether(causes, (rule) =>
    rule
      .run(question, evidence)
      .flatMap((outcome) =>
        "drafts" in outcome ? outcome.drafts.map((draft) => ({ rule, draft, scopes: [outcome.scope] })) : [],
      ),
  )
    .flat()
    .filter(({ rule, draft }) => streams.some((stream) => stream === (draft.stream ?? rule.stream)));
}

/** The streams show what is wrong; the rules that read the declared objects name the one to edit. */
export function causesOf(view: ViewName, inquiry: Inquiry, inspection: Inspection, evidence: Evidence): Finding[] {
  const questions = questionsOf(inquiry, inspection);
  const raised = mapTogether(questions, (question) => raisedBy(question, STREAMS[view], evidence)).flat();
  return questions[0] ? toFindings(raised, [], questions[0]) : [];
}
