import type { Change, Manifest } from "../../evidence/manifest.js";
import { type Layer, manifestRef, type Objection } from "../../mesh/admission/objections.js";
import { type Draft, defineRule, type Rule, type RuleInfo } from "../rule.js";
import { verdicts } from "./write-subjects.js";

export const sentence = (text: string): string => (/[.?!]$/.test(text) ? text : `${text}.`);

/** The local check's words are the plainer, and the cluster's then stand as evidence. */
export function reasonOf({ field, local, said }: Objection): string {
  if (local) return `${local.field || "it"} ${local.problem}`;
  const text = said?.text ?? "";
  return field && !text.includes(field) ? `${field}: ${text}` : text;
}

export function objectionDraft(manifest: Manifest, objection: Objection, help: string): Omit<Draft, "message"> {
  const { field, local, said } = objection;
  const correction = objection.correction ?? local?.correction;
  return {
    culprit: manifestRef(manifest, field),
    effect: "rejected",
    evidence: [
      said
        ? { source: said.source, detail: said.text }
        : { source: "meshdx", detail: "the local check finds this, and no server was heard on it" },
    ],
    help: correction === undefined ? help : `Write this instead: ${correction}`,
  };
}

interface RefusalRule extends Pick<RuleInfo, "id" | "page"> {
  layer: Layer;
  refuser(objection: Objection, manifest: Manifest): string;
  /** For an objection with no corrected form. */
  help: string;
}

/** A rule for one of the layers between kubectl and etcd. */
export function defineRefusalRule({ layer, refuser, help, ...info }: RefusalRule): Rule<Change> {
  return defineRule({
    ...info,
    axis: "write",
    stage: "caller",
    views: ["declared"],
    subjects: verdicts,
    check: ({ all }) =>
      all.flatMap(({ manifest, objections, exists }) =>
        objections
          .filter((objection) => objection.layer === layer)
          .map((objection) => {
            const what = `${manifest.kind} ${manifest.name}`;
            const refused = exists ? `the update of ${what}, and the old object stays live` : what;
            return {
              ...objectionDraft(manifest, objection, help),
              message: sentence(`${refuser(objection, manifest)} refuses ${refused}: ${reasonOf(objection)}`),
            };
          }),
      ),
  });
}
