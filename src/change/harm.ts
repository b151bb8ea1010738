import { examineConfig } from "../diagnosis/envoy/lint.js";
import { type Examination, type Inventory, keeping, type Run, raisedIn } from "../diagnosis/examination.js";
import { toFindings } from "../diagnosis/findings.js";
import type { Finding } from "../diagnosis/report.js";
import { examineSweep } from "../diagnosis/sweep/examine.js";
import { attempt, flatMapTogether, mapTogether } from "../evidence/attempt.js";
import type { PlainEnvoy } from "../evidence/envoy/proxy.js";
import { XDS_TYPES } from "../evidence/envoy/resources.js";
import { derived, type Evidence } from "../evidence/evidence.js";
import type { Baseline } from "../evidence/gate.js";
import { scopeOf, type Watch } from "../evidence/watch.js";
import { identityOf } from "../mesh/change/proposal.js";
import { refusalsOf } from "../mesh/envoy/refusals.js";
import { dumpOf } from "../mesh/envoy/sync.js";
import { fullName, type ObjectRef } from "../mesh/kube/refs.js";
import { heldRejected, rejectionDraft } from "../rules/envoy/nack/held-rejected.js";
import { guarded } from "../rules/rule.js";
import { sum, unique, uniqueBy } from "../support/collections.js";
import type { KnownError } from "./version.js";

// What the rules find in a watched scope, and which of that is new.

const ofEnvoy = derived((envoy: PlainEnvoy, evidence): Run[] => {
  const dump = attempt(() => dumpOf(envoy, evidence));
  if (!dump.ok) return [{ rule: heldRejected, outcome: { obstacle: dump.obstacle } }];
  const rejections = mapTogether(XDS_TYPES, (type): Run => {
    const found = guarded(heldRejected.id, () =>
      refusalsOf(type, envoy, evidence).map((each) => rejectionDraft(each, envoy, evidence)),
    );
    return {
      rule: heldRejected,
      outcome: found.ok ? { scope: "", drafts: found.value } : { obstacle: found.obstacle },
    };
  });
  // Rejections and warming are told by what is seen live. What the Envoy holds it has taken, whatever lint predicts.
  const { runs } = examineConfig({ ...dump.value, warming: [], rejections: [] }, "");
  return [...rejections, ...runs.map((run) => keeping(run, ({ effect }) => effect !== "rejected"))];
});

function joined(inventories: readonly Inventory[]): Inventory | undefined {
  const [first] = inventories;
  return (
    first && {
      ...first,
      meshes: unique(inventories.flatMap(({ meshes }) => meshes)),
      namespaces: unique(inventories.flatMap(({ namespaces }) => namespaces)),
      services: sum(inventories.map(({ services }) => services)),
      objects: sum(inventories.map(({ objects }) => objects)),
      podCounts: new Map(inventories.flatMap(({ podCounts }) => [...podCounts])),
      owners: new Map(inventories.flatMap(({ owners }) => [...owners])),
    }
  );
}

/** `check` over the scope or, outside a mesh, each Envoy's rejections and the linter's verdict on what it holds. */
export function examineWatch(watch: Watch, evidence: Evidence): Examination {
  const header = { subject: scopeOf(watch), paths: [] };
  if (watch.envoys.length > 0) {
    const runs = flatMapTogether(watch.envoys, (envoy) => ofEnvoy(envoy, evidence));
    const unasked = "no call was named";
    return {
      ...header,
      asked: { namesCall: false },
      runs,
      notes: [],
      checked: runs.some(({ outcome }) => "drafts" in outcome),
      skipped: { write: "there is no API server", policy: unasked, identity: unasked },
      viewNames: { declared: "the files", served: "the xDS server", held: "the Envoys" },
    };
  }
  const all = mapTogether(watch.sweeps, (sweep) => examineSweep(sweep, evidence));
  const seen = all.filter(({ blocked }) => !blocked);
  return {
    ...header,
    asked: { namesCall: false, context: watch.sweeps[0]?.context, isSweep: true },
    skipped: { ...seen[0]?.skipped, write: "no file was given" },
    runs: seen.flatMap(({ runs }) => runs),
    limits: all.flatMap(({ limits = [], blocked }) => [
      ...limits,
      ...(blocked && blocked.what !== "scope" ? [blocked] : []),
    ]),
    notes: unique(seen.flatMap(({ notes }) => notes)),
    inventory: joined(seen.flatMap(({ inventory }) => inventory ?? [])),
    checked: seen.some(({ checked }) => checked),
    blocked: seen.length === 0 ? all[0]?.blocked : undefined,
  };
}

export const familyOf = (finding: Finding): Finding[] => [finding, ...finding.explains.flatMap(familyOf)];

/** The rule and the object. A field's index moves when an item is put before it, so that is left out. */
export const errorKey = ({ rule, culprit }: Pick<Finding, "rule" | "culprit">): string =>
  `${rule} ${identityOf(culprit)}`;

export const rootsOf = ({ runs, asked }: Examination): Finding[] => toFindings(raisedIn(runs), [], asked);

export function errorsIn(
  findings: readonly Pick<Finding, "rule" | "culprit" | "message" | "severity">[],
): KnownError[] {
  const errors = findings.filter(({ severity }) => severity === "error");
  return errors.map(({ rule, culprit, message }) => ({ rule, culprit, message }));
}

export const errorLabel = ({ rule, culprit }: KnownError): string => `${rule} on ${fullName(culprit)}`;

export function baselineOf(name: string, errors: readonly KnownError[], unknowns: readonly string[]): Baseline {
  const labelled = errors.map((error) => ({ key: errorKey(error), rule: error.rule, label: errorLabel(error) }));
  return { name, errors: labelled, unknowns: [...unknowns] };
}

/** An object can have two faults of one rule, so those past the baseline's number of them are new too. */
export function newAmong(roots: readonly Finding[], baseline: Baseline): Finding[] {
  const errors = roots.filter(({ severity }) => severity === "error");
  const countIn = (keys: readonly string[], key: string): number => keys.filter((each) => each === key).length;
  const fields = uniqueBy(errors, (error) => `${errorKey(error)} ${error.culprit.field}`).map(errorKey);
  const old = baseline.errors.map(({ key }) => key);
  return errors.filter((error) => countIn(fields, errorKey(error)) > countIn(old, errorKey(error)));
}

/** The runs, with only what these findings were made of. */
export function runsBehind(findings: readonly Finding[], runs: readonly Run[]): Run[] {
  const keyOf = (rule: string, culprit: ObjectRef): string => `${errorKey({ rule, culprit })} ${culprit.field}`;
  const kept = new Set(findings.flatMap(familyOf).map(({ rule, culprit }) => keyOf(rule, culprit)));
  return runs.map((run) => keeping(run, ({ culprit }) => kept.has(keyOf(run.rule.id, culprit))));
}
