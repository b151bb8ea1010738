import type { KubeObject } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES } from "../../evidence/kube-queries.js";
import type { Recording } from "../../evidence/recording.js";
import { refOf } from "../../mesh/kube/refs.js";
import { isRecord, uniqueBy } from "../../support/collections.js";
import type { Unread } from "../content/content.js";
import { isOwned } from "../sources.js";
import { type ComparedObject, comparedObject, type Objects, objectKey, resourceOf } from "./objects.js";

const isObject = (value: unknown): value is KubeObject =>
  isRecord(value) &&
  typeof value.kind === "string" &&
  typeof value.apiVersion === "string" &&
  isRecord(value.metadata) &&
  isRecord(value.metadata.labels) &&
  isRecord(value.metadata.annotations);

/** Controllers make these, under names that do not last. */
const PASSING = /^(Pod|Job|EndpointSlice|Node)$/;

/** Every object in the first sample of a recording's lists, and those of them that people write. */
export function recordedObjects({ entries }: Recording<unknown>): { all: KubeObject[]; written: Objects } {
  const answers = [...entries].flatMap(([key, entry]) => {
    const answer = /^(list|get) /.test(key) && !/ #\d+$/.test(key) ? entry.read() : undefined;
    return answer?.ok ? [{ key, objects: [answer.value].flat().filter(isObject) }] : [];
  });
  const asked = new Set(answers.map(({ key }) => key));
  const all = uniqueBy(
    answers.flatMap(({ objects }) => objects),
    (object) => objectKey(refOf(object)),
  );
  const written = all
    .filter((object) => !PASSING.test(object.kind) && ("spec" in object || object.kind === "Namespace"))
    .map((object) => ({ ...comparedObject(refOf(object), { ...object }), isOwned: isOwned(object) }));
  const covers = ({ ref }: ComparedObject): boolean => {
    const [resource, { namespace, name }] = [resourceOf(ref), ref];
    const lists = [namespace, ALL_NAMESPACES].map((where) => `list ${resource} ${where}`);
    const gets = `get ${resource} ${namespace ? `${namespace}/` : ""}${name}`;
    return [gets, ...lists, ...lists.map((list) => `${list} metadata.name=${name}`)].some((key) => asked.has(key));
  };
  return { all, written: { byKey: new Map(written.map((object) => [objectKey(object.ref), object])), covers } };
}

/** The lists that were asked for and never came. One that was refused is only beyond that user's sight. */
export function failedLists({ entries }: Recording<unknown>): Record<string, Unread> {
  const failed = [...entries].flatMap(([key, entry]) => {
    const answer = key.startsWith("list ") && !/ #\d+$/.test(key) ? entry.read() : undefined;
    if (!answer || answer.ok || answer.gap === "denied" || answer.gap === "not-collected") return [];
    return [[key.slice("list ".length), { why: answer.detail, failed: true }]];
  });
  return Object.fromEntries(failed);
}
