import { together } from "../evidence/attempt.js";
import type { Evidence } from "../evidence/evidence.js";
import { type Change, lineOf, type Manifest } from "../evidence/manifest.js";
import { fullName } from "../mesh/kube/refs.js";
import { ANNOTATION_RULES, CAUTION_RULES, LOCKOUT_RULES, WRITE_RULES } from "../rules/index.js";
import { groupBy, unique } from "../support/collections.js";
import { Unmodelled } from "../support/errors.js";
import { listOf, plural } from "../support/text.js";
import { effectsOf } from "./change/effects.js";
import { type Examination, runAll } from "./examination.js";
import { pointAtFiles } from "./locate.js";

const MOST_REPEATS_NAMED = 5;

const isJudged = ({ isChecked, annotationFlaws }: Manifest): boolean => isChecked || annotationFlaws !== undefined;

function tally(manifests: readonly Manifest[]): string {
  const kinds = [...groupBy(manifests, ({ kind }) => kind || "other YAML")];
  return listOf(
    kinds.map(([kind, { length }]) => `${length} ${kind}`),
    8,
  ).replace(/ more$/, " more kinds");
}

function repeatNotes(manifests: readonly Manifest[]): string[] {
  const place = (manifest?: Manifest): string => (manifest ? `${manifest.file}:${lineOf(manifest)}` : "");
  const replaced = manifests.filter(({ replacedBy, isChecked }) => isChecked && replacedBy !== undefined);
  const more = replaced.length - MOST_REPEATS_NAMED;
  return [
    ...replaced
      .slice(0, MOST_REPEATS_NAMED)
      .map(
        (each) =>
          `${fullName(each)} is given twice: ${place(manifests[each.replacedBy ?? 0])} replaces ${place(each)}.`,
      ),
    ...(more > 0 ? [`${plural(more, "other object")} would be replaced in the same way.`] : []),
  ];
}

/** What was checked, what was only context, and what is given twice. */
export function changeNotes({ manifests }: Change): string[] {
  const checked = manifests.filter(isJudged);
  const skipped = manifests.filter((each) => !isJudged(each));
  return [
    ...(checked.length > 0 ? [`Checked ${plural(checked.length, "object")}: ${tally(checked)}.`] : []),
    ...(skipped.length > 0 ? [`Skipped ${skipped.length} of other kinds: ${tally(skipped)}.`] : []),
    ...repeatNotes(manifests),
  ];
}

const NOTHING = new Unmodelled(
  "objects",
  "the files hold no mesh object, Service or workload, and nothing checked is never healthy",
  "Check that these are the files that you meant. Where that is expected, pass --allow-unknown objects.",
);

/** Pure, like `examine`. */
export function examineChange(change: Change, evidence: Evidence): Examination {
  const { manifests, context } = change;
  const subject = `validate ${listOf(unique(manifests.map(({ file }) => file)))}`.trim();
  const unasked = "no rule of it bears on these objects";
  const header = {
    subject,
    asked: { namesCall: false, context },
    skipped: { write: unasked, behavior: unasked, policy: unasked, nack: unasked, identity: unasked },
    paths: [],
    notes: changeNotes(change),
    checked: true,
    viewNames: change.offline ? { declared: "the files" } : undefined,
  };
  if (!manifests.some(isJudged))
    return { ...header, runs: WRITE_RULES.slice(0, 1).map((rule) => ({ rule, outcome: { obstacle: NOTHING } })) };
  const [own, { runs, limits }] = together(
    () => runAll([...WRITE_RULES, ...ANNOTATION_RULES, ...CAUTION_RULES, ...LOCKOUT_RULES], change, evidence),
    () => effectsOf(change, evidence),
  );
  return pointAtFiles({ ...header, runs: [...own, ...runs], limits }, manifests);
}
