import { CONNECTION_MANAGER, type FieldPath, typeUrlOf } from "../../../evidence/envoy/messages.js";
import type { Resource, XdsType } from "../../../evidence/envoy/resources.js";
import { configOf } from "../../../mesh/envoy/config.js";
import { patched } from "../../../mesh/istio/patches/apply.js";
import { footprintOf, type Print, type Writer, whyIgnored, writerOf } from "../../../mesh/istio/patches/footprint.js";
import type { Patch } from "../../../mesh/istio/patches/patch.js";
import { startsWith, valueAt } from "../../../mesh/istio/patches/paths.js";
import { isHeld, pendingIn } from "../../../mesh/istio/patches/pending.js";
import { addsResource } from "../../../mesh/istio/patches/reach.js";
import { unique } from "../../../support/collections.js";
import type { Place } from "../../envoy/config-rule.js";
import type { Flaw } from "../../envoy/lint.js";
import { lint } from "../../envoy/lint.js";
import { present } from "../../wording.js";

// What Envoy would refuse in an EnvoyFilter's patch, before any proxy has been sent it.

export interface PatchFlaw {
  patch: Patch;
  /** In the patch's value. */
  from: FieldPath;
  flaw: Flaw;
}

export const isFatal = ({ draft }: Flaw): boolean => draft.effect === "rejected";

const ROUTER = "envoy.filters.http.router";
const IN_MANAGER = ["filter_chains", 0, "filters", 0, "typed_config", "http_filters"];

/** Where each kind of value stands in a resource. */
const PLACES: Readonly<Record<string, [XdsType, ...FieldPath]>> = {
  CLUSTER: ["cds"],
  EXTENSION_CONFIG: ["ecds"],
  LISTENER: ["lds"],
  LISTENER_FILTER: ["lds", "listener_filters", 0],
  FILTER_CHAIN: ["lds", "filter_chains", 0],
  NETWORK_FILTER: ["lds", "filter_chains", 0, "filters", 0],
  HTTP_FILTER: ["lds", ...IN_MANAGER, 0],
  ROUTE_CONFIGURATION: ["rds"],
  VIRTUAL_HOST: ["rds", "virtual_hosts", 0],
  HTTP_ROUTE: ["rds", "virtual_hosts", 0, "routes", 0],
};

/** The linter's verdict on a message that stands at `path`, in a resource that holds nothing else. */
export function flawsAround(value: unknown, type: XdsType, path: FieldPath): Flaw[] {
  const body = path.reduceRight(
    (inner, step) =>
      typeof step === "number"
        ? [inner]
        : { [step]: inner, ...(step === "http_filters" && { "@type": typeUrlOf(CONNECTION_MANAGER) }) },
    value,
  );
  const resource = { type, name: "", body } as Resource;
  return lint(configOf({ resources: [resource], complete: [] }), [resource]).filter(isFatal);
}

/** These rules judge one value by itself, so what it is merged into cannot mend it. */
const OF_ONE_VALUE =
  /\/(constraint-violated|value-malformed|regex-invalid|regex-too-large|format-invalid|content-unusable|extension-invalid)$/;

/** A merge appends the items of a list whole. Of any other message it holds only a part. */
function survivesMerge({ value }: Patch, from: FieldPath, { rule }: Flaw): boolean {
  if (from.some((step) => typeof step === "number")) return rule.id !== "envoy/filter-order";
  const written = valueAt(value, from);
  const isAlone = OF_ONE_VALUE.test(rule.id) || from.at(-1) === "table_size";
  return isAlone && Boolean(written) && (typeof written !== "object" || rule.id === "envoy/content-unusable");
}

function followsRouter({ applyTo, operation, match }: Patch): boolean {
  return (
    applyTo === "HTTP_FILTER" &&
    operation === "INSERT_AFTER" &&
    match.listener?.filterChain?.filter?.subFilter?.name === ROUTER
  );
}

/** The faults of a value that do not depend on the proxy that gets it. */
export function flawsInValue(patch: Patch): PatchFlaw[] {
  const { applyTo, operation, value } = patch;
  const [type, ...at] = Object.hasOwn(PLACES, applyTo) ? (PLACES[applyTo] ?? []) : [];
  if (!type || operation === "REMOVE" || whyIgnored(patch)) return [];
  if (followsRouter(patch)) {
    const router = {
      name: ROUTER,
      typed_config: { "@type": typeUrlOf("envoy.extensions.filters.http.router.v3.Router") },
    };
    const flaw = flawsAround([router, value], type, IN_MANAGER).find(({ rule }) => rule.id === "envoy/filter-order");
    if (flaw) return [{ patch, from: [], flaw }];
  }
  return flawsAround(value, type, at).flatMap((flaw) => {
    const from = flaw.path.slice(at.length);
    // What istiod cannot read never reaches Envoy: its validator refuses it.
    const isUnread =
      flaw.rule.id === "envoy/value-malformed" &&
      valueAt(value, from) === undefined &&
      flaw.draft.rejection?.loses === "response";
    const isOwn = startsWith(flaw.path, at) && !isUnread && (flaw.rule.id !== "envoy/filter-order" || from.length > 0);
    return isOwn && (operation !== "MERGE" || survivesMerge(patch, from, flaw)) ? [{ patch, from, flaw }] : [];
  });
}

const ISTIODS_NAME = /^(virtual(In|Out)bound|allow_any|block_all|(in|out)bound\|.*|.*[:_]\d+)$/;

/** The proxy may hold an earlier version of the same patch, so a clash counts only with what istiod made itself. */
function isOwnEcho({ resource, path }: Place, { patch, from }: Writer, before: readonly Print[]): boolean {
  if (patch.operation === "MERGE")
    return before.some((print) => isHeld(print, before) && print.patch === patch && startsWith(from, print.from));
  const holder =
    patch.applyTo === "VIRTUAL_HOST"
      ? valueAt(resource?.body, [...path.slice(0, 2), "name"])
      : addsResource(patch) && resource?.name;
  return typeof holder !== "string" || holder === patch.value.name || !ISTIODS_NAME.test(holder);
}

/** The faults that these patches would add to what a proxy holds. */
export function flawsOnceApplied(patches: readonly Patch[], held: readonly Resource[]): PatchFlaw[] {
  const pending = pendingIn(
    patches.filter((patch) => !whyIgnored(patch)),
    held,
  );
  if (pending.length === 0) return [];
  const resources = patched(held, pending);
  const [before = [], prints = []] = [held, resources].map((each) =>
    pending.flatMap((patch) => footprintOf(patch, each)),
  );
  const changed = unique(prints.map(({ resource }) => resource));
  const older = held.filter(({ type, name }) => changed.some((each) => each.type === type && each.name === name));
  const keyOf = ({ resource, draft }: Flaw): string => `${resource?.name} ${draft.message}`;
  const accepted = new Set(lint(configOf({ resources: [...held], complete: [] }), older).map(keyOf));
  const flaws = lint(configOf({ resources, complete: [] }), changed).filter(
    (flaw) => isFatal(flaw) && !accepted.has(keyOf(flaw)),
  );
  return flaws.flatMap((flaw) => {
    const places = present<Place>(flaw, flaw.clashesWith);
    const writers = places.map(({ resource, path }) => resource && writerOf(prints, { resource, path }));
    const index = writers.findIndex(Boolean);
    const [writer, other] = [writers[index], places[1 - index]];
    if (!writer || flaw.rule.id === "envoy/value-malformed") return [];
    return other && flaw.rule.id !== "envoy/filter-order" && isOwnEcho(other, writer, before)
      ? []
      : [{ ...writer, flaw }];
  });
}
