import { type Attempt, attempt, mapTogether, NotChecked } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { KubeObject } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list } from "../../evidence/kube-queries.js";
import type { Change, Manifest } from "../../evidence/manifest.js";
import { resourceOf } from "../../evidence/manifest-resources.js";
import { type Verdict, verdictsOf } from "../admission/verdict.js";
import { named } from "../kube/refs.js";
import { type Difference, firstDifference, surplusOf } from "./difference.js";

/** How one object of the files stands in the cluster. */
export interface Standing {
  manifest: Manifest;
  live?: KubeObject;
  /** The live object has the file's fields. */
  isWritten: boolean;
  isRefused: boolean;
  difference?: Difference;
  /** The fields that only the live object has. */
  surplus: string[];
}

/** The user's own rights say nothing of the object, and a webhook that cannot be called refuses every write. */
export const isRefused = ({ objections, run }: Verdict): boolean =>
  objections.length > 0 || run?.refusal === "call-failed";

export function liveOf(manifest: Manifest, evidence: Evidence): KubeObject | undefined {
  const { kind, namespace, name } = manifest;
  const resource = resourceOf(manifest);
  if (!resource) throw new NotChecked(`written ${kind}`, "no rule reads this kind, so its live objects were not read");
  return namespace === ""
    ? (evidence.need(get(resource, ALL_NAMESPACES, name)) ?? undefined)
    : named(evidence.need(list(resource, namespace)), name);
}

function standingOf(verdict: Verdict, evidence: Evidence): Standing {
  const { manifest, objections } = verdict;
  const { object, kind, name } = manifest;
  const unwritten = { manifest, isWritten: false, isRefused: isRefused(verdict), surplus: [] };
  // A kind or a version that is not served has no live object to ask for.
  if (objections.some(({ layer }) => layer === "version")) return unwritten;
  const live = liveOf(manifest, evidence);
  if (!live || (!object && objections.length > 0)) return { ...unwritten, live };
  if (!object)
    throw new NotChecked(`written ${kind} ${name}`, "it is malformed, so it was not set against the live one");
  const difference = firstDifference(object, live);
  return { ...unwritten, live, isWritten: !difference, difference, surplus: difference ? [] : surplusOf(object, live) };
}

/** Of the objects that are checked, and have a name of their own. */
export const standingsOf = derived((change: Change, evidence): Attempt<Standing>[] =>
  mapTogether(
    verdictsOf(change, evidence).filter(
      ({ manifest: { name, replacedBy } }) => replacedBy === undefined && !name.endsWith("-"),
    ),
    (verdict) => attempt(() => standingOf(verdict, evidence)),
  ),
);
