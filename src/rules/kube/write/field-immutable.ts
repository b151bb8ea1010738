import { defineRefusalRule } from "../refusal.js";

export const fieldImmutable = defineRefusalRule({
  id: "kube/field-immutable",
  layer: "immutable",
  page: {
    title: "The update changes a field that cannot change",
    cause:
      "Some fields are fixed once an object exists, such as a Service's cluster IP and a Deployment's selector. Only a dry run shows this.",
    fix: "Keep the live value. Otherwise replace the object, which interrupts its traffic.",
  },
  refuser: () => "The API server",
  help: "Keep the live value, or delete the object and create it again.",
});
