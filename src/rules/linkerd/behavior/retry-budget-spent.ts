import { somePods } from "../../../mesh/kube/pods.js";
import { withField } from "../../../mesh/kube/refs.js";
import { outbound } from "../../../mesh/linkerd/counters.js";
import { growth } from "../../../mesh/linkerd/held.js";
import { describeBudget } from "../../../mesh/linkerd/profile.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { profileRoutings, routesOnPath } from "../subjects.js";

export const retryBudgetSpent = defineRule({
  id: "linkerd/retry-budget-spent",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["held"],
  page: {
    title: "The retry budget is spent",
    cause:
      "All routes of a profile share one budget in each proxy. The count of retries skipped for want of it grew between two samples, so failures reach the caller. With no call named this is a warning.",
    fix: "Mend the failures, or raise `retryRatio` or `minRetriesPerSecond` if the backend can bear the load.",
  },
  subjects: only(profileRoutings, (routing) => routesOnPath(routing).some(({ retryable }) => retryable)),
  check({ call, profile, source }, evidence) {
    const skipped = growth(call.caller.pods, outbound.budgetSkips(call), evidence);
    if (skipped.count === 0) return [];
    return [
      {
        culprit: withField(source, "spec.retryBudget"),
        effect: call.origin === "named" ? "fails" : "later",
        exposesFailure: true,
        message: `The retry budget is spent in ${somePods(skipped.pods, call.caller.podCount)} of ${call.caller.label}, so failures reach the caller without a retry.`,
        evidence: [
          fromProxies(skipped.pods, `retries skipped for no_budget grew by ${skipped.text}`),
          { source: "retryBudget", detail: describeBudget(profile.budget) },
        ],
        help: "Mend what fails, or raise the budget if the backend can bear more retries.",
      },
    ];
  },
});
