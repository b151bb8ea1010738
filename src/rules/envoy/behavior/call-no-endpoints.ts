import { configOf } from "../../../mesh/envoy/config.js";
import { dumpOf } from "../../../mesh/envoy/sync.js";
import type { Endpoint } from "../../../mesh/envoy/trace/types.js";
import { assignmentNameOf } from "../../../mesh/envoy/trace/upstream.js";
import { groupBy } from "../../../support/collections.js";
import { hostPort } from "../../../support/ip.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { endingDraft, legs, refAt, scopeOf } from "../call-subjects.js";

function exclusions(endpoints: readonly Endpoint[]): string[] {
  const excluded = endpoints.filter((each) => each.excluded.length > 0);
  return [...groupBy(excluded, (each) => each.excluded.join(", "))].map(
    ([why, group]) => `${listOf(group.map(({ host, port }) => (port ? hostPort(host, port) : host)))}: ${why}`,
  );
}

export const callNoEndpoints = defineRule({
  id: "envoy/call-no-endpoints",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["held"],
  page: {
    title: "The cluster has no healthy endpoint, or too few",
    cause:
      "With no usable endpoint Envoy answers 503 and the flag UH. Below the panic threshold, 50% by default, it sends calls to the unhealthy ones too. Health comes from EDS, from health checks and from outlier detection.",
    fix: "Bring the backends up, or correct the endpoints, the service_name or the health check.",
  },
  subjects: legs,
  check(subject, evidence) {
    const { proxy, leg, scope } = subject;
    const { name, cluster, endpoints = [], ending, inPanic, share } = leg;
    if (!cluster || (ending?.why !== "no-endpoints" && !inPanic)) return [];
    const isEds = cluster.value.type === "EDS";
    const wanted = { type: "eds" as const, name: assignmentNameOf(cluster.value) };
    const assignment = isEds ? configOf(dumpOf(proxy, evidence)).find("eds", wanted.name) : undefined;
    const seen = exclusions(endpoints);
    const common = {
      stream: isEds ? ("eds" as const) : ("cds" as const),
      scopes: [ending && isEds ? scopeOf(wanted) : scope],
    };
    const help =
      endpoints.length > 0
        ? "Check those backends, and what marks them unhealthy."
        : isEds
          ? `Serve endpoints under the name ${wanted.name}, or correct the cluster's service_name.`
          : "Add an endpoint to its load_assignment.";
    const alternatives = assignment && [refAt({ resource: assignment, path: [] }, proxy)];
    if (ending) return [{ ...endingDraft(subject, ending, help, seen, share), ...common, alternatives }];
    const healthy = endpoints.filter(({ excluded }) => excluded.length === 0).length;
    return [
      {
        ...common,
        culprit: refAt(cluster, proxy),
        alternatives,
        message: `Calls go to unhealthy endpoints, because cluster ${name} is in panic with ${healthy} of ${endpoints.length} healthy.`,
        effect: "fails",
        exposesFailure: true,
        evidence: seen.map((detail) => ({ source: proxy.name, detail })),
        help,
      },
    ];
  },
});
