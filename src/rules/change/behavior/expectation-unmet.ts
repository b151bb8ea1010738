import type { RuleInfo } from "../../rule.js";

export const expectationUnmet: RuleInfo = {
  id: "change/expectation-unmet",
  axis: "behavior",
  stage: "route",
  views: ["declared", "held"],
  page: {
    title: "A call would not go as the expectations say",
    cause:
      "`gate --expect` follows each call through the config in force, with no traffic sent. Its backends, whether it is admitted, its timeout or its retries differ from the file's. The culprit is the object that decides that, or the expectation itself where none does.",
    fix: "Correct the object, or the expectation if the new behaviour is meant.",
  },
};
