import { isDeepStrictEqual } from "node:util";
import { type FieldPath, formatPath, type Json, type JsonObject } from "../../evidence/envoy/messages.js";
import { isRecord } from "../../support/collections.js";
import { addressLabel, localityLabel, matchLabel } from "./get-labels.js";

export interface FieldChange {
  /** An item of a list is named by what it is, where that is unique, and else by its index. */
  field: string;
  before?: Json;
  after?: Json;
}

/** Lists whose order means nothing to Envoy, and that control planes often fill from a hash map. */
const UNORDERED = new Set([
  "endpoints",
  "lb_endpoints",
  "virtual_hosts",
  "filter_chains",
  "domains",
  "server_names",
  "clusters",
]);

function identityOf(item: Json, list: string): string | undefined {
  if (!isRecord(item)) return UNORDERED.has(list) ? String(item) : undefined;
  const { name, endpoint, locality, priority, filter_chain_match } = item as JsonObject;
  if (list === "lb_endpoints") return addressLabel(isRecord(endpoint) ? (endpoint.address as object) : {});
  if (list === "endpoints")
    return `${localityLabel(locality as object) || "no locality"}${priority ? `, priority ${priority}` : ""}`;
  if (list === "filter_chains") return `${name ?? ""}${filter_chain_match ? JSON.stringify(filter_chain_match) : ""}`;
  return typeof name === "string" ? name : list === "routes" ? matchLabel(item) : undefined;
}

function byIdentity(items: readonly Json[], list: string): Map<string, Json> | undefined {
  const keyed = new Map(items.map((item) => [identityOf(item, list) ?? "", item]));
  return keyed.size === items.length && !keyed.has("") ? keyed : undefined;
}

function* listChanges(before: Json[], after: Json[], path: FieldPath): Generator<FieldChange> {
  const list = String(path.at(-1));
  // Metadata is free JSON, where a list's name says nothing of its items.
  const isFree = path.some((key) => String(key).endsWith("metadata"));
  const [old, next] = isFree ? [] : [byIdentity(before, list), byIdentity(after, list)];
  if (!old || !next) {
    for (let index = 0; index < Math.max(before.length, after.length); index++)
      yield* changes(before[index], after[index], [...path, index]);
    return;
  }
  for (const key of new Set([...old.keys(), ...next.keys()]))
    yield* changes(old.get(key), next.get(key), [...path, key]);
  // The members of an aggregate cluster are tried in order, unlike those of a weighted one.
  if (UNORDERED.has(list) && !(list === "clusters" && typeof before[0] === "string")) return;
  const [oldOrder, order] = [[...old.keys()], [...next.keys()]];
  const kept = order.filter((key) => old.has(key));
  const isSame = isDeepStrictEqual(
    oldOrder.filter((key) => next.has(key)),
    kept,
  );
  // Where a new route or filter stands decides what it does.
  if (!isSame || !isDeepStrictEqual(kept, order.slice(0, kept.length)))
    yield { field: `${formatPath(path)} (order)`, before: oldOrder, after: order };
}

function* changes(before: Json | undefined, after: Json | undefined, path: FieldPath): Generator<FieldChange> {
  if (isDeepStrictEqual(before, after)) return;
  if (Array.isArray(before ?? []) && Array.isArray(after ?? []))
    yield* listChanges((before ?? []) as Json[], (after ?? []) as Json[], path);
  else if (isRecord(before) && isRecord(after)) {
    const [old, next] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    for (const key of new Set([...old.keys(), ...next.keys()]))
      yield* changes(old.get(key), next.get(key), [...path, key]);
  } else yield { field: formatPath(path), before, after };
}

/** What differs between two versions of a resource, and makes a difference. */
export function fieldChanges(before: object, after: object): FieldChange[] {
  return [...changes(before as JsonObject, after as JsonObject, [])];
}
