import { defineRefusalRule } from "../refusal.js";

export const namespaceMissing = defineRefusalRule({
  id: "kube/namespace-missing",
  layer: "namespace",
  page: {
    title: "The object's namespace does not exist",
    cause: "Nothing can be created in a namespace that is absent. One that the same files create counts as present.",
    fix: "Create the namespace, add it to the files, or correct its name.",
  },
  refuser: () => "The API server",
  help: "Create the namespace first, or correct metadata.namespace or -n.",
});
