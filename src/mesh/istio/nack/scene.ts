import type { FieldPath } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { isRecord, uniqueBy } from "../../../support/collections.js";
import { driftOf } from "../../envoy/drift.js";
import { fullName, type ObjectRef } from "../../kube/refs.js";
import { markOf } from "../origin.js";
import { patched } from "../patches/apply.js";
import { footprintOf, type Print } from "../patches/footprint.js";
import type { Patch } from "../patches/patch.js";
import { leavesOf, valueAt } from "../patches/paths.js";
import { addsResource } from "../patches/reach.js";
import type { Rejection } from "../rejections.js";
import { driftAt, heldDump, heldOf, patchesOf, type Signs } from "./signs.js";
import { isPartial } from "./text.js";
import { unheldPatches } from "./unheld.js";
import { withoutWarming } from "./warming.js";

/** A resource as the proxy was asked to take it. */
export interface Offer {
  resource: Resource;
  held?: Resource;
  /** Where the two differ. */
  paths: FieldPath[];
}

/** What there is to go on in looking for the object behind one rejection. */
export interface Scene {
  signs: Signs;
  rejection: Rejection;
  /** The resources that were refused, where the rest of the response was applied. Otherwise empty. */
  only: string[];
  offers: Offer[];
  /** `offers` are as istiod serves them, and not worked out from the held config and the patches. */
  isServed: boolean;
  /** Of every patch that reaches the proxy, in `offers`. */
  prints: Print[];
  unheld: Patch[];
  /** The namespaces whose EnvoyFilters reach the proxy, and cannot be read. */
  hidden: string[];
}

export function sceneOf(rejection: Rejection, read: Signs, evidence: Evidence): Scene {
  const { type, text, names, warming = [] } = rejection;
  const signs = withoutWarming(warming, read);
  const dump = heldDump(signs);
  const only = text && isPartial(text) ? names : warming.map(({ name }) => name);
  const held = type === "ecds" ? [] : heldOf(type, dump);
  const offered = (resources: Resource[]) =>
    driftOf(
      { resources, complete: [] },
      { resources: held, complete: [type], warming: [], rejections: [], draining: [], versions: {} },
      [type],
    );
  const failed = (dump?.rejections ?? []).flatMap(({ resource }) => (resource?.type === type ? [resource] : []));
  const drifted = failed.length > 0 ? offered(failed) : driftAt(type, signs, evidence);
  // A copy that was left warming is as istiod sent it, and shows as no drift.
  const left = offered(warming).filter((each) => each.served && !drifted?.some(({ name }) => name === each.name));
  const isLeft = (name: string): boolean => left.some((each) => each.name === name);
  const served = drifted ?? (only.length > 0 && only.every(isLeft) ? [] : undefined);
  const { patches, hidden } = patchesOf(signs, evidence);
  const lacked = unheldPatches(type, only, signs, dump, evidence);
  const others = (served ?? offered(patched(held, lacked))).filter(({ name }) => !isLeft(name));
  const offers = [...left, ...others].flatMap(({ served: resource, held, paths }) =>
    resource && (only.length === 0 || only.includes(resource.name)) ? [{ resource, held, paths }] : [],
  );
  const resources = offers.map(({ resource }) => resource);
  const prints = patches.flatMap((patch) => footprintOf(patch, resources));
  // A patch that left no trace in what istiod made has no part in this.
  const isOffered = (patch: Patch): boolean =>
    (patch.operation === "REMOVE" && !addsResource(patch)) ||
    prints.some((print) => print.shows && print.patch.filter === patch.filter && print.patch.index === patch.index);
  return {
    signs,
    rejection,
    only,
    offers,
    isServed: served !== undefined,
    prints,
    unheld: served ? lacked.filter(isOffered) : lacked,
    hidden,
  };
}

/** The VirtualService or DestinationRule whose mark is nearest above a place. */
export function markAbove({ body }: Resource, path: FieldPath): ObjectRef | undefined {
  const above = Array.from({ length: path.length + 1 }, (_, length) => valueAt(body, path.slice(0, length)));
  return above.map((each) => (isRecord(each) ? markOf(each) : undefined)).findLast(Boolean);
}

/** The objects whose marks are on what differs from the held config, where no patch accounts for the difference. */
export function changedOrigins({ offers, prints }: Scene): ObjectRef[] {
  const origins = offers.flatMap(({ resource, held, paths }) => {
    const written = new Set(
      prints.flatMap((print) => (print.shows && print.resource === resource ? [print.path.join(" ")] : [])),
    );
    const isWritten = (path: FieldPath): boolean =>
      path.some((_, index) => written.has(path.slice(0, index + 1).join(" ")));
    return (held ? paths : [[]])
      .flatMap((path) => leavesOf(valueAt(resource.body, path), false, path))
      .flatMap(({ path }) => (isWritten(path) ? [] : (markAbove(resource, path) ?? [])));
  });
  return uniqueBy(origins, fullName);
}
