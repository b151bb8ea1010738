import { optional, unwrap } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import { BLACK_HOLE } from "../../../mesh/istio/branches.js";
import { isIdle, subsetAddresses } from "../../../mesh/istio/emptiness.js";
import { isService, registrantOf } from "../../../mesh/istio/hosts.js";
import { journeyOf } from "../../../mesh/istio/journey.js";
import { objectBehind } from "../../../mesh/istio/origin.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { unique } from "../../../support/collections.js";
import { listOf, plural } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { type ProxiedBranch, proxiedBranches } from "../subjects.js";
import { deadBranch, ownerOf } from "../wording.js";

/** Endpoints reach a proxy a moment after Kubernetes lists them. */
function isCatchingUp(branch: ProxiedBranch, evidence: Evidence): boolean {
  const listed = optional(() => subsetAddresses(branch, evidence))?.some(({ excluded }) => !excluded);
  if (!listed || branch.leg.endpoints?.length) return false;
  const again = journeyOf(branch.call, evidence.later()).branches.map(unwrap);
  return !again.some(({ leg }) => leg?.name === branch.leg.name && leg.ending);
}

export const clusterEmpty = defineRule({
  id: "istio/cluster-empty",
  axis: "behavior",
  stage: "endpoints",
  stream: "eds",
  views: ["held"],
  page: {
    title: "The proxy has no usable endpoint for a cluster",
    cause:
      "Envoy answers 503 UH, or closes a TCP connection. In a split it does so for that cluster's share, and gives none of it to the others. This is what the proxy holds; the finding above it, where there is one, says why.",
    fix: "Give the host a ready endpoint. For a ServiceEntry, check its endpoints, its workloadSelector, or that its name resolves.",
  },
  subjects: only(proxiedBranches, ({ leg }) => leg.ending?.why === "no-endpoints" && leg.name !== BLACK_HOLE),
  check(branch, evidence) {
    if (isCatchingUp(branch, evidence)) return [];
    const { hop, leg, name, call, label } = branch;
    const registrant = name && optional(() => registrantOf(name.host, call, evidence));
    const reasons = unique((leg.endpoints ?? []).flatMap(({ excluded }) => excluded));
    return [
      {
        culprit: registrant
          ? refOf(registrant)
          : (objectBehind(hop, leg.cluster ?? leg.place, evidence) ?? ownerOf(hop, evidence)),
        ...deadBranch(branch, `${label} has no ${reasons.length > 0 ? "healthy " : ""}endpoint`),
        ...(isIdle(branch, evidence) && { effect: "later" }),
        evidence: [
          fromProxies(
            hop.pods,
            `cluster ${leg.name} has ${plural(leg.endpoints?.length ?? 0, "endpoint")}${reasons.length > 0 ? `: ${listOf(reasons)}` : ""}`,
          ),
        ],
        help:
          registrant && !isService(registrant)
            ? "Check its endpoints or workloadSelector, and that its names resolve."
            : "Check the pods behind it, and its EndpointSlices.",
      },
    ];
  },
});
