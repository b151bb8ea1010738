import type { Evidence } from "../../../evidence/evidence.js";
import { fullName, refOf } from "../../kube/refs.js";
import { type Writer, writerOf } from "../patches/footprint.js";
import { type Patch, valueRef } from "../patches/patch.js";
import { valueAt } from "../patches/paths.js";
import { changedAt, type Declared, declaredFor } from "./declared.js";
import { byElimination, declaredCandidate, patchCandidate } from "./elimination.js";
import { mentionIn, QUOTED } from "./mentions.js";
import { byName } from "./named.js";
import { markAbove, type Scene } from "./scene.js";
import type { Blame, Fault } from "./suspects.js";
import type { Complaint } from "./text.js";

const isSame = (a: Patch, b: Patch): boolean => a.filter === b.filter && a.index === b.index;

/** In a clash the message may name either side, so the one that the proxy has not accepted before is at fault. */
function byWriter(fault: Fault, { prints, unheld }: Scene): Blame | undefined {
  const writers = fault.places.flatMap((place) => writerOf(prints, place) ?? []);
  const isNew = ({ patch }: Writer): boolean => unheld.some((other) => isSame(patch, other));
  const [first, ...rest] = writers.toSorted(
    (a, b) => Number(isNew(b)) - Number(isNew(a)) || changedAt(b.patch.filter) - changedAt(a.patch.filter),
  );
  if (!first) return undefined;
  return {
    suspects: [{ object: first.patch.filter, ref: valueRef(first.patch, first.from) }],
    others: rest.map(({ patch, from }) => valueRef(patch, from)),
    how: "this patch wrote the field at fault",
    fault,
  };
}

/** The fault's own field and value, in words that the object behind it can be searched for. */
function wordsOf({ places }: Fault): string {
  return places
    .flatMap(({ resource, path }) => {
      const value = valueAt(resource.body, path);
      return [path.findLast((step) => typeof step === "string"), typeof value === "string" ? value : ""];
    })
    .join(" ");
}

function byMark(fault: Fault, declared: readonly Declared[], reason: string): Blame | undefined {
  const [mark] = fault.places.flatMap(({ resource, path }) => markAbove(resource, path) ?? []);
  const object = mark && declared.find((each) => fullName(refOf(each)) === fullName(mark));
  const candidate = object && declaredCandidate(object, reason);
  // A mark is on a whole route or cluster, which a patch that cannot be read may have changed too.
  if (!mark || !candidate?.mention) return undefined;
  return { suspects: [candidate], others: [], how: "istiod marks the config at fault as made from it", fault };
}

/** The object behind one complaint. `faults` are those that the offered resources are known to have. */
export function blameFor(complaint: Complaint, faults: readonly Fault[], scene: Scene, evidence: Evidence): Blame {
  const { signs, rejection, unheld } = scene;
  const named = byName(scene);
  if (named) return named;
  // Envoy stops at a resource's first fault, so of several the one that it speaks of comes first.
  const weightOf = ({ places }: Fault): number =>
    Math.max(
      ...places.map(({ resource, path }) => {
        const field = String(path.findLast((step) => typeof step === "string"));
        // Some texts spell a field out, as "table size".
        const isSpeltOut = field.includes("_") && complaint.reason.includes(field.replaceAll("_", " "));
        return mentionIn(complaint.reason, { [field]: valueAt(resource.body, path) })?.weight ?? Number(isSpeltOut);
      }),
    );
  const [fault] = faults.toSorted((a, b) => weightOf(b) - weightOf(a));
  const written = fault && byWriter(fault, scene);
  const candidates = unheld.map((patch) => patchCandidate(patch, complaint.reason));
  const isOtherSpokenOf =
    fault && weightOf(fault) === 0 && candidates.some(({ mention }) => (mention?.weight ?? 0) >= QUOTED);
  if (written && !isOtherSpokenOf) return written;
  const reason = fault && !written ? `${complaint.reason} ${wordsOf(fault)}` : complaint.reason;
  const { objects } = declaredFor(rejection.type, scene.only.length > 0 ? complaint.names : [], signs, evidence);
  const marked = fault && !written ? byMark(fault, objects, reason) : undefined;
  if (marked) return marked;
  // A fault that no patch in sight wrote clears them all, unless one took away what is missing.
  const patches = candidates.filter(
    (_, index) =>
      !fault || written || !scene.isServed || unheld[index]?.operation === "REMOVE" || candidates[index]?.mention,
  );
  const blame = byElimination([...patches, ...objects.map((object) => declaredCandidate(object, reason))], scene);
  return { ...blame, fault: written ? undefined : fault };
}
