import { defineRefusalRule } from "../refusal.js";

export const schemaViolated = defineRefusalRule({
  id: "kube/schema-violated",
  layer: "schema",
  page: {
    title: "The object does not fit its schema",
    cause:
      "A required field is absent, or a value has the wrong type, lies out of range or breaks one of the CRD's CEL rules. The API server answers 422 before any validating webhook is called.",
    fix: "Correct the field that the finding names.",
  },
  refuser: () => "The API server",
  help: "Correct the field.",
});
