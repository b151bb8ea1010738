import type { Change, Manifest } from "../../evidence/manifest.js";
import { type Layer, manifestRef, type Objection } from "../../mesh/admission/objections.js";
import { type Draft, defineRule, type EvidenceLine, type Rule, type RuleInfo } from "../rule.js";
import { verdicts } from "./write-subjects.js";

export const sentence = (text: string): string => (/[.?!]$/.test(text) ? text : `${text}.`);

/** The local check's words are the plainer, and the cluster's then stand as evidence. */
export function reasonOf({ field, local, said }: Objection): string {
  if (local) return `${local.field || "it"} ${local.problem}`;
  const text = said?.text ?? "";
  return field && !text.includes(field) ? `${field}: ${text}` : text;
}

function evidenceOf({ local, said, by }: Objection): EvidenceLine {
  if (!said) return { source: "meshdx", detail: "the local check finds this, and no server was heard on it" };
  return { source: said.source, detail: local ? said.text : `that is ${by ? `the answer of ${by}` : "its answer"}` };
}

export function objectionDraft(manifest: Manifest, objection: Objection, help: string): Omit<Draft, "message"> {
  const { field, local } = objection;
  const correction = objection.correction ?? local?.correction;
  return {
    culprit: manifestRef(manifest, field),
    effect: "rejected",
    evidence: [evidenceOf(objection)],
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
      all.flatMap(({ manifest, objections, run }) =>
        objections
          .filter((objection) => objection.layer === layer)
          .map((objection) => {
            const what = `${manifest.kind} ${manifest.name}`;
            const refused = run?.verb === "patch" ? `the update of ${what}, and the old object stays live` : what;
            return {
              ...objectionDraft(manifest, objection, help),
              message: sentence(`${refuser(objection, manifest)} refuses ${refused}: ${reasonOf(objection)}`),
            };
          }),
      ),
  });
}
