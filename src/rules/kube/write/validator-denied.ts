import { groupIn } from "../../../evidence/manifest.js";
import { validatorFor } from "../../../mesh/admission/validators.js";
import { defineRefusalRule } from "../refusal.js";

export const validatorDenied = defineRefusalRule({
  id: "kube/validator-denied",
  layer: "validator",
  page: {
    title: "The mesh's validator refuses the object",
    cause:
      "Linkerd's sp-validator or policy-validator, or istiod, finds a value invalid. Linkerd's stop at the first fault, so the others come from the local check. The verdict is that of a server-side dry run or, for a user who may not write, of an AdmissionReview posted to the validator.",
    fix: "Correct the field that the finding names. Until then, the object that is live stays as it is.",
  },
  refuser: (_, manifest) => validatorFor(groupIn(manifest))?.title ?? "The mesh's validator",
  help: "Correct what it names.",
});
