import { isRecord } from "../support/collections.js";
import { GRPC_CODES } from "../support/grpc-codes.js";
import { type Question, WORKLOAD_KINDS } from "./question.js";

// Checks a question that was read from a file, so that a damaged one is refused and never judged.

export type Check = (value: unknown) => boolean;

export const text: Check = (value) => typeof value === "string";
export const count: Check = (value) => Number.isInteger(value) && Number(value) > 0;
export const oneOf =
  (...allowed: readonly unknown[]): Check =>
  (value) =>
    allowed.includes(value);
export const either =
  (...checks: Check[]): Check =>
  (value) =>
    checks.some((check) => check(value));
export const absentOr = (check: Check): Check => either(oneOf(undefined), check);
export const listOfEach =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
export const shape =
  (fields: Record<string, Check>): Check =>
  (value) =>
    isRecord(value) && Object.entries(fields).every(([name, check]) => check(value[name]));

const pairs = listOfEach((pair) => Array.isArray(pair) && pair.length === 2 && pair.every(text));
const workloadFields = { kind: oneOf(...WORKLOAD_KINDS), namespace: text, name: text };
export const workloadShape = shape(workloadFields);

export const callShape = shape({
  type: oneOf("call"),
  protocol: oneOf("http", "grpc", "tcp"),
  scheme: text,
  host: text,
  port: count,
  method: text,
  path: text,
  query: pairs,
  headers: pairs,
  spelling: absentOr(text),
  cookies: absentOr(pairs),
});

export const statusShape = either(
  shape({ type: oneOf("http"), code: count }),
  shape({ type: oneOf("grpc"), code: oneOf(...GRPC_CODES) }),
  shape({ type: oneOf("reset", "timeout") }),
  shape({ type: oneOf("envoy-flag"), flag: text }),
);

const questionShape = shape({
  target: either(
    callShape,
    shape({ type: oneOf("service"), namespace: text, name: text, port: absentOr(either(count, text)) }),
    shape({ type: oneOf("workload"), ...workloadFields }),
  ),
  from: absentOr(workloadShape),
  namespace: text,
  status: absentOr(statusShape),
  maxPods: count,
  mesh: absentOr(oneOf("linkerd", "istio")),
  meshNamespace: absentOr(text),
  context: absentOr(text),
});

export function isQuestion(value: unknown): value is Question {
  return questionShape(value);
}
