import { isRecord } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import type { KubeDocument } from "./documents.js";

/** The items of a List, or the document itself. Those of a typed list, such as a ServiceList, need not repeat their kind. */
export function itemsOf(document: KubeDocument): KubeDocument[] {
  const { file, value, lineOf } = document;
  if (!isRecord(value) || typeof value.kind !== "string" || !value.kind.endsWith("List") || !("items" in value))
    return [document];
  const items = value.items ?? [];
  if (!Array.isArray(items))
    throw new UsageError(`${file}:${lineOf(["items"])}: items is not a list.`, "Start each item with a dash.");
  const type = value.kind === "List" ? {} : { apiVersion: value.apiVersion, kind: value.kind.replace(/List$/, "") };
  return items.flatMap((item: unknown, index) =>
    itemsOf({
      file,
      value: isRecord(item) ? { ...type, ...item } : item,
      lineOf: (path) => lineOf(["items", index, ...path]),
    }),
  );
}

const looksLikeObject = (value: unknown): boolean =>
  isRecord(value) && Object.keys(value).some((key) => /^(apiVersion|metadata|spec)$/i.test(key));

/** Undefined for other YAML, such as a chart's values. What is half an object is refused, since kubectl refuses it. */
export function objectIn({ file, value, lineOf }: KubeDocument): Record<string, unknown> | undefined {
  if (Array.isArray(value) && value.some(looksLikeObject))
    throw new UsageError(
      `${file}:${lineOf([])}: kubectl does not take a bare list of objects.`,
      "Part them with ---, or make them the items of a List.",
    );
  if (!isRecord(value) || !looksLikeObject(value)) return undefined;
  // A Helm chart's Chart.yaml has an apiVersion, and is no object.
  if (/^v[12]$/.test(String(value.apiVersion)) && "version" in value && !("kind" in value)) return undefined;
  for (const key of ["apiVersion", "kind"]) {
    if (typeof value[key] === "string" && /^[\w./-]{1,253}$/.test(value[key])) continue;
    throw new UsageError(
      `${file}:${lineOf([key])}: this object has no ${key in value ? "usable " : ""}${key}.`,
      "Check its spelling and indentation, and that no stray --- cuts an object in two.",
    );
  }
  return value;
}

const SET_BY_SERVER = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

/** Less the metadata that `kubectl get` adds, which a write does not set. */
export function asWritten(object: Record<string, unknown>, namespace: string): Record<string, unknown> {
  if (!isRecord(object.metadata)) return object;
  const metadata = Object.fromEntries(Object.entries(object.metadata).filter(([key]) => !SET_BY_SERVER.includes(key)));
  if (namespace !== "" && (metadata.namespace ?? "") === "") metadata.namespace = namespace;
  return { ...object, metadata };
}
