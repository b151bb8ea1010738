import { mapTogether, optional, together } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import type { Question } from "../../../evidence/question.js";
import { isWholeNamespace } from "../../../evidence/question.js";
import { type Call, hostOf, isCompared } from "../../../mesh/istio/call.js";
import { readyReplicasOf } from "../../../mesh/istio/control-plane.js";
import { serviceHost } from "../../../mesh/istio/declared.js";
import { knowsHost } from "../../../mesh/istio/hosts.js";
import { journeyOf } from "../../../mesh/istio/journey.js";
import { servedTo } from "../../../mesh/istio/served.js";
import { lastingEndpointDifferences } from "../../../mesh/istio/sync/endpoint-drift.js";
import { installFor } from "../../../mesh/istio/sync/path-drift.js";
import { objectDifferences, serviceDifferences } from "../../../mesh/istio/sync/replica-cache.js";
import { unlessGone } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { servicesIn } from "../../../mesh/kube/services.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { listOf } from "../../../support/text.js";
import { anyOf, type Draft, defineRule, expand, type Subject } from "../../rule.js";
import { calls, ends, plans, proxiedBranches } from "../subjects.js";
import { WITNESSES } from "../sync-subjects.js";
import { endpointEffect } from "../sync-wording.js";

interface Comparison extends Subject {
  replica: Pod;
  /** How it parts from Kubernetes, in sentences. */
  compare(): { found: string[] } & Partial<Pick<Draft, "effect" | "seenAs" | "stream">>;
}

function lasting(look: (sample: Evidence) => string[], evidence: Evidence): { found: string[] } {
  const first = look(evidence);
  return { found: first.length === 0 ? [] : look(evidence.later()).filter((each) => first.includes(each)) };
}

function isFailing(call: Call, evidence: Evidence): boolean {
  const { hops } = journeyOf(call, evidence);
  return hops.some((hop) => hop.ok && [hop.value.trace, ...hop.value.trace.legs].some(({ ending }) => ending));
}

/** Its objects are fetched while the call is still being traced. It yields no subject. */
const headStart = expand(calls, (call, evidence): Comparison[] => {
  const replicas = call.panel ? [] : (optional(() => readyReplicasOf(call.install, evidence)) ?? []);
  mapTogether(replicas, (replica) => optional(() => objectDifferences(replica, call, false, evidence)));
  return [];
});

const ofObjects = expand(ends, ({ call, scope, install }, evidence): Comparison[] =>
  call && !call.panel
    ? readyReplicasOf(install, evidence).map((replica) => ({
        scope,
        replica,
        compare: () =>
          lasting((sample) => objectDifferences(replica, call, isFailing(call, evidence), sample), evidence),
      }))
    : [],
);

/** A sweep compares each namespace once, and not again for each call. */
const ofNamespaces = expand(plans, ({ install, swept }, evidence): Comparison[] => {
  if (!swept || !isWholeNamespace(swept.part)) return [];
  const { namespace } = swept.part;
  const reach = { install, namespaces: [namespace] };
  const differences = (replica: Pod, sample: Evidence): string[] =>
    together(
      () => objectDifferences(replica, reach, true, sample),
      () =>
        servicesIn(namespace, sample).flatMap((service) =>
          serviceDifferences(replica, serviceHost(service, install), reach, sample),
        ),
    ).flat();
  return readyReplicasOf(install, evidence).map((replica) => ({
    scope: `namespace ${namespace}/`,
    replica,
    compare: () => lasting((sample) => differences(replica, sample), evidence),
  }));
});

const ofBranches = expand(proxiedBranches, (branch, evidence): Comparison[] => {
  const { scope, call, hop, name } = branch;
  if (!isCompared(hop.pod, call)) return [];
  const host = name?.host ?? hostOf(call);
  const isUnknown = !knowsHost(hop, host);
  return readyReplicasOf(installFor(hop.pod, call), evidence).map((replica) => ({
    scope: isUnknown ? hop.scope : scope,
    replica,
    compare() {
      if (isUnknown) return lasting((sample) => serviceDifferences(replica, host, call, sample), evidence);
      const found = lastingEndpointDifferences(branch, (sample) => servedTo(hop.pod, replica, sample), evidence);
      const { effect, seenAs } = endpointEffect(found);
      return { found: found.map(({ text }) => `for ${branch.label}, ${text}`), effect, seenAs, stream: "eds" };
    },
  }));
});

export const replicaStale = defineRule({
  id: "istio/replica-stale",
  axis: "behavior",
  stage: "control-plane",
  views: ["declared", "served"],
  explains: [...WITNESSES, "istio/endpoints-stale", "istio/replicas-disagree"],
  isOfTransit: true,
  page: {
    title: "A replica of istiod is behind Kubernetes",
    cause:
      "A replica that has lost the API server stays Ready and serves what it last saw. Every replica is asked, as the caller, for the endpoints on the call's way. Its debug port says which Services it knows, and which generation it has of Istio's objects in the call's namespaces. Only a difference that outlasts a second sample counts. Gateway API objects are not compared.",
    fix: "Delete that pod. Its proxies connect to another replica.",
  },
  subjects: anyOf<Comparison, Question>(headStart, ofObjects, ofNamespaces, ofBranches),
  check({ replica, compare }, evidence) {
    const { found = [], effect = "inert", ...rest } = unlessGone(replica, evidence, compare) ?? {};
    if (found.length === 0) return [];
    const { name } = replica.metadata;
    return [
      {
        culprit: topOwner(replica, evidence),
        alternatives: [refOf(replica)],
        effect,
        ...rest,
        message: `Replica ${name} is behind Kubernetes, so the proxies that are connected to it route by old config and endpoints.`,
        evidence: [{ source: `${name}, asked again`, detail: listOf(found) }],
        help: "A replica that has lost the API server stays Ready. Replace it; if its successor is behind too, its log says why.",
        kubectl: ["delete", "pod", name],
      },
    ];
  },
});
