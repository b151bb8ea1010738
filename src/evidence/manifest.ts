import type { KubeObject, Labels } from "./kube-objects.js";

// The objects that a user is about to apply. This is stored in the recording, so it holds no plain secret.

/** A reason for which a layer between kubectl and etcd would refuse an object. */
export interface Fault {
  layer: "version" | "schema" | "unknown-field" | "validator";
  /** As a culprit's field is written, such as spec.routes[0].timeout. Empty for the whole object. */
  field: string;
  /** What is wrong with it, as a clause that follows the field's name. */
  problem: string;
  /** What to write in its place, where that can be told. */
  correction?: string;
}

/** A mesh annotation that no validator refuses, and that does not do what it says. */
export interface AnnotationFlaw extends Omit<Fault, "layer"> {
  mesh: "linkerd" | "istio";
  outcome: "ignored" | "not-injected" | "injection-fails" | "pod-fails" | "hidden";
}

export interface Manifest {
  /** Its place among all the objects that were given. It keys the queries about it. */
  index: number;
  file: string;
  apiVersion: string;
  kind: string;
  /** The one that it would be applied in. Empty for a cluster-scoped kind. */
  namespace: string;
  name: string;
  /** Its own, which webhooks select by. */
  labels?: Labels;
  /** In a copy of a live object, the one that it was taken at. */
  resourceVersion?: string;
  /** Other kinds are context: they are laid over the cluster, and not judged. */
  isChecked: boolean;
  /** What its kind's `keep` leaves of it, with the API server's defaults. Absent if no rule reads the kind, or it is malformed. */
  object?: KubeObject;
  /** The index of a later one with the same name. kubectl applies both, so this one is judged and has no `object`. */
  replacedBy?: number;
  /** Found from the plain values, before redaction. */
  faults: Fault[];
  /** Present for a Service or a workload, and for a Namespace that has any. */
  annotationFlaws?: AnnotationFlaw[];
  /** By field, for those that a report has pointed at. */
  lines: Record<string, number>;
}

/** What `validate` was asked, and what `diagnose -f` adds to its question. */
export interface Change {
  manifests: Manifest[];
  /** No cluster is asked. */
  offline: boolean;
  /** Offline, the files are all that there is, so a reference to something else dangles. */
  complete: boolean;
  maxPods: number;
  /** The mesh of every namespace of the files, in place of detection. */
  mesh?: "linkerd" | "istio";
  meshNamespace?: string;
  /** Set when the user chose one, so that suggested commands go to the same cluster. */
  context?: string;
}

/** In place of a file's name. */
export const STANDARD_INPUT = "standard input";

/** Empty for the core group. */
export function groupIn({ apiVersion }: Pick<Manifest, "apiVersion">): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

const plainObjects = new WeakMap<Manifest, Record<string, unknown>>();

export function holdPlain(manifest: Manifest, object: Record<string, unknown>): void {
  plainObjects.set(manifest, object);
}

/**
 * A checked object as it was written, in its namespace and less what the API server sets, for a request's body alone.
 * A replay has none, and needs none.
 */
export function plainOf(manifest: Manifest): Record<string, unknown> | undefined {
  return plainObjects.get(manifest);
}

const lineFinders = new WeakMap<Manifest, (field: string) => number | undefined>();

export function holdLines(manifest: Manifest, find: (field: string) => number | undefined): void {
  lineFinders.set(manifest, find);
}

/** The line of a field, or of the nearest one around it that is written. It is noted in `lines`, for a replay. */
export function lineOf(manifest: Manifest, field = ""): number | undefined {
  if (Object.hasOwn(manifest.lines, field)) return manifest.lines[field];
  const line = lineFinders.get(manifest)?.(field);
  if (line !== undefined) manifest.lines[field] = line;
  return line;
}
