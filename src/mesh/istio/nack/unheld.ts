import type { Dump } from "../../../evidence/envoy/dump.js";
import { referencesOf } from "../../../evidence/envoy/references.js";
import type { XdsType } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { unique } from "../../../support/collections.js";
import { footprintOf, whyIgnored } from "../patches/footprint.js";
import type { Patch } from "../patches/patch.js";
import { pendingIn } from "../patches/pending.js";
import { addsResource, typesOf } from "../patches/reach.js";
import { heldOf, patchesOf, type Signs } from "./signs.js";

/** The resources of a type that the proxy's other config names, and that it does not have. */
export function awaitedBy(type: XdsType, dump: Dump | undefined): string[] {
  const held = new Set(heldOf(type, dump).map(({ name }) => name));
  const references = [...(dump?.resources ?? []), ...(dump?.warming ?? [])].flatMap(referencesOf);
  return unique(references.flatMap((each) => (each.type === type && !held.has(each.name) ? [each.name] : [])));
}

/** The declared patches for these resources, or with no names for any of the type, that the proxy does not hold. */
export function unheldPatches(
  type: XdsType,
  names: readonly string[],
  signs: Signs,
  dump: Dump | undefined,
  evidence: Evidence,
): Patch[] {
  const isNamed = (name: unknown): boolean => names.length === 0 || names.includes(String(name));
  const all = heldOf(type, dump);
  const held = all.filter(({ name }) => isNamed(name));
  const awaited = type === "lds" || type === "cds" ? [] : awaitedBy(type, dump);
  const patches = patchesOf(signs, evidence).patches.filter((patch) => {
    if (!typesOf(patch).includes(type) || whyIgnored(patch)) return false;
    const name = String(patch.value.name ?? "");
    // A filter's config is sent only once a listener asks for it.
    const isAsked = type !== "ecds" || [...awaited, ...all.map((each) => each.name)].includes(name);
    return !addsResource(patch) || (isNamed(name) && isAsked);
  });
  // Envoy's dump shows a filter config that it has rejected as if it held it.
  if (type === "ecds") return patches;
  const pending = pendingIn(patches, held);
  const isAnyAbsent = names.length > held.length || all.length === 0 || awaited.some(isNamed);
  // Whether a patch reaches a resource that never arrived cannot be told from what is held.
  const mayReachAbsent = (patch: Patch): boolean =>
    isAnyAbsent && !addsResource(patch) && !footprintOf(patch, held).some(({ shows }) => shows);
  return patches.filter((patch) => pending.includes(patch) || mayReachAbsent(patch));
}
