import type { DryRun } from "../../evidence/admission/answers.js";
import type { Place } from "../../evidence/admission/requests.js";
import { dryRun } from "../../evidence/admission/writes.js";
import { attempt, MissingEvidence, mapTogether, NotChecked, type Obstacle } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Fault, Manifest } from "../../evidence/manifest.js";
import { gap } from "../../evidence/observation.js";
import { healthOf } from "./health.js";
import { fromFault, merge, type Objection } from "./objections.js";
import { validatorNamed } from "./validators.js";
import type { Webhook } from "./webhooks.js";

/** What the API server says of one object, up to its validating webhooks. */
export interface Hearing {
  /** The last answer. Absent if none came. */
  run?: DryRun;
  /** Of every layer but the mesh's validator. */
  objections: Objection[];
  obstacles: Obstacle[];
}

export const DRY_RUN = "dry run";
const IMMUTABLE = /immutable|may not change once set|updates to \w+ spec for fields other|pod updates may not change/;

export const faultsIn = ({ faults }: Manifest, ...layers: Fault["layer"][]): Fault[] =>
  faults.filter(({ layer }) => layers.includes(layer));

/** Where the server's own schema was not heard, the local one stands. */
export function unheard(manifest: Manifest, ...obstacles: Obstacle[]): Hearing {
  return { objections: faultsIn(manifest, "unknown-field", "schema").map(fromFault), obstacles };
}

/** The layers behind the one that refuses unknown fields. */
function laterLayers(manifest: Manifest, run: DryRun, what: string): Omit<Hearing, "run"> {
  const { refusal, remarks, by } = run;
  const schema = faultsIn(manifest, "schema");
  // A mutating webhook is called before the schema is applied, so its answer does not clear the local faults.
  const unsettled = schema.map(fromFault);
  const said = (layer: Objection["layer"], some = remarks, faults: Fault[] = []): Objection[] =>
    merge(some, faults, { layer, by, source: DRY_RUN });
  const text = remarks[0]?.text ?? "";
  switch (refusal) {
    case undefined:
      return { objections: [], obstacles: [] };
    case "undecodable":
      return { objections: said("schema", remarks, schema), obstacles: [] };
    case "invalid": {
      const fixed = remarks.filter((remark) => IMMUTABLE.test(remark.text));
      const others = remarks.filter((remark) => !fixed.includes(remark));
      return {
        objections: [...said("schema", others, others.length > 0 ? schema : []), ...said("immutable", fixed)],
        obstacles: [],
      };
    }
    case "webhook":
      return { objections: validatorNamed(by ?? "") ? [] : [...said("webhook"), ...unsettled], obstacles: [] };
    case "policy":
      return { objections: said("policy"), obstacles: [] };
    case "other":
      return { objections: [...said("other"), ...unsettled], obstacles: [] };
    case "call-failed":
      return { objections: validatorNamed(by ?? "") ? [] : unsettled, obstacles: [] };
    case "no-dry-run":
      return { objections: unsettled, obstacles: [new NotChecked("dry-run", `webhook ${by} does not allow one`)] };
    default: {
      const failed = gap("unreachable", `the API server answered: ${text}`, { help: "Try again." });
      return { objections: unsettled, obstacles: [new MissingEvidence(what, failed)] };
    }
  }
}

export function hear(manifest: Manifest, place: Place, called: readonly Webhook[], evidence: Evidence): Hearing {
  // The API server would wait out the webhook's timeout, which is as long as our whole deadline, and for each object.
  const healths = mapTogether(called, (webhook) => healthOf(webhook, evidence));
  const hung = called.find((_, index) => healths[index]?.troubles.some(({ why }) => why === "mute"));
  if (hung) return unheard(manifest, new NotChecked("dry-run", `it would wait for webhook ${hung.name}, which hangs`));

  const query = dryRun(manifest, place, "Strict");
  const strict = attempt(() => evidence.need(query));
  if (!strict.ok) return unheard(manifest, strict.obstacle);
  const first = strict.value;
  if (first.refusal === "forbidden") {
    const why = "you may not write these objects, so the API server's own schema and other webhooks were not heard";
    return { ...unheard(manifest, new NotChecked("dry-run", why)), run: first };
  }
  const localUnknown = faultsIn(manifest, "unknown-field");
  const unknown =
    first.refusal === "unknown-field"
      ? merge(first.remarks, localUnknown, { layer: "unknown-field", source: DRY_RUN, isComplete: true })
      : ["undecodable", "failed"].includes(first.refusal ?? "")
        ? localUnknown.map(fromFault)
        : [];
  const lenient =
    first.refusal === "unknown-field" ? attempt(() => evidence.need(dryRun(manifest, place, "Ignore"))) : strict;
  const schema = faultsIn(manifest, "schema").map(fromFault);
  if (!lenient.ok) return { run: first, objections: [...unknown, ...schema], obstacles: [lenient.obstacle] };
  const run = lenient.value;
  if (run.refusal === "namespace") return { run, objections: [...unknown, ...schema], obstacles: [] };
  const { objections, obstacles } = laterLayers(manifest, run, query.what);
  return { run, objections: [...unknown, ...objections], obstacles };
}
