import type { RuleInfo } from "../../rule.js";

export const canaryWorse: RuleInfo = {
  id: "change/canary-worse",
  axis: "behavior",
  stage: "server",
  views: ["declared", "held"],
  page: {
    title: "The canary group fares worse than the rest",
    cause:
      "`gate --canary` sets the pods that the selector takes against the others behind the same Services. A smaller share of them is ready, or their proxies fail a share of requests over `--window` that is more than 5 points higher, of at least 10 requests.",
    fix: "Take the change back from the canary group before it goes further.",
  },
};
