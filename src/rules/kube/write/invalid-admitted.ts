import { defineRule } from "../../rule.js";
import { objectionDraft, reasonOf, sentence } from "../refusal.js";
import { scopeOf, verdicts } from "../write-subjects.js";

export const invalidAdmitted = defineRule({
  id: "kube/invalid-admitted",
  axis: "write",
  stage: "caller",
  views: ["declared"],
  page: {
    title: "An invalid object would get past the validator",
    cause:
      "The mesh's validator would refuse the object, but it fails open, skips it or is not installed. The write succeeds, and the control plane then drops the object, or a part of it, with only a line in its log.",
    fix: "Correct the field, and mend the validator.",
  },
  subjects: verdicts,
  check: ({ all }) =>
    all.flatMap(({ manifest, unjudged }) =>
      (unjudged?.objections ?? []).map((objection) => {
        const [webhook] = unjudged?.passes ?? [];
        const why = webhook ? "gets past the validator" : "has no validator to refuse it";
        return {
          ...objectionDraft(manifest, objection, "Correct the field."),
          scopes: [`${webhook ? scopeOf(webhook) : "write/none/"}${manifest.index}/`],
          message: sentence(`${manifest.kind} ${manifest.name} is invalid and ${why}: ${reasonOf(objection)}`),
        };
      }),
    ),
});
