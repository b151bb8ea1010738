import type { FieldPath, JsonObject } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import type { Place } from "../../envoy/trace/types.js";
import type { Reach, Site } from "./funnel.js";
import { isInsertion, type Patch } from "./patch.js";
import { contains, leavesOf, startsWith, valueAt } from "./paths.js";
import { addsResource, reachOf } from "./reach.js";

// A patch leaves no mark of its own in what it changes, so it is known by where its value shows.

/** One thing that a patch writes, and where that belongs in a resource. */
export interface Print extends Pick<Place, "resource" | "path"> {
  patch: Patch;
  /** In the patch's value. */
  from: FieldPath;
  shows: boolean;
}

const FILTERS = ["LISTENER_FILTER", "NETWORK_FILTER", "HTTP_FILTER"];

function namesItsFilter({ applyTo, match: { listener } }: Patch): boolean {
  const { filter } = listener?.filterChain ?? {};
  const name = { LISTENER_FILTER: listener?.listenerFilter, NETWORK_FILTER: filter, HTTP_FILTER: filter?.subFilter };
  return name[applyTo as keyof typeof name] !== undefined;
}

/** Why istiod does nothing with a patch, whatever it matches. */
export function whyIgnored(patch: Patch): string | undefined {
  const { applyTo, operation } = patch;
  if (FILTERS.includes(applyTo)) {
    const needsName = ["REPLACE", "REMOVE"].includes(operation) || (operation === "MERGE" && applyTo === FILTERS[0]);
    return needsName && !namesItsFilter(patch) ? `${operation} needs a match that names the filter` : undefined;
  }
  const only = { ROUTE_CONFIGURATION: "MERGE", EXTENSION_CONFIG: "ADD" }[applyTo];
  const isKnown = only ? operation === only : operation !== "REPLACE" || applyTo === "VIRTUAL_HOST";
  return isKnown ? undefined : `istiod has no ${operation} for ${applyTo}`;
}

/** The lists that gain the patch's value. An insertion beside something needs that to be there. */
export function listsGaining(patch: Patch, { lists, matched }: Reach): Reach["lists"] {
  const { operation, applyTo, match } = patch;
  const isAnchored = FILTERS.includes(applyTo)
    ? namesItsFilter(patch) && operation !== "INSERT_FIRST"
    : match.routeConfiguration?.vhost?.route !== undefined;
  if (operation === "ADD" || !isAnchored) return lists;
  return lists.filter((list) =>
    matched.some((site) => site.resource === list.resource && startsWith(site.path, list.path)),
  );
}

/** A cluster takes only the transport socket of a patch that has one, and into the socket of the same name. */
export function mergedInto({ applyTo, value }: Patch, site: Site): { path: FieldPath; value: JsonObject }[] {
  const socket = value.transport_socket as JsonObject | undefined;
  if (applyTo !== "CLUSTER" || !socket) return [{ path: site.path, value }];
  const matches = site.value.transport_socket_matches as JsonObject[] | undefined;
  const index = matches?.findIndex((each) => valueAt(each, ["transport_socket", "name"]) === socket.name);
  if (index === -1) return [];
  return [
    { path: index === undefined ? [] : ["transport_socket_matches", index], value: { transport_socket: socket } },
  ];
}

function mergePrints(patch: Patch, site: Site): Print[] {
  const { resource } = site;
  return mergedInto(patch, site).flatMap((into) =>
    leavesOf(into.value, true).flatMap(({ path: from, value }): Print[] => {
      const path = [...into.path, ...from];
      if (from.length === 0) return [];
      if (typeof from.at(-1) === "string")
        return [{ patch, resource, path, from, shows: contains(valueAt(resource.body, path), value) }];
      // Items are appended, so the last that is like it is the patch's.
      const items = (valueAt(resource.body, path.slice(0, -1)) ?? []) as unknown[];
      const index = items.findLastIndex((item) => contains(item, value));
      return [{ patch, resource, path: path.with(-1, index < 0 ? items.length : index), from, shows: index >= 0 }];
    }),
  );
}

/** What a patch should have written in these resources, and whether it is there. What it removes shows by its absence. */
export function footprintOf(patch: Patch, resources: readonly Resource[]): Print[] {
  if (whyIgnored(patch)) return [];
  const reach = reachOf(patch, resources);
  const whole = ({ resource, path }: Place, shows: boolean): Print => ({ patch, resource, path, from: [], shows });
  if (addsResource(patch)) return reach.matched.map((site) => whole(site, contains(site.value, patch.value)));
  if (patch.operation === "MERGE") return reach.matched.flatMap((site) => mergePrints(patch, site));
  if (patch.operation === "REMOVE") return reach.matched.map((site) => whole(site, false));
  const gaining = new Set(listsGaining(patch, reach));
  return reach.lists.flatMap((list) => {
    const isLast = isInsertion(patch) && !/BEFORE|FIRST/.test(patch.operation);
    const index = list.value[isLast ? "findLastIndex" : "findIndex"]((item) => contains(item, patch.value));
    if (index >= 0) return [whole({ ...list, path: [...list.path, index] }, true)];
    const isDue = isInsertion(patch)
      ? gaining.has(list)
      : reach.matched.some((site) => site.resource === list.resource && startsWith(site.path, list.path));
    return isDue ? [whole({ ...list, path: [...list.path, list.value.length] }, false)] : [];
  });
}

/** A field of a patch's value. */
export interface Writer {
  patch: Patch;
  from: FieldPath;
}

/** The last patch that wrote this value, or all that is in it. */
export function writerOf(
  prints: readonly Print[],
  { resource, path }: Pick<Place, "resource" | "path">,
): Writer | undefined {
  const shown = prints.filter((print) => print.shows && print.resource === resource);
  const around = shown.findLast((print) => startsWith(path, print.path));
  if (around) return { patch: around.patch, from: [...around.from, ...path.slice(around.path.length)] };
  const inside = shown.filter((print) => startsWith(print.path, path));
  const last = inside.at(-1);
  const isAllWritten = leavesOf(valueAt(resource.body, path), false, path).every((leaf) =>
    inside.some((print) => startsWith(leaf.path, print.path)),
  );
  return last && isAllWritten
    ? { patch: last.patch, from: last.from.slice(0, path.length - last.path.length) }
    : undefined;
}
