import { defineRefusalRule } from "../refusal.js";

export const webhookDenied = defineRefusalRule({
  id: "kube/webhook-denied",
  layer: "webhook",
  page: {
    title: "A webhook that is not the mesh's refuses the object",
    cause:
      "A validating or mutating webhook, such as a policy engine's, denied the dry run. meshdx never posts to such a webhook itself, so a user who may not write does not get its verdict.",
    fix: "Change the object as the message asks, or have the webhook's policy changed.",
  },
  refuser: ({ by }) => `Admission webhook ${by}`,
  help: "Change the object as the webhook asks, or ask its owners for an exception. It is no part of the mesh.",
});
