import { type FieldPath, formatPath } from "../../../evidence/envoy/messages.js";
import type { Resource } from "../../../evidence/envoy/resources.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { compareRanks } from "../../../support/collections.js";
import { fullName, type ObjectRef, refOf } from "../../kube/refs.js";
import { type Writer, writerOf } from "../patches/footprint.js";
import { type Patch, patchRef, valueRef } from "../patches/patch.js";
import { valueAt } from "../patches/paths.js";
import { changedAt, type Declared, declaredFor } from "./declared.js";
import { type Mention, mentionIn } from "./mentions.js";
import { byName } from "./named.js";
import { changedOrigins, markAbove, type Scene } from "./scene.js";
import type { Complaint } from "./text.js";

/** A field that Envoy is known to refuse and, in a clash, the other side. */
export interface Fault {
  places: { resource: Resource; path: FieldPath }[];
  /** What is wrong, as a clause. */
  problem: string;
  help: string;
}

export interface Blame {
  /** The likeliest first. Several where the evidence does not decide, and none where it points at nothing readable. */
  suspects: Suspect[];
  /** Possible, with nothing that points at them. */
  others: ObjectRef[];
  /** How the suspects were found, as a sentence. */
  how: string;
  fault?: Fault;
}

export interface Suspect {
  ref: ObjectRef;
  /** Absent for one that is known only by istiod's mark. */
  object?: KubeObject;
}

interface Candidate extends Suspect {
  object: KubeObject;
  mention?: Mention;
  isPatch: boolean;
}

/** Within this long of a change istiod has pushed it, and a fault in it has been logged. */
const DEBOUNCE_MS = 15_000;

const isSame = (a: Patch, b: Patch): boolean => a.filter === b.filter && a.index === b.index;

function declaredCandidate(object: Declared, reason: string): Candidate {
  const mention = mentionIn(reason, object.spec);
  return { object, mention, isPatch: false, ref: refOf(object, formatPath(["spec", ...(mention?.path ?? [])])) };
}

function patchCandidate(patch: Patch, reason: string): Candidate {
  const mention = mentionIn(reason, patch.value);
  return {
    object: patch.filter,
    mention,
    isPatch: true,
    ref: mention ? valueRef(patch, mention.path) : patchRef(patch),
  };
}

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

function byElimination(candidates: readonly Candidate[], scene: Scene): Blame {
  const { since } = scene.rejection;
  const origins = changedOrigins(scene).map(fullName);
  const existed = ({ object }: Candidate): boolean =>
    Date.parse(object.metadata.creationTimestamp) <= (since ?? Infinity);
  const setItOff = ({ object }: Candidate): boolean =>
    since !== undefined && changedAt(object) <= since && since - changedAt(object) < DEBOUNCE_MS;
  const isChanged = (each: Candidate): boolean => each.isPatch || origins.includes(fullName(each.ref));
  // Without the root namespace, that a patch is the only one in sight proves nothing.
  const isImplicated = (each: Candidate): boolean =>
    scene.hidden.length > 0
      ? existed(each) && (each.mention !== undefined || (each.isPatch && setItOff(each)))
      : each.mention !== undefined || (existed(each) && (isChanged(each) || setItOff(each)));
  const rank = (each: Candidate): number[] =>
    [
      each.mention !== undefined,
      existed(each),
      isChanged(each),
      each.mention?.weight ?? 0,
      setItOff(each),
      each.isPatch,
    ].map(Number);
  const ranked = candidates
    .filter(isImplicated)
    .toSorted((a, b) => compareRanks(rank(b), rank(a)) || changedAt(b.object) - changedAt(a.object));
  const [best] = ranked;
  if (!best) {
    const others = candidates.flatMap((each) => (each.isPatch && existed(each) ? [each.ref] : []));
    return {
      suspects: [],
      others: [...others, ...changedOrigins(scene)],
      how: "nothing that can be read is implicated",
    };
  }
  const suspects = ranked.filter((each) => compareRanks(rank(each), rank(best)) === 0);
  const traits = [
    ...(best.mention ? ["has what the text speaks of"] : []),
    ...(isChanged(best) ? ["is not in the config that the proxy accepted"] : []),
    ...(setItOff(best) ? ["was written just before the first rejection"] : []),
  ];
  return { suspects, others: [], how: `${suspects.length > 1 ? "each" : "it alone"} ${traits.join(", and ")}` };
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
        return mentionIn(complaint.reason, { [field]: valueAt(resource.body, path) })?.weight ?? 0;
      }),
    );
  const [fault] = faults.toSorted((a, b) => weightOf(b) - weightOf(a));
  const written = fault && byWriter(fault, scene);
  const candidates = unheld.map((patch) => patchCandidate(patch, complaint.reason));
  const isOtherSpokenOf =
    fault && weightOf(fault) === 0 && candidates.some(({ mention }) => (mention?.weight ?? 0) >= 3);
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
