import { optional } from "../../../evidence/attempt.js";
import { istiodRef } from "../../../mesh/istio/control-plane.js";
import { dumpOf, proxyName } from "../../../mesh/istio/hops.js";
import { PROXY_CONTAINER } from "../../../mesh/istio/proxy.js";
import { servedNow } from "../../../mesh/istio/served.js";
import { disconnectionOf } from "../../../mesh/istio/sync/connection.js";
import {
  endpointDifferences,
  isInTransit,
  lastingEndpointDifferences,
} from "../../../mesh/istio/sync/endpoint-drift.js";
import { installFor } from "../../../mesh/istio/sync/path-drift.js";
import { unlessGone } from "../../../mesh/kube/pods.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxiedBranches } from "../subjects.js";
import { endpointEffect } from "../sync-wording.js";
import { ownerOf } from "../wording.js";

export const endpointsStale = defineRule({
  id: "istio/endpoints-stale",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["declared", "held"],
  explains: ["istio/cluster-empty", "istio/endpoints-unreachable", "istio/endpoints-ejected"],
  isOfTransit: true,
  page: {
    title: "A proxy's endpoints differ from the EndpointSlices",
    cause:
      "The proxy sends calls to an address that Kubernetes no longer lists as ready, or lacks one that it does. Only a difference that outlasts further samples counts. While other endpoints are right, nor does a pod that is terminating, or whose readiness changed in the last 12s. WorkloadEntries and other clusters' endpoints are left out. Where a lost stream or a stale istiod is behind it, this nests under that finding.",
    fix: "Restart the pod. If the new one has the same endpoints, restart istiod.",
  },
  subjects: proxiedBranches,
  check(branch, evidence) {
    const { hop, call, label } = branch;
    const { pod } = hop;
    const found = unlessGone(pod, evidence, () =>
      lastingEndpointDifferences(
        branch,
        (sample) => dumpOf(pod, sample),
        evidence,
        (each) => !isInTransit(each, branch, evidence),
      ),
    );
    if (!found?.length) return [];
    const install = installFor(pod, call);
    // A connected proxy holds what it is sent, so istiod is the likelier unless it was seen to serve the right ones.
    const served = optional(() => endpointDifferences(branch, () => servedNow(pod, install, evidence), evidence));
    const blamesIstiod = served?.length !== 0 && !optional(() => disconnectionOf(pod, evidence));
    const [owner, istiod] = [ownerOf(hop, evidence), istiodRef(install)];
    const { outcome, ...effect } = endpointEffect(found);
    return [
      {
        culprit: blamesIstiod ? istiod : owner,
        alternatives: [owner, istiod],
        ...effect,
        message: `The endpoints of ${label} in ${proxyName(hop)} are not those that Kubernetes lists, so ${outcome}.`,
        evidence: [fromProxies(hop.pods, listOf(found.map(({ text }) => text)))],
        help: blamesIstiod
          ? "Check whether a replica of istiod has lost the API server."
          : "Its log says whether updates reach it. Restart it only once they do.",
        kubectl: blamesIstiod
          ? ["logs", `deploy/${istiod.name}`, "--tail=50"]
          : ["logs", pod.metadata.name, "-c", PROXY_CONTAINER, "--tail=50"],
      },
    ];
  },
});
