import { type FieldChange, fieldChanges } from "../../inspect/xds/watch-diff.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { groupBy, unique } from "../../support/collections.js";
import { hasHidden } from "../content/canonical.js";
import { blindTo, changedResources, type TrafficChange, trafficChanges, typeIn } from "../content/compare.js";
import type { HolderContent, Unread } from "../content/content.js";
import { ELSEWHERE } from "../content/linkerd.js";
import { type ComparedObject, contentOfObject, inCommonForm, isReshaped } from "./objects.js";
import { type Pair, pairsOf } from "./pairs.js";
import type { Side } from "./side.js";

export type Change = "added" | "removed" | "changed";

export interface ObjectChange {
  object: ObjectRef;
  change: Change;
  fields: FieldChange[];
}

export interface ResourceChange {
  /** "TYPE NAME". */
  resource: string;
  change: Change;
  /** False where none of the facts about traffic tell of it. */
  changesFacts: boolean;
  /** Absent where a side has only its hash. */
  fields?: FieldChange[];
}

export interface NotCompared extends Unread {
  what: string[];
}

type Held<T> = T & { holders: string[] };
type Versions = HolderContent["versions"];

export interface Diff {
  schemaVersion: 1;
  verdict: "same" | "different" | "unknown";
  a: Pick<Side, "type" | "name" | "at">;
  b: Pick<Side, "type" | "name" | "at">;
  traffic: Held<TrafficChange>[];
  objects: ObjectChange[];
  resources: Held<ResourceChange>[];
  holders: { name: string; change: Change | "same"; versions?: { a: Versions; b: Versions } }[];
  compared: { holders: number; resources: number; objects: number };
  notCompared: NotCompared[];
  /** The objects and resources that hold values which were not compared. */
  hidden: string[];
  /** The holders where what one side was served is set against what the other's objects declare. */
  mixedViews: string[];
}

const NOTHING: HolderContent = { versions: {}, resources: {}, facts: {} };
const LETTERS = ["A", "B"] as const;

const changeOf = (before: unknown, after: unknown): Change => (before ? (after ? "changed" : "removed") : "added");

/** Most changes to a mesh reach every proxy alike, so each is told once. */
function merged<T>(items: readonly Held<T>[]): Held<T>[] {
  return [...groupBy(items, ({ holders: _, ...item }) => JSON.stringify(item)).values()].map((same) => ({
    ...same[0],
    holders: same.flatMap(({ holders }) => holders),
  }));
}

function skip(diff: Diff, what: string, side: 0 | 1, { why, failed }: Unread): void {
  diff.notCompared.push({ what: [what], why: `in ${LETTERS[side]}, ${why}`, failed });
}

function noteUnread(diff: Diff, name: string, side: 0 | 1, holder: HolderContent, other: HolderContent): void {
  const blind = Object.keys(other.resources).filter((key) => blindTo(key, holder, other));
  for (const key of blind) skip(diff, `${key} of ${name}`, side, blindTo(key, holder, other) as Unread);
  for (const [key, unread] of Object.entries(holder.unread ?? {})) {
    const isTold = key === "static" || blind.some((each) => each === key || typeIn(each) === key);
    if (!isTold && !ELSEWHERE.includes(key)) skip(diff, `${key} of ${name}`, side, unread);
  }
}

function compareHolders(diff: Diff, name: string, a: HolderContent, b: HolderContent): void {
  const [traffic, changed] = [trafficChanges(a, b), changedResources(a, b)];
  const told = new Set(traffic.map((each) => each.traffic));
  for (const change of traffic) diff.traffic.push({ ...change, holders: [name] });
  for (const resource of changed) {
    const [before, after] = [a.resources[resource], b.resources[resource]];
    diff.resources.push({
      resource,
      change: changeOf(before, after),
      changesFacts: [before, after].some((each) => each?.traffic?.some((key) => told.has(key))),
      fields: before && after ? before.body && after.body && fieldChanges(before.body, after.body) : [],
      holders: [name],
    });
  }
  noteUnread(diff, name, 0, a, b);
  noteUnread(diff, name, 1, b, a);
  const shared = Object.keys(a.resources).filter((key) => b.resources[key]);
  diff.hidden.push(...shared.filter((key) => a.resources[key]?.hasHidden));
  const isMixed = (key: string): boolean => a.resources[key]?.isDeclared !== b.resources[key]?.isDeclared;
  if (changed.some((key) => a.resources[key] && b.resources[key] && isMixed(key))) diff.mixedViews.push(name);
  const count = unique([...shared, ...changed]).length;
  const isBoth = a !== NOTHING && b !== NOTHING;
  if (count === 0 && isBoth) return;
  diff.compared.holders++;
  diff.compared.resources += count;
  const change = isBoth ? (changed.length > 0 ? "changed" : "same") : a === NOTHING ? "added" : "removed";
  diff.holders.push({ name, change, versions: { a: a.versions, b: b.versions } });
}

const isOneScope = (a: Side, b: Side): boolean => a.wholeOf !== undefined && a.wholeOf === b.wholeOf;

function comparePair(diff: Diff, pair: Pair, sides: readonly [Side, Side]): void {
  const name = unique(pair.filter((each) => each !== undefined)).join(" → ");
  const [a, b] = ([0, 1] as const).map((side) => {
    const [own, { holders, unread }] = [pair[side], sides[side].content];
    const holder = own === undefined ? (isOneScope(...sides) ? NOTHING : undefined) : holders[own];
    if (!holder) skip(diff, name, side, (own && unread?.[own]) || { why: "it was not observed" });
    return holder;
  });
  if (a && b) compareHolders(diff, name, a, b);
}

function compareObjects(diff: Diff, sides: readonly [Side, Side]): void {
  const [{ objects: a }, { objects: b }] = sides;
  if (!a || !b) return;
  const isMixed = sides[0].type !== sides[1].type;
  for (const key of unique([...a.byKey.keys(), ...b.byKey.keys()]).sort()) {
    const [before, after] = [a, b].map(({ byKey }) => {
      const object = byKey.get(key);
      return object && isMixed ? inCommonForm(object) : object;
    });
    const object = (before ?? after) as ComparedObject;
    const { ref } = object;
    const lacking = before ? 1 : 0;
    if (!(before && after) && !sides[lacking].objects?.covers(object, isOneScope(...sides))) {
      skip(diff, fullName(ref), lacking, { why: "it was not listed" });
      continue;
    }
    const [old, next] = [before, after].map((each) => each && contentOfObject(each));
    if (old && next && old !== next && isMixed && isReshaped(ref)) {
      skip(diff, fullName(ref), sides[0].type === "version" ? 1 : 0, { why: "it is not kept as it was written" });
      continue;
    }
    diff.compared.objects++;
    if (old && next && hasHidden(old)) diff.hidden.push(fullName(ref));
    if (old === next) continue;
    const fields = before && after ? fieldChanges(before.fields, after.fields) : [];
    diff.objects.push({ object: ref, change: changeOf(before, after), fields });
  }
}

export function diffOf(a: Side, b: Side): Diff {
  const diff: Diff = {
    schemaVersion: 1,
    verdict: "unknown",
    a: { type: a.type, name: a.name, at: a.at },
    b: { type: b.type, name: b.name, at: b.at },
    traffic: [],
    objects: [],
    resources: [],
    holders: [],
    compared: { holders: 0, resources: 0, objects: 0 },
    notCompared: [],
    hidden: [],
    mixedViews: [],
  };
  for (const pair of pairsOf(a, b)) comparePair(diff, pair, [a, b]);
  compareObjects(diff, [a, b]);
  if (a.objects && b.objects)
    for (const side of [0, 1] as const)
      for (const [what, unread] of Object.entries([a, b][side]?.content.unlisted ?? {})) skip(diff, what, side, unread);
  const { compared, notCompared, objects, holders } = diff;
  const differs = objects.length > 0 || holders.some(({ change }) => change !== "same");
  const isBlind = compared.resources + compared.objects === 0 || notCompared.some(({ failed }) => failed);
  return {
    ...diff,
    verdict: differs ? "different" : isBlind ? "unknown" : "same",
    // Calls that now fare differently matter more than those that came or went with a Service.
    traffic: merged(diff.traffic).sort((x, y) => Number(!(x.before && x.after)) - Number(!(y.before && y.after))),
    resources: merged(diff.resources),
    notCompared: [...groupBy(notCompared, ({ why }) => why).values()]
      .map((same) => ({ ...same[0], what: unique(same.flatMap(({ what }) => what)) }))
      .sort((first, second) => Number(!first.failed) - Number(!second.failed)),
    hidden: unique(diff.hidden),
  };
}
