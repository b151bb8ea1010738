import type { AnnotationFlaw, Change, Manifest } from "../../evidence/manifest.js";
import { manifestRef } from "../../mesh/admission/objections.js";
import { stepsOf } from "../../support/field-path.js";
import { type Draft, defineRule, type Rule, type RuleInfo } from "../rule.js";

const CONSEQUENCES: Record<AnnotationFlaw["outcome"], (key: string, what: string) => string> = {
  ignored: (key, what) => `${key} on ${what} does not take effect`,
  "not-injected": (key, what) => `The pods of ${what} get no proxy, because of ${key}`,
  "injection-fails": (key, what) => `The pods of ${what} cannot be given a proxy, because of ${key}`,
  "pod-fails": (key, what) => `The meshed pods of ${what} do not start, because of ${key}`,
  hidden: (key, what) => `${what} is hidden from the namespaces that ${key} was meant to name`,
};

function draftOf(manifest: Manifest, { field, problem, correction, outcome }: AnnotationFlaw): Draft {
  const key = String(stepsOf(field).at(-1));
  return {
    culprit: manifestRef(manifest, field),
    effect: outcome === "ignored" ? "inert" : "fails",
    message: `${CONSEQUENCES[outcome](key, `${manifest.kind} ${manifest.name}`)}: it ${problem}.`,
    evidence: [],
    help: correction === undefined ? "Correct it, move it or remove it." : `Write this instead: ${correction}`,
  };
}

/** No validator looks at a mesh's annotations, so they are judged here, from the files alone. */
export function defineAnnotationRule(mesh: AnnotationFlaw["mesh"], page: RuleInfo["page"]): Rule<Change> {
  return defineRule({
    id: `${mesh}/annotation-invalid`,
    axis: "behavior",
    stage: "caller",
    views: ["declared"],
    page,
    subjects: {
      find: ({ manifests }: Change) => {
        const holders = manifests.filter(({ annotationFlaws }) => annotationFlaws);
        return holders.length > 0 ? [{ ok: true as const, value: { scope: "annotations/", holders } }] : [];
      },
    },
    check: ({ holders }) =>
      holders.flatMap((manifest) =>
        (manifest.annotationFlaws ?? []).filter((flaw) => flaw.mesh === mesh).map((flaw) => draftOf(manifest, flaw)),
      ),
  });
}
