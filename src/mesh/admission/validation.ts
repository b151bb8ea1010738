import type { Remark } from "../../evidence/admission/answers.js";
import type { Place } from "../../evidence/admission/requests.js";
import { attempt, type Obstacle } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Manifest } from "../../evidence/manifest.js";
import { healthOf } from "./health.js";
import { DRY_RUN, faultsIn, type Hearing } from "./hearing.js";
import { fromFault, merge, type Objection } from "./objections.js";
import type { Reach } from "./reach.js";
import { canaryOf, reviewOf } from "./second-opinion.js";
import { GATEWAY_GROUP, validatorFor, validatorNamed } from "./validators.js";
import { failsOpen, type Webhook } from "./webhooks.js";

/** What the mesh's validator says of one object, or would say. */
export interface Validation {
  objections: Objection[];
  warnings: (Remark & { source: string })[];
  /** The validators that the write gets past without being judged. Empty where none is installed. */
  passes?: Webhook[];
  /** Those that a dry run proved to admit an invalid object. */
  open: Webhook[];
  obstacles: Obstacle[];
}

const SILENT: Validation = { objections: [], warnings: [], open: [], obstacles: [] };

/** The validator's own verdict by an AdmissionReview, and failing that the local one. */
function secondOpinion(
  manifest: Manifest,
  place: Place,
  webhooks: Webhook[],
  { objections }: Hearing,
  evidence: Evidence,
): Validation {
  const faults = faultsIn(manifest, "validator");
  const local = { ...SILENT, objections: faults.map(fromFault) };
  const webhook = webhooks.find((each) => healthOf(each, evidence).sound.length > 0) ?? webhooks[0];
  // The API server shows a validator only what fits the schema, and its answer to anything else would mislead.
  if (!webhook || objections.some(({ layer }) => layer === "schema" || layer === "unknown-field")) return local;
  const result = attempt(() => reviewOf(manifest, place, webhook, evidence));
  if (!result.ok) return { ...local, obstacles: [result.obstacle] };
  const { refusal, remarks, warnings, source, by } = result.value;
  return {
    ...SILENT,
    objections: refusal ? merge(remarks, faults, { layer: "validator", by, source }) : [],
    warnings: warnings.map((warning) => ({ ...warning, source })),
  };
}

export function validationOf(
  manifest: Manifest,
  place: Place,
  hearing: Hearing,
  reach: Reach,
  evidence: Evidence,
): Validation {
  const { run } = hearing;
  const called = reach.called.filter(({ validator }) => validator);
  if (run?.refusal === "webhook" && validatorNamed(run.by ?? "")) {
    const faults = faultsIn(manifest, "validator");
    return { ...SILENT, objections: merge(run.remarks, faults, { layer: "validator", by: run.by, source: DRY_RUN }) };
  }
  const isAdmitted = run !== undefined && run.refusal === undefined;
  if (called.length === 0) {
    const { skip } = reach;
    if (skip) return { ...secondOpinion(manifest, place, [skip.webhook], hearing, evidence), passes: [skip.webhook] };
    // Without Linkerd, nothing holds a Gateway API route to Linkerd's rules.
    if (place.group === GATEWAY_GROUP) return SILENT;
    const isUnseen = reach.obstacles.length > 0 || !validatorFor(place.group);
    if (isUnseen && isAdmitted) return SILENT;
    return { ...secondOpinion(manifest, place, [], hearing, evidence), passes: isUnseen ? undefined : [] };
  }

  const isBroken = (webhook: Webhook): boolean => healthOf(webhook, evidence).troubles.length > 0;
  if (!isAdmitted) {
    const passes = called.every((webhook) => failsOpen(webhook) && isBroken(webhook)) ? called : undefined;
    return { ...secondOpinion(manifest, place, called, hearing, evidence), passes };
  }
  if (!called.every(failsOpen)) return SILENT;
  // Under Ignore, a dry run passes just the same when the call fails. Only a refusal shows that the validator is heard.
  const canaries = called.map((webhook) => attempt(() => canaryOf(manifest, webhook, evidence)));
  const answers = canaries.map((canary) => (canary.ok ? canary.value : undefined));
  const isHeard = answers.some((answer) => answer?.refusal === "webhook" && validatorNamed(answer.by ?? ""));
  if (isHeard && !called.some(isBroken)) return SILENT;
  // A match condition may leave the canary out and take the object.
  const open = called.filter((webhook, index) => answers[index] && !answers[index].refusal && !webhook.hasConditions);
  const opinion = secondOpinion(manifest, place, called, hearing, evidence);
  const gaps = canaries.flatMap((canary) => (canary.ok ? [] : [canary.obstacle]));
  return { ...opinion, warnings: [], passes: called, open, obstacles: [...gaps, ...opinion.obstacles] };
}
