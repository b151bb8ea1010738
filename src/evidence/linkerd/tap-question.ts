import type { ServiceTarget, WorkloadName } from "../question.js";
import { WORKLOAD_KINDS } from "../question.js";
import { absentOr, count, either, listOfEach, oneOf, shape, text } from "../question-shape.js";

/** One end of the tapped calls. */
export type TapEnd =
  | ({ type: "workload" } & WorkloadName)
  | ServiceTarget
  | { type: "namespace"; namespace: string }
  /** As a pod in `namespace` would dial it. */
  | { type: "host"; namespace: string; host: string; port?: number };

export interface TapQuestion {
  /** Whose proxies are tapped. */
  tapped: TapEnd;
  to?: TapEnd;
  method?: string;
  pathPrefix?: string;
  /** "503", "5xx", a gRPC code's name, "reset", "timeout" or "failed". Empty shows every request. */
  statuses: string[];
  /** Whether to subscribe again when the stream breaks. */
  watch: boolean;
  showProbes: boolean;
  showHeaders: boolean;
  limit?: number;
  maxRps: number;
  maxPods: number;
  meshNamespace?: string;
  context?: string;
}

const flag = oneOf(true, false);
const end = either(
  shape({ type: oneOf("workload"), kind: oneOf(...WORKLOAD_KINDS), namespace: text, name: text }),
  shape({ type: oneOf("service"), namespace: text, name: text, port: absentOr(either(count, text)) }),
  shape({ type: oneOf("namespace"), namespace: text }),
  shape({ type: oneOf("host"), namespace: text, host: text, port: absentOr(count) }),
);
const questionShape = shape({
  tapped: end,
  to: absentOr(end),
  method: absentOr(text),
  pathPrefix: absentOr(text),
  statuses: listOfEach(text),
  watch: flag,
  showProbes: flag,
  showHeaders: flag,
  limit: absentOr(count),
  maxRps: count,
  maxPods: count,
  meshNamespace: absentOr(text),
  context: absentOr(text),
});

export function isTapQuestion(value: unknown): value is TapQuestion {
  return questionShape(value);
}
