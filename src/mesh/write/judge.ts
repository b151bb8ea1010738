import type { Fault, Manifest } from "../../evidence/manifest.js";
import { annotationFlaws } from "./annotations/flaws.js";
import { Conformer } from "./conform.js";
import { kindOf } from "./kinds.js";
import { checkMetadata } from "./metadata.js";
import { Place } from "./place.js";

export interface Judgement extends Pick<Manifest, "isChecked" | "faults" | "annotationFlaws"> {
  /** As the API server would store it, in the fields that are known here. Absent if it is malformed. */
  stored?: Record<string, unknown>;
}

const parentOf = (field: string): string => field.replace(/\.\w+$|\[(\d+|"[^"]*")\]$/, "");

/** What the schema's checks pruned or refused is absent for the later ones, and their objection to that is no news. */
function withoutEchoes(first: readonly Fault[], later: readonly Fault[]): Fault[] {
  const pruned = first.filter(
    ({ layer, problem }) => layer === "unknown-field" || /^is (a |empty|required)/.test(problem),
  );
  const seen = new Set(first.map(({ field }) => field));
  const prunedFields = new Set(pruned.map(({ field }) => field));
  const around = new Set(pruned.map(({ field }) => parentOf(field)));
  return later.filter(({ field, problem }) => {
    const isAbsence = /^(needs|is required|must not be empty)/.test(problem);
    const isEcho =
      seen.has(field) ||
      (isAbsence && (around.has(field) || around.has(parentOf(field)) || prunedFields.has(parentOf(field))));
    seen.add(field);
    return !isEcho;
  });
}

/** The verdict that the API server, under strict field validation, and the mesh's validators would give. */
export function judge(written: Record<string, unknown>): Judgement {
  const faults: Fault[] = [];
  const root = new Place(written, faults);
  const found = kindOf(root);
  if (!found) return { isChecked: false, faults: [] };
  const { kind, shape } = found;
  const isServed = faults.length === 0;
  const conformer = new Conformer();
  const value = conformer.conform(root, shape) as Record<string, unknown>;
  // A write does not set the status.
  delete value.status;
  const later: Fault[] = [];
  const stored = new Place(value, later);
  kind.complete?.(stored);
  checkMetadata(stored.at("metadata"));
  const isReadable = kind.check?.(stored) !== false && isServed && !conformer.isMalformed;
  const flaws = ["", "apps", "batch"].includes(kind.group) ? annotationFlaws(stored) : undefined;
  return {
    annotationFlaws: kind.isContext && flaws?.length === 0 ? undefined : flaws,
    isChecked: !kind.isContext,
    faults: kind.isContext ? [] : [...faults, ...withoutEchoes(faults, later)],
    stored: isReadable && stored.at("metadata").at("name").isFilled ? value : undefined,
  };
}
