import type { RuleInfo } from "../../rule.js";

export const notDeleted: RuleInfo = {
  id: "change/not-deleted",
  axis: "write",
  stage: "server",
  views: ["declared"],
  page: {
    title: "An object that should be gone is still there",
    cause:
      "`gate --absent` waits until the files' objects are no longer in the cluster. This one was there at the deadline. It was not deleted, a finalizer holds it, or a GitOps tool has made it again.",
    fix: "Delete it, at its source if a tool manages it.",
  },
};
