import type { CallTarget, ServiceTarget, WorkloadName } from "../evidence/question.js";
import { absentOr, count, either, listOfEach, oneOf, shape, text, workloadShape } from "../evidence/question-shape.js";

export type ViewName = "endpoints" | "profile" | "policy";

export type WorkloadTarget = { type: "workload"; port?: number | string } & WorkloadName;
export type AuthorityTarget = { type: "authority"; host: string; port: number };

/** What `meshdx linkerd endpoints`, `profile` or `policy` was asked. It is stored in the recording. */
export interface Inquiry {
  target: ServiceTarget | AuthorityTarget | WorkloadTarget;
  from?: WorkloadName;
  /** The caller's namespace. */
  namespace: string;
  request?: Pick<CallTarget, "method" | "path" | "query" | "headers">;
  replica?: string;
  /** The controllers' addresses. When present, Kubernetes is not asked anything. */
  direct?: { destination?: string; policy?: string };
  maxPods: number;
  meshNamespace?: string;
  context?: string;
  watch?: boolean;
}

const port = absentOr(either(count, text));
const pairs = listOfEach(listOfEach(text));

const inquiryShape = shape({
  target: either(
    shape({ type: oneOf("service"), namespace: text, name: text, port }),
    shape({ type: oneOf("authority"), host: text, port: count }),
    (target) => workloadShape(target) && shape({ type: oneOf("workload"), port })(target),
  ),
  from: absentOr(workloadShape),
  namespace: text,
  request: absentOr(shape({ method: text, path: text, query: pairs, headers: pairs })),
  replica: absentOr(text),
  direct: absentOr(shape({ destination: absentOr(text), policy: absentOr(text) })),
  maxPods: count,
  meshNamespace: absentOr(text),
  context: absentOr(text),
  watch: oneOf(undefined, true),
});

export function isInquiry(value: unknown): value is Inquiry {
  return inquiryShape(value);
}
