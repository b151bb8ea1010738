import type { Evidence } from "../../../evidence/evidence.js";
import { destinationMetrics } from "../../../evidence/linkerd/apis.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { findService, fqdnOf } from "../../../mesh/kube/services.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { defineRule } from "../../rule.js";
import { discoveredLegs, onEachReplica } from "../subjects.js";

export const queueOverflow = defineRule({
  id: "linkerd/queue-overflow",
  axis: "behavior",
  stage: "control-plane",
  stream: "get",
  views: ["served"],
  explains: ["linkerd/backend-unresolved", "linkerd/replica-stale", "linkerd/endpoints-unreachable"],
  page: {
    title: "A replica is aborting streams whose queue overflows",
    cause:
      "A stream may lag by 100 updates. Past that the replica ends it, with status OK, and counts an overflow. The counter for this Service grew between two samples: its endpoints churn faster than some proxy reads, and that proxy calls old addresses until it reconnects. An old total is no finding.",
    fix: "Stop the churn, such as flapping readiness, and give the starved proxies more CPU.",
  },
  subjects: onEachReplica(discoveredLegs, (leg) => leg.call.install),
  check({ of: leg, replica }, evidence) {
    const { backend, address, call } = leg;
    const overflows = (sample: Evidence): number => {
      const metrics = sample.need(destinationMetrics(replica.metadata.namespace, replica.metadata.name));
      const profiles = address
        ? metrics.total("profile_updates_queue_overflow", { fqn: fqdnOf(address, call.install.clusterDomain) })
        : 0;
      return metrics.total("endpoint_updates_queue_overflow", { service: backend.authority }) + profiles;
    };
    const before = overflows(evidence);
    const added = before === 0 ? 0 : overflows(evidence.later()) - before;
    const service = added > 0 && address && findService(address, evidence);
    if (!service) return [];
    return [
      {
        culprit: refOf(service),
        alternatives: [topOwner(replica, evidence)],
        effect: "fails",
        message: `${leg.label} changes faster than some proxy reads, so its streams are being aborted and that proxy calls old addresses until it reconnects.`,
        evidence: [
          {
            source: `metrics of ${replica.metadata.name}`,
            detail: `the overflow counter grew from ${before} to ${before + added} between two samples`,
          },
        ],
        help: "Find what churns its endpoints, and which proxies are short of CPU.",
        kubectl: ["get", "endpointslices", "-l", `kubernetes.io/service-name=${service.metadata.name}`, "--watch"],
      },
    ];
  },
});
