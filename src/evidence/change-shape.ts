import { isRecord } from "../support/collections.js";
import type { Change } from "./manifest.js";
import { absentOr, type Check, count, either, listOfEach, oneOf, shape, text } from "./question-shape.js";

const flag = oneOf(true, false);
const place = either(oneOf(0), count);
const mapOfEach =
  (check: Check): Check =>
  (value) =>
    isRecord(value) && Object.values(value).every(check);

const wording = { field: text, problem: text, correction: absentOr(text) };

const manifestShape = shape({
  index: place,
  file: text,
  apiVersion: text,
  kind: text,
  namespace: text,
  name: text,
  labels: absentOr(mapOfEach(text)),
  resourceVersion: absentOr(text),
  isChecked: flag,
  object: absentOr(
    shape({
      apiVersion: text,
      kind: text,
      metadata: shape({ name: text, namespace: text, labels: mapOfEach(text), annotations: mapOfEach(text) }),
    }),
  ),
  replacedBy: absentOr(count),
  faults: listOfEach(
    shape({
      layer: oneOf("version", "schema", "unknown-field", "validator"),
      ...wording,
    }),
  ),
  annotationFlaws: absentOr(
    listOfEach(
      shape({
        ...wording,
        mesh: oneOf("linkerd", "istio"),
        outcome: oneOf("ignored", "not-injected", "injection-fails", "pod-fails", "hidden"),
      }),
    ),
  ),
  lines: mapOfEach(count),
});

const changeShape = shape({
  manifests: listOfEach(manifestShape),
  offline: flag,
  complete: flag,
  maxPods: count,
  mesh: absentOr(oneOf("linkerd", "istio")),
  meshNamespace: absentOr(text),
  context: absentOr(text),
});

/** Checks a change that was read from a recording. A manifest that was taken out would leave a gap in the indexes. */
export function isChange(value: unknown): value is Change {
  return changeShape(value) && (value as Change).manifests.every(({ index }, position) => index === position);
}
