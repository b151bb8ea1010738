import type { LintOptions } from "../../diagnosis/envoy/lint.js";
import { type Resource, XDS_TYPES } from "../../evidence/envoy/resources.js";
import { Redactor } from "../../evidence/redactor.js";
import type { LintedSet } from "../../rules/envoy/config-rule.js";
import { unique } from "../../support/collections.js";
import type { Document } from "./documents.js";
import { Parts } from "./lint-parts.js";

const keyOf = ({ type, name }: Resource): string => type + name;

/** A response of a later version replaces the resources of the same names, as it would in Envoy. */
function latest(resources: readonly Resource[]): Resource[] {
  const versions = new Map(resources.map((resource) => [keyOf(resource), resource.version]));
  return resources.filter((each) => !each.version || each.version === (versions.get(keyOf(each)) ?? each.version));
}

/** Resources beside a dump are a change to it, and replace those of their names. */
function joined(proxy: LintedSet, loose: LintedSet): LintedSet {
  const replaced = new Set(loose.resources.map(keyOf));
  const kept = proxy.resources.filter((resource) => resource.isStatic || !replaced.has(keyOf(resource)));
  return { ...proxy, resources: [...kept, ...loose.resources], complete: [...proxy.complete, ...loose.complete] };
}

/** Sorts documents into one set for each Envoy. */
export function gather(
  documents: readonly Document[],
  isWhole: boolean,
  redactor = new Redactor(),
): { sets: LintedSet[]; locate: LintOptions["locate"]; notes: string[]; otherTypes: string[] } {
  const parts = new Parts(redactor);
  for (const document of documents) parts.add(document.value, { document, at: [] });
  const loose = { ...parts.loose, resources: latest(parts.loose.resources) };
  const [proxy, second] = parts.proxies;
  const apart = [...parts.proxies, ...(loose.resources.length > 0 ? [loose] : [])];
  const sets = (proxy && !second ? [joined(proxy, loose)] : apart).map((set) => ({
    ...set,
    complete: isWhole ? [...XDS_TYPES] : unique(set.complete),
    isWhole,
  }));
  return {
    sets,
    notes: second ? ["Each bootstrap or dump is one Envoy's, so each was checked apart from the other files."] : [],
    otherTypes: [...parts.otherTypes],
    locate({ resource, path }, set) {
      const origin = parts.origins.get(resource ?? set.bootstrap ?? set);
      return origin && { file: origin.document.file, line: origin.document.lineOf([...origin.at, ...path]) };
    },
  };
}
