import type { RuleInfo } from "../../rule.js";

export const notConverged: RuleInfo = {
  id: "change/not-converged",
  axis: "behavior",
  stage: "control-plane",
  views: ["declared", "served", "held"],
  page: {
    title: "The change has not reached every replica and proxy",
    cause:
      "`gate` waited until its deadline, and saw that a workload was still rolling out, a control plane replica lacked the change or had not pushed it, or a proxy held something else than is served. `guard` reports replicas and proxies that stay out of step, past `--max-drift`. A proxy that is stuck on a rejected config sends no more NACKs, so this may be the only sign of it.",
    fix: "Replace a replica that is behind. For a proxy, run `meshdx diagnose` on its workload before any restart.",
  },
};
