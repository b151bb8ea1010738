import { withField } from "../../../mesh/kube/refs.js";
import { budgetFlaw, DEFAULT_PROFILE, describeBudget } from "../../../mesh/linkerd/profile.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { profileRoutings, routesOnPath } from "../subjects.js";

export const retryBudgetInvalid = defineRule({
  id: "linkerd/retry-budget-invalid",
  axis: "behavior",
  stage: "route",
  stream: "get-profile",
  views: ["declared"],
  explains: ["linkerd/retry-budget-spent"],
  page: {
    title: "The retry budget allows no retry at all",
    cause:
      "sp-validator admits any ttl and ratio. The proxy discards a budget whose ttl is outside 1s to 60s or whose ratio is above 1000, and then retries nothing. A budget of all zeroes has the same effect.",
    fix: "Set a ttl from 1s to 60s, and a ratio or a minimum above 0.",
  },
  subjects: profileRoutings,
  check(routing) {
    const { budget } = routing.profile;
    const isEmpty = budget.ratio === 0 && budget.minPerSecond === 0;
    const flaw =
      budgetFlaw(budget) ??
      (isEmpty ? { field: "spec.retryBudget", why: "its retryRatio and minRetriesPerSecond are both 0" } : undefined);
    const retryable = routesOnPath(routing).filter((route) => route.retryable);
    if (!flaw || retryable.length === 0) return [];
    return [
      {
        culprit: withField(routing.source, flaw.field),
        effect: "rejected",
        exposesFailure: true,
        message: `The proxy has no usable retry budget, so it never retries ${listOf(retryable.map(({ name }) => `route "${name}"`))}.`,
        evidence: [{ source: "retryBudget", detail: flaw.why }],
        help: `Correct it, or remove retryBudget to get the default (${describeBudget(DEFAULT_PROFILE.budget)}).`,
      },
    ];
  },
});
