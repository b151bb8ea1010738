import type { Remark } from "../../evidence/admission/answers.js";
import { type Fault, groupIn, lineOf, type Manifest } from "../../evidence/manifest.js";
import { sum } from "../../support/collections.js";
import { stepsOf } from "../../support/field-path.js";
import type { ObjectRef } from "../kube/refs.js";

export type Layer = Fault["layer"] | "namespace" | "immutable" | "webhook" | "policy" | "other";

/** One reason for which an object would be refused, as the local check, the cluster or both give it. */
export interface Objection {
  layer: Layer;
  /** Empty for the whole object. */
  field: string;
  local?: Fault;
  said?: { source: string; text: string };
  /** The webhook or the admission policy that said it. */
  by?: string;
  /** What to write in the field, where the cluster tells. */
  correction?: string;
}

export const fromFault = (local: Fault): Objection => ({ layer: local.layer, field: local.field, local });

export function manifestRef(manifest: Manifest, field = ""): ObjectRef {
  const { kind, namespace, name, file, replacedBy } = manifest;
  // Otherwise the line would be that of its namesake.
  const line = replacedBy === undefined ? undefined : lineOf(manifest, field);
  const group = groupIn(manifest) || undefined;
  return { kind, group, namespace: namespace || undefined, name, field: field || undefined, file, line };
}

const letters = (text: string): string => text.toLowerCase().replace(/[^a-z0-9]/g, "");
/** The API server cannot show where a key with dots in it ends. */
const dotted = (field: string): string => `${stepsOf(field).join(".")}.`;

/** How well a server's remark fits a local fault. Zero is not at all. */
function fit({ field, text }: Remark, fault: Fault): number {
  const [theirs, ours] = [dotted(field), dotted(fault.field)];
  if (field !== "" && theirs === ours) return 100;
  if (field !== "" && fault.field !== "" && (theirs.startsWith(ours) || ours.startsWith(theirs))) return 50;
  // A schema's remark has its field from the server. A validator's has it from a guess, or has none.
  if (field !== "" && fault.layer !== "validator") return 0;
  // sp-validator starts with the profile's name, which may hold any word.
  const prose = letters(text.replace(/^ServiceProfile "[^"]*"/, ""));
  const steps = stepsOf(fault.field);
  const last = steps.findLastIndex((step) => typeof step === "string");
  const mentions = steps.map((step, index) => {
    if (typeof step === "number" || step === "spec" || !prose.includes(letters(step).replace(/(?<=..)e?s$/, "")))
      return 0;
    // Every remark on a route says "route", whichever of its fields is meant.
    return index === last ? 4 : Number(typeof steps[index + 1] === "string");
  });
  const quotes = fault.problem.match(/"[^"]{2,}"/g) ?? [];
  return 8 * quotes.filter((quote) => text.includes(quote)).length + sum(mentions);
}

/**
 * A server's remarks and the local faults of one layer, each thing once. With `isComplete` the server has listed all
 * that it finds, so a fault that it does not share is dropped.
 */
export function merge(
  remarks: readonly Remark[],
  faults: readonly Fault[],
  { source, isComplete, ...common }: Pick<Objection, "layer" | "by"> & { source: string; isComplete?: boolean },
): Objection[] {
  const left = new Set(faults);
  const matched: Fault[] = [];
  const said = remarks.flatMap((remark): Objection[] => {
    // Of equals the first, since a validator goes through the object in order.
    const [best] = [...left].filter((fault) => fit(remark, fault) > 0).sort((a, b) => fit(remark, b) - fit(remark, a));
    // A schema can say two things of one slip, such as that a value has the wrong type and is not in the list.
    if (!best && common.layer === "schema" && matched.some((fault) => fit(remark, fault) >= 50)) return [];
    if (best) matched.push(best);
    if (best) left.delete(best);
    return [{ ...common, field: best?.field ?? remark.field, local: best, said: { source, text: remark.text } }];
  });
  return [...said, ...(isComplete ? [] : [...left].map(fromFault))];
}

/** The second dry run lacks the unknown fields, so what a later layer then misses there may be the same slip. */
export function withoutEchoes(objections: readonly Objection[]): Objection[] {
  const parentOf = (field: string): string => `${stepsOf(field).slice(0, -1).join(".")}.`;
  const parents = objections.filter(({ layer }) => layer === "unknown-field").map(({ field }) => parentOf(field));
  const isEcho = ({ layer, field, local, said }: Objection): boolean => {
    if (local || parents.length === 0) return false;
    if (layer === "validator") return field === "";
    const isRequired = said?.text.startsWith("Required value") === true;
    return layer === "schema" && parents.includes(isRequired ? parentOf(field) : dotted(field));
  };
  return objections.filter((objection) => !isEcho(objection));
}
