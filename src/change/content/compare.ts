import { unique } from "../../support/collections.js";
import type { HolderContent, Unread } from "./content.js";

export interface TrafficChange {
  traffic: string;
  /** Absent where that side has no rule for this traffic. */
  before?: string;
  after?: string;
}

export const typeIn = (key: string): string => key.replace(/ .*/s, "");

/** Why `holder` cannot say whether it has the resource that `other` has. Undefined where it has it, or surely lacks it. */
export function blindTo(key: string, holder: HolderContent, other: HolderContent): Unread | undefined {
  const { unread = {} } = holder;
  if (holder.resources[key]) return undefined;
  return unread[key] ?? unread[typeIn(key)] ?? (other.resources[key]?.isStatic && unread.static);
}

/** The keys of the resources that both sides can speak for, and that differ. */
export function changedResources(a: HolderContent, b: HolderContent): string[] {
  return unique([...Object.keys(a.resources), ...Object.keys(b.resources)])
    .filter((key) => a.resources[key]?.hash !== b.resources[key]?.hash && !blindTo(key, a, b) && !blindTo(key, b, a))
    .sort();
}

/** Only a resource that differs can change a fact, so one that a side did not read, or words differently, changes none. */
export function trafficChanges(a: HolderContent, b: HolderContent): TrafficChange[] {
  const givenBy = (keys: readonly string[]): Set<string> =>
    new Set(keys.flatMap((key) => [a, b].flatMap(({ resources }) => resources[key]?.traffic ?? [])));
  const changed = givenBy(changedResources(a, b));
  const given = givenBy([...Object.keys(a.resources), ...Object.keys(b.resources)]);
  return unique([...Object.keys(a.facts), ...Object.keys(b.facts)])
    .filter((traffic) => a.facts[traffic] !== b.facts[traffic] && (changed.has(traffic) || !given.has(traffic)))
    .sort()
    .map((traffic) => ({ traffic, before: a.facts[traffic], after: b.facts[traffic] }));
}
