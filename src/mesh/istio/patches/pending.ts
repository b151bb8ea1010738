import type { Resource } from "../../../evidence/envoy/resources.js";
import { groupBy } from "../../../support/collections.js";
import { footprintOf, type Print, whyIgnored } from "./footprint.js";
import type { Patch } from "./patch.js";
import { startsWith, valueAt } from "./paths.js";
import { addsResource } from "./reach.js";

/** The print of a later patch that has put another value in this one's place. */
export function overwriterOf(print: Print, prints: readonly Print[]): Print | undefined {
  if (print.shows || typeof print.path.at(-1) !== "string") return undefined;
  return prints
    .slice(prints.indexOf(print) + 1)
    .findLast((other) => other.shows && other.resource === print.resource && startsWith(print.path, other.path));
}

/** A merge appends, so a name that stands before others of istiod's own, or first among the domains, is istiod's too. */
export function isHeld({ shows, resource, path }: Print, prints: readonly Print[]): boolean {
  const [index, list] = [path.at(-1), path.slice(0, -1)];
  if (!shows || typeof index !== "number" || typeof valueAt(resource.body, path) !== "string") return shows;
  const isWritten = (_: unknown, at: number): boolean =>
    at < index || prints.some((other) => other.resource === resource && startsWith(other.path, [...list, at]));
  return (index > 0 || list.at(-1) !== "domains") && (valueAt(resource.body, list) as unknown[]).every(isWritten);
}

/** The patches that reach these resources, and of which some part shows in none of them. */
export function pendingIn(patches: readonly Patch[], resources: readonly Resource[]): Patch[] {
  const prints = patches.flatMap((patch) => footprintOf(patch, resources));
  return patches.filter((patch) => {
    const own = prints.filter((print) => print.patch === patch);
    if (own.length === 0) return addsResource(patch) && !whyIgnored(patch);
    const parts = [...groupBy(own, ({ from }) => from.join(" ")).values()];
    return parts.some(
      (part) => !part.some((each) => isHeld(each, prints)) && !part.some((each) => overwriterOf(each, prints)),
    );
  });
}
