import { defineRefusalRule } from "../refusal.js";

export const writeRefused = defineRefusalRule({
  id: "kube/write-refused",
  layer: "other",
  page: {
    title: "The API server refuses the object for another reason",
    cause:
      "The dry run failed on something that is neither the schema nor a webhook, such as a full quota or a namespace that is being deleted. The finding quotes the answer.",
    fix: "Act on the API server's message.",
  },
  refuser: () => "The API server",
  help: "Act on the API server's message.",
});
