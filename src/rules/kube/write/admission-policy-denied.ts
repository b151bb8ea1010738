import { defineRefusalRule } from "../refusal.js";

export const admissionPolicyDenied = defineRefusalRule({
  id: "kube/admission-policy-denied",
  layer: "policy",
  page: {
    title: "A ValidatingAdmissionPolicy refuses the object",
    cause: "The API server evaluates the policy's CEL expressions itself, and one of them failed in the dry run.",
    fix: "Change the object as the message asks, or have the policy or its binding changed.",
  },
  refuser: ({ by }) => `ValidatingAdmissionPolicy ${by}`,
  help: "Change the object as the policy asks, or ask its owners for an exception.",
});
