import { optional } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import type { Question } from "../evidence/question.js";
import { meshOf } from "../mesh/detect.js";
import type { Examination } from "./examination.js";
import { examineIstio } from "./istio/examine.js";
import { examineLinkerd } from "./linkerd/examine.js";

/** Pure. While a recording is being collected it throws Pending until every answer that it reads has arrived. */
export function examine(question: Question, evidence: Evidence): Examination {
  // What keeps the mesh from being found out keeps either examination from starting, and that one reports it.
  const mesh = optional(() => meshOf(question, evidence));
  return (mesh === "istio" ? examineIstio : examineLinkerd)(question, evidence);
}
