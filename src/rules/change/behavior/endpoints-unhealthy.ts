import type { RuleInfo } from "../../rule.js";

export const endpointsUnhealthy: RuleInfo = {
  id: "change/endpoints-unhealthy",
  axis: "behavior",
  stage: "endpoints",
  views: ["declared", "held"],
  page: {
    title: "Too few of a backend's endpoints are healthy",
    cause:
      "`guard` sets each backend's healthy endpoints against the number that Kubernetes wants, or outside a mesh the number that is served. The share stayed under `--min-healthy`. A rolling update may take away what its strategy usually does. A backend that was as bad in the baseline does not count.",
    fix: "Look at that backend's pods, or go back to a version that does not send calls there.",
  },
};
