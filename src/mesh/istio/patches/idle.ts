import { type FieldPath, marksOf, typeNameOf } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import { isRecord } from "../../../support/collections.js";
import type { Hop } from "../hops.js";
import { footprintOf, type Print, whyIgnored } from "./footprint.js";
import type { Miss } from "./funnel.js";
import { CONTEXTS, isMissMeant, isOnPath, namesCallsHost } from "./meant.js";
import { isInsertion, type Patch } from "./patch.js";
import { contains, leavesOf, startsWith, valueAt } from "./paths.js";
import { overwriterOf } from "./pending.js";
import { addsResource, isInContext, reachOf } from "./reach.js";

/** Why a patch that was meant for a call does nothing to it. */
export type Idle = { patch: Patch } & (
  | { why: "missed"; miss: Miss }
  | { why: "context" }
  | { why: "ignored"; reason: string }
  | { why: "unknown-field"; path: FieldPath }
  /** What it matches is added by `other`, which istiod applies after it. */
  | { why: "too-early"; other: Patch }
  | { why: "overwritten"; print: Print; by: Print }
);

const inContext = (patch: Patch, context: string): Patch => ({ ...patch, match: { ...patch.match, context } });

function touchesCall(patch: Patch, hop: Hop, resources: readonly Resource[]): boolean {
  const { matched, lists } = reachOf(patch, resources);
  return (isInsertion(patch) && matched.length === 0 ? lists : matched).some((site) => isOnPath(site, hop));
}

/** An inbound side has no virtual host or cluster that is named after a Service which the pod only calls. */
function wrongSide(
  patch: Patch,
  hop: Hop,
  resources: readonly Resource[],
  patches: readonly Patch[],
): Idle | undefined {
  const isPlain =
    hop.role === "outbound" && patch.match.context === CONTEXTS.inbound && patch.filter.spec.workloadSelector;
  if (!isPlain || !namesCallsHost(patch, hop) || !reachOf(patch, resources).miss) return undefined;
  const hasTwin = patches.some((other) => other.filter === patch.filter && isInContext(other, CONTEXTS.outbound));
  return !hasTwin && touchesCall(inContext(patch, CONTEXTS.outbound), hop, resources)
    ? { patch, why: "context" }
    : undefined;
}

/** istiod merges a filter's config only with one of the same type, and a TypedStruct is a type of its own. */
function otherType(patch: Patch, hop: Hop): string | undefined {
  const typeOf = (filter: unknown): unknown => valueAt(filter, ["typed_config", "@type"]);
  const written = patch.operation === "MERGE" ? typeOf(patch.value) : undefined;
  const types = reachOf(patch, hop.dump.resources).matched.map(({ value }) => typeOf(value));
  if (written === undefined || types.includes(written)) return undefined;
  return `it merges a ${typeNameOf(String(written))} into a filter whose config is of another type`;
}

export function unknownFieldIn(value: unknown, path: FieldPath = []): FieldPath | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const [name] = isRecord(value) ? (marksOf(value)["@unknown"] ?? []) : [];
  if (name) return [...path, name];
  return Object.entries(value)
    .map(([key, item]) => unknownFieldIn(item, [...path, Array.isArray(value) ? Number(key) : key]))
    .find(Boolean);
}

/** How narrowly it is aimed. A narrow patch over a broad one is how a default is overridden. */
function narrownessOf({ filter, match }: Patch, { pod }: Hop): number {
  const { context: _, ...parts } = match;
  const isLocal = filter.metadata.namespace === pod.metadata.namespace;
  const conditions = leavesOf(parts).filter(({ value }) => !isRecord(value)).length;
  return Number(isLocal) + Object.keys(filter.spec.workloadSelector?.labels ?? {}).length + conditions;
}

function undone(patch: Patch, hop: Hop, prints: readonly Print[]): Idle | undefined {
  const own = prints.filter((print) => print.patch === patch && isOnPath(print, hop));
  for (const print of own) {
    const by = overwriterOf(print, prints);
    const isReplaced = by?.patch.operation === "MERGE" && valueAt(print.resource.body, print.path) !== undefined;
    if (by && isReplaced && narrownessOf(by.patch, hop) <= narrownessOf(patch, hop))
      return { patch, why: "overwritten", print, by };
  }
  return undefined;
}

/** Filters are inserted in the order of their patches, so one cannot stand beside another that comes later. */
function tooEarly(patch: Patch, hop: Hop, patches: readonly Patch[], prints: readonly Print[]): Idle | undefined {
  const own = prints.filter((print) => print.patch === patch);
  if (!isInsertion(patch) || own.length === 0 || own.some(({ shows }) => shows)) return undefined;
  const anchors = reachOf(patch, hop.dump.resources).matched.filter((site) => isOnPath(site, hop));
  const adder = prints.find(
    ({ patch: other, shows, resource, path }) =>
      shows &&
      isInsertion(other) &&
      patches.indexOf(other) > patches.indexOf(patch) &&
      anchors.length > 0 &&
      anchors.every(
        (site) => site.resource === resource && site.path.length === path.length && startsWith(site.path, path),
      ),
  );
  return adder && { patch, why: "too-early", other: adder.patch };
}

/** Another patch may have taken away or renamed what this one matched, as its own REMOVE or REPLACE does. */
function mayHaveMatched(patch: Patch, miss: Miss, patches: readonly Patch[], prints: readonly Print[]): boolean {
  if (prints.some((print) => print.patch === patch && print.shows)) return true;
  return patches.some(
    (other) =>
      (other.operation === "REMOVE" || (other.value.name !== undefined && !isInsertion(other) && other !== patch)) &&
      leavesOf(other.match).some(({ value }) => String(value) === miss.wanted),
  );
}

export function idlePatches(patches: readonly Patch[], hop: Hop): Idle[] {
  const { resources } = hop.dump;
  const prints = patches.flatMap((patch) => footprintOf(patch, resources));
  return patches.flatMap((patch): Idle | [] => {
    if (addsResource(patch)) return [];
    if (!isInContext(patch, CONTEXTS[hop.role])) return wrongSide(patch, hop, resources, patches) ?? [];
    // People write one patch twice, for two releases or two ports, and expect one of the two to match.
    const isTwin = ({ patch: other, shows }: Print): boolean =>
      shows && other !== patch && other.filter === patch.filter && contains(other.value, patch.value);
    if (prints.some((print) => isTwin(print) && isOnPath(print, hop))) return [];
    const { miss } = reachOf(patch, resources);
    // These two put the filter in, whether or not its match names one that is there.
    const needsNoAnchor = /^(ADD|INSERT_FIRST)$/.test(patch.operation) && prints.some((print) => print.patch === patch);
    if (miss && !needsNoAnchor)
      return !mayHaveMatched(patch, miss, patches, prints) && isMissMeant(patch, miss, hop)
        ? { patch, why: "missed", miss }
        : [];
    if (!touchesCall(patch, hop, resources)) return [];
    const reason = whyIgnored(patch) ?? otherType(patch, hop);
    if (reason) return { patch, why: "ignored", reason };
    const path = unknownFieldIn(patch.value);
    if (path) return { patch, why: "unknown-field", path };
    return undone(patch, hop, prints) ?? tooEarly(patch, hop, patches, prints) ?? [];
  });
}

/** Whether a patch would change the call, if it reached the hop's proxy. */
export const isForCall = (patch: Patch, hop: Hop): boolean =>
  isInContext(patch, CONTEXTS[hop.role]) && (addsResource(patch) || touchesCall(patch, hop, hop.dump.resources));
