import type { Dump } from "../../evidence/envoy/dump.js";
import type { FieldPath } from "../../evidence/envoy/messages.js";
import type { Resource, ResourceSet, XdsType } from "../../evidence/envoy/resources.js";
import { isRecord, unique } from "../../support/collections.js";
import { endpointsIn } from "./trace/upstream.js";

/** A resource on which a server and an Envoy part. One side is absent where only the other has it. */
export interface Drift {
  type: XdsType;
  name: string;
  served?: Resource;
  held?: Resource;
  /** Where the two differ. Empty when one is absent. */
  paths: FieldPath[];
}

/** Lists of unequal length are compared from both ends, so that one insertion is one difference. */
function listDifferences(served: unknown[], held: unknown[], path: FieldPath): FieldPath[] {
  const at = (index: number, other: number): FieldPath[] => differences(served[index], held[other], [...path, index]);
  const surplus = served.length - held.length;
  if (surplus === 0) return served.flatMap((_, index) => at(index, index));
  let [start, end] = [0, served.length];
  while (start < Math.min(served.length, held.length) && at(start, start).length === 0) start++;
  while (end > start && end - surplus > start && at(end - 1, end - 1 - surplus).length === 0) end--;
  return end > start ? Array.from({ length: end - start }, (_, index) => [...path, start + index]) : [path];
}

/** Nearly everything is, and this finds that out without making paths. */
function isAlike(served: unknown, held: unknown): boolean {
  if (served === held) return true;
  if (Array.isArray(served) && Array.isArray(held))
    return served.length === held.length && served.every((item, index) => isAlike(item, held[index]));
  if (!isRecord(served) || !isRecord(held)) return false;
  for (const key in served) if (!isAlike(served[key], held[key])) return false;
  for (const key in held) if (!(key in served)) return false;
  return true;
}

export function differences(served: unknown, held: unknown, path: FieldPath = []): FieldPath[] {
  if (isAlike(served, held)) return [];
  if (Array.isArray(served) && Array.isArray(held)) return listDifferences(served, held, path);
  if (!isRecord(served) || !isRecord(held)) return [path];
  // Envoy's dump leaves out the fields that it does not know, and the content of types that it lacks.
  if ("@size" in served || "@size" in held) return served["@type"] === held["@type"] ? [] : [path];
  return unique([...Object.keys(served), ...Object.keys(held)]).flatMap((key) =>
    key === "@unknown" ? [] : differences(served[key], held[key], [...path, key]),
  );
}

/** Envoy rebuilds its dump of endpoints from live hosts, so only their addresses can be compared. */
function addressesIn({ body }: Resource<"eds">): string {
  return unique(endpointsIn(body).map(({ host, port }) => `${host} ${port}`))
    .sort()
    .join();
}

function pathsOf(served: Resource, held: Resource): FieldPath[] {
  if (served.type !== "eds" || held.type !== "eds") return differences(served.body, held.body, []);
  return addressesIn(served) === addressesIn(held) ? [] : [["endpoints"]];
}

/** What is served and not held, or the reverse, by content. A warming resource counts as held. */
export function driftOf(served: ResourceSet, held: Dump, types: readonly XdsType[]): Drift[] {
  return types.flatMap((type) => {
    if (!held.complete.includes(type)) return [];
    const byName = (resources: readonly Resource[]): Map<string, Resource> =>
      new Map(resources.flatMap((each) => (each.type === type ? [[each.name, each]] : [])));
    const [sent, kept] = [byName(served.resources), byName([...held.resources, ...held.warming])];
    const isWildcard = type === "lds" || type === "cds";
    return unique([...sent.keys(), ...kept.keys()]).flatMap((name): Drift[] => {
      const [theirs, ours] = [sent.get(name), kept.get(name)];
      // The endpoints of a cluster in the bootstrap are listed as static, though they are served.
      if (theirs?.isStatic || (ours?.isStatic && !(type === "eds" && theirs))) return [];
      // Other types are asked for by name, so one that was not sent may not have been asked for.
      if (!theirs && !(isWildcard && served.complete.includes(type))) return [];
      if (!ours && theirs?.type === "eds" && addressesIn(theirs) === "") return [];
      const paths = theirs && ours ? pathsOf(theirs, ours) : [];
      return theirs && ours && paths.length === 0 ? [] : [{ type, name, served: theirs, held: ours, paths }];
    });
  });
}
