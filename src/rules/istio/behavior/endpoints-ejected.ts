import { optional } from "../../../evidence/attempt.js";
import { within } from "../../../mesh/envoy/trace/types.js";
import { policySource } from "../../../mesh/istio/destination-rules.js";
import { podsMeantBy } from "../../../mesh/istio/ends.js";
import { objectBehind } from "../../../mesh/istio/origin.js";
import { namesOf } from "../../../mesh/kube/refs.js";
import { topOwner } from "../../../mesh/kube/workloads.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxiedBranches } from "../subjects.js";
import { deadBranch, ownerOf } from "../wording.js";

export const endpointsEjected = defineRule({
  id: "istio/endpoints-ejected",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["held"],
  explains: ["istio/cluster-empty"],
  page: {
    title: "Outlier detection has ejected endpoints",
    cause:
      "After a few errors the caller's proxy stops using an endpoint, though its pod is Ready and istiod still lists it. With all of them ejected, calls get 503 UH. With some left, this is a warning.",
    fix: "Mend what made the endpoints fail. Lower `maxEjectionPercent` or set `minHealthPercent`, so that some always stay.",
  },
  subjects: proxiedBranches,
  check(branch, evidence) {
    const {
      hop,
      leg: { endpoints = [], ending, inPanic, cluster },
      label,
    } = branch;
    const ejected = endpoints
      .filter(({ excluded }) => excluded.includes("failed_outlier_check"))
      .map(({ host }) => host);
    if (ejected.length === 0 || inPanic || !cluster) return [];
    const pods = (optional(() => podsMeantBy(branch, evidence)) ?? []).filter(({ status }) =>
      status.ips.some((ip) => ejected.includes(ip)),
    );
    const setting =
      policySource(branch, "outlierDetection", evidence) ??
      objectBehind(hop, within(cluster, undefined, "outlier_detection"), evidence);
    const cause = `Outlier detection has ejected ${ejected.length === endpoints.length ? "every endpoint" : `${ejected.length} of the ${endpoints.length} endpoints`} of ${label}`;
    return [
      {
        culprit: setting ?? ownerOf(hop, evidence),
        alternatives: pods.map((pod) => topOwner(pod, evidence)),
        ...(ending
          ? deadBranch(branch, cause)
          : { message: `${cause}, so the others take all its calls.`, effect: "later" }),
        evidence: [fromProxies(hop.pods, `${listOf(pods.length > 0 ? namesOf(pods) : ejected)}: failed_outlier_check`)],
        help: "Find out why they failed, and lower maxEjectionPercent or baseEjectionTime.",
      },
    ];
  },
});
