import type { LabelSelector } from "./kube-objects.js";
import type { Question } from "./question.js";
import { absentOr, count, listOfEach, oneOf, shape, text } from "./question-shape.js";

/** What `check` was asked. It is stored in the recording. */
export interface Sweep extends Pick<Question, "maxPods" | "mesh" | "meshNamespace" | "context"> {
  /** With `everywhere`, the one that is checked should the others not be listed. */
  namespace: string;
  everywhere: boolean;
  selector?: { text: string; matchExpressions: NonNullable<LabelSelector["matchExpressions"]> };
  /** Objects that are in scope whatever their labels, by their full names. */
  named?: string[];
  /** A gate looks at what has been written, so it leaves the validators out. */
  skipsValidators?: boolean;
  /** How many Envoys' configs are read. Absent where their size decides. */
  maxDumps?: number;
}

const sweepShape = shape({
  namespace: text,
  everywhere: oneOf(true, false),
  selector: absentOr(
    shape({
      text,
      matchExpressions: listOfEach(
        shape({
          key: text,
          operator: oneOf("In", "NotIn", "Exists", "DoesNotExist"),
          values: absentOr(listOfEach(text)),
        }),
      ),
    }),
  ),
  named: absentOr(listOfEach(text)),
  maxPods: count,
  maxDumps: absentOr(count),
  mesh: absentOr(oneOf("linkerd", "istio")),
  meshNamespace: absentOr(text),
  context: absentOr(text),
});

export function isSweep(value: unknown): value is Sweep {
  return sweepShape(value);
}
