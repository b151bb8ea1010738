import { type MessageType, messageType } from "../../../evidence/envoy/api.js";
import { type JsonObject, typeNameOf } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import { PATCHED } from "../../../evidence/istio/redaction.js";
import { isRecord } from "../../../support/collections.js";
import { listsGaining, mergedInto } from "./footprint.js";
import { isInsertion, type Patch } from "./patch.js";
import { fieldsOf, valueAt } from "./paths.js";
import { addsResource, reachOf, typesOf } from "./reach.js";

/** As protobuf merges: a list is appended to, and one field of a oneof clears the others. */
function merge(into: Record<string, unknown>, value: object, type: MessageType | undefined): void {
  for (const [key, item] of fieldsOf(value)) {
    const field = type?.byName.get(key);
    for (const { name, oneof } of type?.fields ?? [])
      if (oneof && oneof === field?.oneof && name !== key) delete into[name];
    const old = into[key];
    if (Array.isArray(old) && Array.isArray(item)) old.push(...item);
    else if (!isRecord(old) || !isRecord(item) || old["@type"] !== item["@type"]) into[key] = item;
    else if (field?.key) into[key] = { ...old, ...item };
    else merge(old, item, messageType(typeNameOf(String(item["@type"] ?? field?.type))));
  }
}

function applyTo(resources: Resource[], patch: Patch): void {
  const { operation } = patch;
  const copy = (): JsonObject => structuredClone(patch.value);
  const reach = reachOf(patch, resources);
  if (addsResource(patch)) {
    const name = String(patch.value.name ?? "");
    const added = typesOf(patch).map((type) => ({ type, name, body: copy() }) as Resource);
    // An earlier version of the same patch may be held.
    const [old] = reach.matched;
    resources.splice(old ? resources.indexOf(old.resource) : resources.length, old ? 1 : 0, ...added);
  } else if (operation === "MERGE") {
    for (const site of reach.matched)
      for (const { path, value } of mergedInto(patch, site)) {
        const into = valueAt(site.resource.body, path) as JsonObject;
        merge(into, structuredClone(value), messageType(PATCHED[patch.applyTo] ?? ""));
      }
  } else {
    const matched = new Set(reach.matched.map(({ value }) => value));
    for (const { resource, path, value: items } of listsGaining(patch, reach)) {
      const anchor = items.findIndex((item) => matched.has(item));
      const isLast = operation === "ADD" || (operation === "INSERT_AFTER" && items.every((item) => matched.has(item)));
      const index = isLast
        ? items.length
        : operation === "INSERT_FIRST"
          ? 0
          : anchor + Number(operation === "INSERT_AFTER");
      if (anchor < 0 && !isInsertion(patch)) continue;
      const changed = items.toSpliced(index, Number(!isInsertion(patch)), ...(operation === "REMOVE" ? [] : [copy()]));
      const owner = valueAt(resource.body, path.slice(0, -1));
      if (isRecord(owner)) owner[String(path.at(-1))] = changed;
    }
  }
}

/** What istiod would make of held resources with these further patches. It stands in for what is served. */
export function patched(held: readonly Resource[], patches: readonly Patch[]): Resource[] {
  const resources = structuredClone([...held]);
  for (const patch of patches) applyTo(resources, patch);
  return resources;
}
