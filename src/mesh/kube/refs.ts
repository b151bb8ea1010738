import type { KubeObject } from "../../evidence/kube-objects.js";
import { compareText, indexedBy, onceFor } from "../../support/collections.js";

/** An object that a report names, and optionally the field to edit in it. */
export interface ObjectRef {
  kind: string;
  /** The API group; absent for the core group. */
  group?: string;
  namespace?: string;
  name: string;
  field?: string;
  /** The tool that would revert an edit, such as "Helm release shop". */
  managedBy?: string;
  /** Where it is written, for an object that was read from a file. */
  file?: string;
  line?: number;
}

function managerOf({ metadata: { labels, annotations } }: KubeObject): string | undefined {
  const managers: [string, string | undefined][] = [
    ["Flux HelmRelease", labels["helm.toolkit.fluxcd.io/name"]],
    ["Flux Kustomization", labels["kustomize.toolkit.fluxcd.io/name"]],
    [
      "Argo CD application",
      annotations["argocd.argoproj.io/tracking-id"]?.split(":")[0] ?? labels["argocd.argoproj.io/instance"],
    ],
    ["Helm release", annotations["meta.helm.sh/release-name"]],
  ];
  const manager = managers.find(([, name]) => name);
  return manager?.join(" ") ?? (labels["app.kubernetes.io/managed-by"] === "Helm" ? "Helm" : undefined);
}

export function groupOf({ apiVersion }: KubeObject): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

export function refOf(object: KubeObject, field?: string): ObjectRef {
  const { namespace, name } = object.metadata;
  const group = groupOf(object) || undefined;
  return { kind: object.kind, group, namespace: namespace || undefined, name, field, managedBy: managerOf(object) };
}

export function withField(ref: ObjectRef, field: string): ObjectRef {
  return { ...ref, field };
}

export function annotationField(key: string): string {
  return `metadata.annotations["${key}"]`;
}

/** "Service web". */
export function shortName({ kind, name }: ObjectRef): string {
  return `${kind} ${name}`;
}

/** "Service shop/web". */
export function fullName({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

export const namesOf = onceFor((objects: readonly KubeObject[]): readonly string[] =>
  objects.map(({ metadata }) => metadata.name),
);

export const allNamed = indexedBy(({ metadata }: KubeObject) => [metadata.name]);

export function named<T extends KubeObject>(objects: readonly T[], name: string): T | undefined {
  return allNamed(objects, name)[0];
}

/** Kubernetes' usual tie-break: the oldest first, then by name. */
export function oldestFirst<T extends KubeObject>(objects: readonly T[]): T[] {
  return objects.toSorted(
    ({ metadata: a }, { metadata: b }) =>
      compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.name, b.name),
  );
}
