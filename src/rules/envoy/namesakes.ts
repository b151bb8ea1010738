import type { Resource } from "../../evidence/envoy/resources.js";
import { groupBy } from "../../support/collections.js";
import type { Scan, Watchers } from "./config-rule.js";

/** Calls `found` for a resource whose name another has first, and says whether Envoy refuses it or passes it over. */
export function namesakes(
  scan: Scan,
  found: (resource: Resource, first: Resource, isRefused: boolean) => void,
): Watchers["start"] {
  const groups = groupBy(scan.set.resources, ({ type, name }) => type + name);
  const firsts = new Map<Resource, Resource>();
  for (const group of groups.values()) {
    const first = group.find(({ isStatic }) => isStatic) ?? group[0];
    for (const resource of group) if (resource !== first) firsts.set(resource, first);
  }
  return (resource) => {
    const first = resource && firsts.get(resource);
    if (!resource || !first || scan.isDumped) return;
    const { type, name, isStatic } = resource;
    // Envoy makes up names for the bootstrap's listeners, and keeps its secrets apart from those of SDS.
    if (isStatic ? type === "lds" && name === "" : type === "sds" && first.isStatic) return;
    found(resource, first, isStatic ? type !== "lds" : !first.isStatic && (type === "lds" || type === "cds"));
  };
}
