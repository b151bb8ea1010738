import type { Evidence } from "../evidence/evidence.js";
import type { Question } from "../evidence/question.js";
import type { Examination } from "./examination.js";
import { examineLinkerd } from "./linkerd/examine.js";

/** Pure. While a recording is being collected it throws Pending until every answer that it reads has arrived. */
export function examine(question: Question, evidence: Evidence): Examination {
  return examineLinkerd(question, evidence);
}
