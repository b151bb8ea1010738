import { NotChecked, type Obstacle } from "../../evidence/attempt.js";
import { XDS, XDS_TYPES } from "../../evidence/envoy/resources.js";
import { configOf } from "../../mesh/envoy/config.js";
import { fullName, type ObjectRef } from "../../mesh/kube/refs.js";
import { constraintViolated, fieldIgnored, rejectionRecorded } from "../../rules/envoy/config-index.js";
import type { LintedSet, Place } from "../../rules/envoy/config-rule.js";
import { type Flaw, placeRef } from "../../rules/envoy/flaw.js";
import { lint, survey } from "../../rules/envoy/lint.js";
import type { Draft } from "../../rules/rule.js";
import { groupBy } from "../../support/collections.js";
import { Unmodelled } from "../../support/errors.js";
import { listOf, plural } from "../../support/text.js";
import { type Examination, NO_WRITE, type Run } from "../examination.js";
import { isIgnored, type Leniency, STRICT } from "../leniency.js";

export interface LintOptions {
  /** Findings that it ignores are counted apart, so that ignoring one resource does not hide its like. */
  leniency?: Leniency;
  /** Where a place is written. */
  locate?(place: Place, set: LintedSet): Pick<ObjectRef, "file" | "line"> | undefined;
  /** Types of resource that came with the config, and that no rule reads. */
  otherTypes?: readonly string[];
}

/** Past these, flaws with one message, and then those of one rule, become one finding with a count. */
const MOST_ALIKE = 3;
const MOST_OF_A_RULE = 25;

function bundles(flaws: readonly Flaw[], leniency: Leniency): [Flaw, ...Flaw[]][] {
  const kinds = groupBy(flaws, ({ rule, draft: { culprit, effect, rejection } }) =>
    [rule.id, effect, rejection?.loses, isIgnored({ rule: rule.id, culprit }, leniency)].join(),
  );
  return [...kinds.values()].flatMap((kind) => {
    const alike = [...groupBy(kind, ({ draft }) => draft.message).values()].flatMap((group) =>
      group.length > MOST_ALIKE ? [group] : group.map((flaw): [Flaw] => [flaw]),
    );
    const [first, ...rest] = alike.slice(MOST_OF_A_RULE).flat();
    return first ? [...alike.slice(0, MOST_OF_A_RULE), [first, ...rest]] : alike;
  });
}

/** A dump says that a resource was rejected, and the rules can often say which field it was. */
function pinned(flaw: Flaw, set: LintedSet): Flaw {
  if (flaw.rule !== rejectionRecorded || !flaw.resource) return flaw;
  const cause = lint(configOf(set), [flaw.resource]).find(({ draft }) => draft.effect === "rejected");
  if (!cause || !("at" in flaw.resource)) return flaw;
  const { culprit, help, message } = cause.draft;
  return {
    ...cause,
    rule: flaw.rule,
    draft: { ...flaw.draft, culprit, help, evidence: [{ source: cause.rule.id, detail: message }] },
  };
}

function draftOf(
  bundle: [Flaw, ...Flaw[]],
  locate: (place: Place) => Pick<ObjectRef, "file" | "line"> | undefined,
): Draft {
  const [first, ...others] = bundle;
  const where = (at: Place): string => {
    const [ref, written] = [placeRef(at), locate(at)];
    return written?.line
      ? `${fullName(ref)} at ${written.file}:${written.line}`
      : [fullName(ref), ref.field ?? []].flat().join(", ");
  };
  const { draft, clashesWith } = first;
  const evidence = [...draft.evidence];
  if (clashesWith) evidence.push({ source: "the other", detail: where(clashesWith) });
  if (others.length > 0) {
    const shown = others.slice(0, MOST_ALIKE).map(where);
    const rest = others.length > shown.length ? `; and ${others.length - shown.length} more` : "";
    evidence.push({ source: `${bundle.length} places in all`, detail: `also ${shown.join("; ")}${rest}` });
  }
  return { ...draft, culprit: { ...draft.culprit, ...locate(first) }, evidence };
}

function contents(sets: readonly LintedSet[]): string {
  const counts = XDS_TYPES.flatMap((type) => {
    const count = sets.reduce((total, set) => total + configOf(set).all(type).length, 0);
    return count > 0 ? [plural(count, XDS[type].noun)] : [];
  });
  const bootstraps = sets.filter(({ bootstrap }) => bootstrap).length;
  return listOf([...(bootstraps > 0 ? [plural(bootstraps, "bootstrap")] : []), ...counts], 7);
}

const NOTHING = new Unmodelled(
  "config",
  "there is no resource to check, and nothing checked is never healthy",
  "Check that this is the config, or the node, that you meant.",
);

/** Lints one Envoy's config, or that of several, each apart from the others. */
export function examineConfig(
  config: LintedSet | LintedSet[],
  subject: string,
  options: LintOptions = {},
): Examination {
  const sets = [config].flat();
  const { leniency = STRICT, locate, otherTypes = [] } = options;
  const surveys = sets.map((set) => ({ set, ...survey(configOf(set)) }));
  const checked = sets.some(({ resources, bootstrap }) => resources.length > 0 || bootstrap);
  const found = surveys.flatMap(({ set, flaws }) =>
    bundles(flaws, leniency).map(([first, ...others]) => ({
      rule: first.rule,
      outcome: { scope: "", drafts: [draftOf([pinned(first, set), ...others], (place) => locate?.(place, set))] },
    })),
  );
  const skipped = groupBy(
    surveys.flatMap((each) => [...each.skipped]),
    ([what]) => what,
  );
  const obstacles: Obstacle[] = [
    ...[...skipped].map(([what, entries]) => {
      const items = new Set(entries.flatMap(([, each]) => [...each.items]));
      return new NotChecked(`${what} ${listOf([...items])}`, entries[0][1].why);
    }),
    ...surveys
      .flatMap(({ failures }) => [...failures])
      .map((why) => new Unmodelled("bug lint", `meshdx failed here: ${why}`, "Please report it, with the config.")),
    ...(checked || found.length > 0 ? [] : [NOTHING]),
    ...(otherTypes.length > 0 ? [new NotChecked(`resources of type ${listOf(otherTypes)}`, "no rule reads them")] : []),
  ];
  const runs: Run[] = [
    // One rule stands for each axis that was checked.
    ...(checked ? [constraintViolated, fieldIgnored] : []).map((rule) => ({
      rule,
      outcome: { scope: "", drafts: [] },
    })),
    ...found,
    ...obstacles.map((obstacle) => ({ rule: constraintViolated, outcome: { obstacle } })),
  ];
  const unasked = "no call was named";
  return {
    subject,
    asked: { namesCall: false },
    runs,
    paths: [],
    notes: checked ? [`Checked ${contents(sets)}.`] : [],
    checked,
    skipped: { ...NO_WRITE, behavior: "there is no resource", policy: unasked, identity: unasked },
    viewNames: { served: "the Envoy API and Envoy's own checks" },
  };
}
