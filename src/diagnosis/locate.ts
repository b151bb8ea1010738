import { groupIn, lineOf, type Manifest } from "../evidence/manifest.js";
import type { ObjectRef } from "../mesh/kube/refs.js";
import type { Draft } from "../rules/rule.js";
import { groupBy } from "../support/collections.js";
import { type Examination, mapDrafts } from "./examination.js";

const keyOf = ({ kind, namespace = "", name }: Omit<ObjectRef, "field">, group = ""): string =>
  [group, kind, namespace, name].join("/");

/** Gives every culprit and alternative that is one of the manifests its file and line. */
export function pointAtFiles(examination: Examination, manifests: readonly Manifest[]): Examination {
  const byName = groupBy(manifests, (manifest) => keyOf(manifest, groupIn(manifest)));
  const located = (ref: ObjectRef): ObjectRef => {
    // Of two with one name the last stays, so a rule that means the other gives the line itself.
    const manifest = byName.get(keyOf(ref, ref.group))?.findLast(({ file }) => file === (ref.file ?? file));
    if (!manifest || ref.line !== undefined) return ref;
    // The file is the source that a manager would apply, so no edit of it is reverted.
    return { ...ref, managedBy: undefined, file: manifest.file, line: lineOf(manifest, ref.field) };
  };
  const pointed = (draft: Draft): Draft => ({
    ...draft,
    culprit: located(draft.culprit),
    alternatives: draft.alternatives?.map(located),
  });
  return { ...examination, runs: examination.runs.map((run) => mapDrafts(run, (draft) => [pointed(draft)])) };
}
