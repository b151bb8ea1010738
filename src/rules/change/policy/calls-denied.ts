import type { RuleInfo } from "../../rule.js";

export const callsDenied: RuleInfo = {
  id: "change/calls-denied",
  axis: "policy",
  stage: "server",
  views: ["held"],
  page: {
    title: "A workload's policy turns away too many calls",
    cause:
      "`guard` counts the calls that each workload's proxies admit and deny. One has denied at least 10, in one sample after another, and their share stayed over `--max-denied`. No rule sees this in the objects, since the policy works as written. On Istio a call counts once for each RBAC filter that it meets, so the share can read lower than it is.",
    fix: "Give a denied call to `meshdx diagnose`, which names the policy. Where the denials are meant, ignore this rule for that workload.",
  },
};
