import type { ProxySource } from "../../evidence/envoy/proxy.js";
import type { WorkloadName } from "../../evidence/question.js";
import {
  absentOr,
  count,
  either,
  listOfEach,
  oneOf,
  shape,
  text,
  workloadShape,
} from "../../evidence/question-shape.js";

/** Which of Istio's proxies to list. */
export interface MeshScope {
  /** ALL_NAMESPACES for the whole cluster. */
  namespace: string;
  /** For a user who named no namespace, and may not read them all. */
  fallback?: string;
  workload?: WorkloadName;
  meshNamespace?: string;
  maxPods: number;
}

/** It is stored in a recording. */
export type StatusQuestion = MeshScope | { envoys: ProxySource[] };

const statusShape = either(
  shape({
    envoys: oneOf(undefined),
    namespace: text,
    fallback: absentOr(text),
    workload: absentOr(workloadShape),
    meshNamespace: absentOr(text),
    maxPods: count,
  }),
  shape({ envoys: listOfEach(shape({ name: text, isFile: oneOf(true, false), xds: absentOr(text) })) }),
);

export const isStatusQuestion = (value: unknown): value is StatusQuestion => statusShape(value);
