import { attempt, MissingEvidence, NotChecked, unwrap } from "../../evidence/attempt.js";
import { derived } from "../../evidence/evidence.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import type { Resource } from "../../evidence/kube-queries.js";
import { livePods } from "../../mesh/kube/pods.js";
import { type Install, installOf } from "../../mesh/linkerd/install.js";
import { expand, objectsOf, type Shelf, type Subject, type Subjects } from "../rule.js";

// What Linkerd's rules look at when there is no call.

export interface Shelved<T> extends Subject {
  object: T;
  install: Install;
}

const installOn = derived(({ namespace, meshNamespace }: Shelf, evidence) =>
  installOf(livePods(namespace, evidence), meshNamespace, evidence),
);

export function linkerdObjects<T extends KubeObject>(...kinds: readonly Resource<T>[]): Subjects<Shelved<T>, Shelf> {
  return expand(objectsOf(...kinds), ({ scope, object, shelf }, evidence) => [
    { scope, object, install: installOn(shelf, evidence) },
  ]);
}

/** Follows a reference. That it leads where this user has no rights leaves the object's own namespace checked. */
export function following<T>({ metadata }: KubeObject, step: () => T): T {
  const result = attempt(step);
  if (result.ok || !(result.obstacle instanceof MissingEvidence)) return unwrap(result);
  const [, where] = result.obstacle.what.split(" ");
  if (result.obstacle.gap.gap !== "denied" || where === metadata.namespace) throw result.obstacle;
  throw new NotChecked(`namespace ${where}`, "you have no rights there, so references to it were not followed");
}
