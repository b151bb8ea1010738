import { together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Change } from "../../evidence/manifest.js";
import type { Question } from "../../evidence/question.js";
import { type Standing, standingsOf } from "../../mesh/change/standing.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { insteadOf } from "../../rules/kube/standing-words.js";
import { notWritten } from "../../rules/kube/write/not-written.js";
import { unique } from "../../support/collections.js";
import { listOf, plural } from "../../support/text.js";
import { examineChange } from "../change.js";
import { examine } from "../diagnose.js";
import { draftsOf, type Examination, keeping, raisedIn, runAll } from "../examination.js";
import { pointAtFiles } from "../locate.js";
import { faultKey } from "./blame.js";

const MOST_NAMED = 8;

function standingNote(standing: Standing, blamed: readonly ObjectRef[]): string {
  const { manifest, isWritten, isRefused, surplus } = standing;
  const name = fullName(manifest);
  if (!isWritten)
    return `Never written: ${name} (${insteadOf(standing)}).${isRefused ? " The write is refused, and that is why." : ""}`;
  const more =
    surplus.length > 0
      ? ` It also has ${listOf(surplus, 3)}: if the file is meant to remove that, it was not applied.`
      : "";
  return blamed.some((ref) => fullName(ref) === name)
    ? `Written, and not working as meant: the live ${name} has the file's fields, and the findings say what comes of them.${more}`
    : `Written: the live ${name} has the file's fields.${more}`;
}

function standingNotes(standings: readonly Standing[], blamed: readonly ObjectRef[]): string[] {
  const isPlain = ({ manifest, isWritten, surplus }: Standing): boolean =>
    isWritten && surplus.length === 0 && !blamed.some((ref) => fullName(ref) === fullName(manifest));
  const ordered = [...standings.filter((each) => !isPlain(each)), ...standings.filter(isPlain)];
  const rest = ordered.slice(MOST_NAMED);
  const written = rest.filter(({ isWritten }) => isWritten).length;
  return [
    ...ordered.slice(0, MOST_NAMED).map((standing) => standingNote(standing, blamed)),
    ...(rest.length > 0 ? [`Written: ${written} of the files' ${plural(rest.length, "other object")}.`] : []),
  ];
}

/** A call's diagnosis, with what `validate` says of the files and how each of their objects stands in the cluster. */
export function examineWithChange(question: Question, change: Change, evidence: Evidence): Examination {
  const [call, files, unwritten, standings] = together(
    () => examine(question, evidence),
    () => examineChange(change, evidence),
    () => runAll([notWritten], change, evidence),
    () => standingsOf(change, evidence).flatMap((each) => (each.ok ? [each.value] : [])),
  );
  // Where the call meets a fault of the files, it says more of it.
  const met = new Set(call.runs.flatMap((run) => draftsOf(run).map((draft) => faultKey(run, draft))));
  const ofFiles = [...files.runs, ...unwritten].map((run) => keeping(run, (draft) => !met.has(faultKey(run, draft))));
  const blamed = raisedIn([...call.runs, ...files.runs]).flatMap(({ draft }) => [
    draft.culprit,
    ...(draft.alternatives ?? []),
  ]);
  // The live object is the file's only where it is written. Otherwise the file's lines would mislead.
  const written = standings.filter(({ isWritten }) => isWritten).map(({ manifest }) => manifest);
  // A refused write is an answer, even when the call that needs it cannot be followed.
  const isAnswered = raisedIn(ofFiles).some(({ rule, draft }) => rule.axis === "write" && draft.effect === "rejected");
  return {
    ...call,
    subject: `${call.subject}, with ${listOf(unique(change.manifests.map(({ file }) => file)))}`,
    skipped: { ...call.skipped, write: files.skipped.write },
    runs: [...pointAtFiles(call, written).runs, ...pointAtFiles({ ...files, runs: ofFiles }, change.manifests).runs],
    blocked: isAnswered ? undefined : call.blocked,
    limits: [...(files.limits ?? []), ...(isAnswered && call.blocked ? [call.blocked] : [])],
    notes: [...call.notes, ...files.notes, ...standingNotes(standings, blamed)],
  };
}
