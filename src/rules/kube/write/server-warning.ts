import { manifestRef } from "../../../mesh/admission/objections.js";
import { defineRule } from "../../rule.js";
import { sentence } from "../refusal.js";
import { verdicts } from "../write-subjects.js";

export const serverWarning = defineRule({
  id: "kube/server-warning",
  axis: "write",
  stage: "route",
  views: ["declared"],
  page: {
    title: "The API server or a webhook warns of the object",
    cause:
      "The answer carried a warning, which kubectl prints and most pipelines lose. istiod warns of rules that can never match, and the API server of versions that are deprecated. A warning does not stop the write.",
    fix: "Act on the warning.",
  },
  subjects: verdicts,
  check: ({ all }) =>
    all.flatMap(({ manifest, warnings }) =>
      warnings.map(({ field, text, source }) => ({
        culprit: manifestRef(manifest, field),
        effect: "later",
        message: sentence(`${manifest.kind} ${manifest.name} draws a warning: ${text}`),
        evidence: [{ source, detail: "the answer carries this warning" }],
        help: "It does not stop the write. Change the object if it applies.",
      })),
    ),
});
