import type { Watch } from "../../evidence/watch.js";
import { fullName } from "../../mesh/kube/refs.js";
import { unique } from "../../support/collections.js";
import { listOf, shellCommand } from "../../support/text.js";
import { ANY, isOfMesh, type LiveObjects, type SourceObject } from "../sources.js";
import type { Version } from "../version.js";
import { emptyPlan, type Plan } from "./plan.js";
import { restorationOf, revertSource } from "./restore.js";

const keyOf = ({ resource, ref }: SourceObject): string => `${resource} ${ref.namespace}/${ref.name}`;

export const describeUnread = ({ resource, ref: { namespace } }: SourceObject): string =>
  namespace === ANY ? "other namespaces" : resource === ANY ? `namespace ${namespace}` : `${resource} in ${namespace}`;

function isHidden({ resource, ref }: SourceObject, unread: readonly SourceObject[], { sweeps }: Watch): boolean {
  const isElsewhere = !sweeps.some(({ namespace }) => namespace === ref.namespace);
  return unread.some(
    (each) =>
      [ANY, resource].includes(each.resource) &&
      (each.ref.namespace === ANY ? isElsewhere : each.ref.namespace === ref.namespace),
  );
}

/** What takes the objects of a mesh back to `version`. */
export function planObjects(version: Version, watch: Watch, live: LiveObjects): Plan {
  const plan = emptyPlan();
  const { mesh, context, selector, everywhere } = watch.sweeps[0] ?? {};
  const stored = version.objects.filter(({ resource }) => isOfMesh(resource, mesh));
  const [targets, unreadThen] = [stored.filter((each) => !each.isUnread), stored.filter((each) => each.isUnread)];
  const liveByKey = new Map(live.objects.map((each) => [keyOf(each.source), each]));
  const byHand = ({ ref }: SourceObject, why: string): void => void plan.byHand.push({ what: fullName(ref), why });
  const run = ({ ref, resource }: SourceObject, why: string, verb: string, ...more: string[]): void => {
    const where = [...(context ? ["--context", context] : []), "-n", ref.namespace ?? ""];
    plan.commands.push({
      ref,
      why,
      command: shellCommand("kubectl", ...where, verb, `${resource}/${ref.name}`, ...more),
    });
  };

  for (const target of targets.filter((each) => !isHidden(each, live.unread, watch))) {
    const { manifest, patch, byHand: why } = restorationOf(target, liveByKey.get(keyOf(target)));
    if (manifest) plan.manifests.push(manifest);
    if (patch) run(target, patch.why, "patch", "--type", "merge", "-p", JSON.stringify(patch.body));
    if (why) byHand(target, why);
  }

  const known = new Set(targets.map(keyOf));
  // Kubernetes gives a creation time in whole seconds.
  const recordedAt = Math.floor(Date.parse(version.recordedAt) / 1000) * 1000;
  const added = live.objects.filter(({ source, isInScope }) => isInScope && !known.has(keyOf(source)));
  // In reverse, so that what refers to an object goes before it.
  for (const { source, written } of added.toReversed()) {
    const isOlder = Date.parse(written.metadata.creationTimestamp) < recordedAt;
    const wasUnseen =
      isHidden(source, unreadThen, version.watch) || !isOfMesh(source.resource, version.watch.sweeps[0]?.mesh);
    if (written.kind === "Service") plan.notes.push(`${fullName(source.ref)} is not in this version, and stays.`);
    else if (wasUnseen && isOlder) plan.notes.push(`${fullName(source.ref)} was not read then, and is not compared.`);
    else if (wasUnseen) byHand(source, "it was made since, but its kind was not read then, so it may replace another");
    else if (source.ref.managedBy) byHand(source, `it is not in this version; ${revertSource(source.ref.managedBy)}`);
    else if (isOlder && (selector || everywhere))
      byHand(source, "it existed then, outside the scope, so the history does not know what it held");
    else run(source, "it was made since", "delete");
  }

  const isNew = (each: SourceObject): boolean =>
    !isHidden(each, unreadThen, version.watch) || targets.some((target) => isHidden(target, [each], watch));
  for (const each of live.unread.filter(isNew))
    plan.byHand.push({ what: describeUnread(each), why: "you may not read that now, so it is not restored" });
  const never = unique(live.unread.filter((each) => !isNew(each)).map(describeUnread));
  if (never.length > 0) plan.notes.push(`Not readable then or now, and so not compared: ${listOf(never)}.`);
  return plan;
}
