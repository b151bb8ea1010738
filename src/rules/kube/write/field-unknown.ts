import { defineRefusalRule } from "../refusal.js";

export const fieldUnknown = defineRefusalRule({
  id: "kube/field-unknown",
  layer: "unknown-field",
  page: {
    title: "A field is not in the schema",
    cause:
      "kubectl asks for strict field validation, so a misspelt or misplaced field fails the write. Helm and other clients may not ask for it: the field is then dropped, and the object is stored without it.",
    fix: "Correct the name or the indentation. If the field belongs to a newer release, upgrade the CRDs.",
  },
  refuser: () => "The API server",
  help: "Correct its spelling or its indentation, or remove it.",
});
