import type { Resource } from "../../../evidence/envoy/resources.js";
import { groupBy } from "../../../support/collections.js";
import { footprintOf, type Print, whyIgnored } from "./footprint.js";
import type { Patch } from "./patch.js";
import { startsWith } from "./paths.js";
import { addsResource } from "./reach.js";

/** The print of a later patch that has put another value in this one's place. */
export function overwriterOf(print: Print, prints: readonly Print[]): Print | undefined {
  if (print.shows || typeof print.path.at(-1) !== "string") return undefined;
  return prints
    .slice(prints.indexOf(print) + 1)
    .findLast((other) => other.shows && other.resource === print.resource && startsWith(print.path, other.path));
}

/** The patches that reach these resources, and of which some part shows in none of them. */
export function pendingIn(patches: readonly Patch[], resources: readonly Resource[]): Patch[] {
  const prints = patches.flatMap((patch) => footprintOf(patch, resources));
  return patches.filter((patch) => {
    const own = prints.filter((print) => print.patch === patch);
    if (own.length === 0) return addsResource(patch) && !whyIgnored(patch);
    const parts = [...groupBy(own, ({ from }) => from.join(" ")).values()];
    return parts.some((part) => !part.some(({ shows }) => shows) && !part.some((each) => overwriterOf(each, prints)));
  });
}
