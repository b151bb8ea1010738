import { objectBehind } from "../../../mesh/istio/origin.js";
import { defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { proxiedBranches } from "../subjects.js";
import { deadBranch, ownerOf } from "../wording.js";

export const clusterMissing = defineRule({
  id: "istio/cluster-missing",
  axis: "behavior",
  stage: "route",
  stream: "cds",
  views: ["held"],
  page: {
    title: "A route names a cluster that the proxy does not have",
    cause:
      "Envoy accepts such a route, and answers each call on it with 503 NC, or 500 on a Gateway API route. This is what the proxy holds; the finding above it, where there is one, says why.",
    fix: "Correct the route's destination. If that is already right, the proxy has not been given the change.",
  },
  subjects: only(proxiedBranches, ({ leg }) => leg.ending?.why === "no-cluster"),
  check(branch, evidence) {
    const { hop, leg } = branch;
    return [
      {
        culprit: objectBehind(hop, leg.place, evidence, ".route") ?? ownerOf(hop, evidence),
        ...deadBranch(branch, `The route leads to cluster ${leg.name}, which does not exist`),
        evidence: [fromProxies(hop.pods, `holds the route, and no cluster ${leg.name}`)],
        help: "Route to a host, port and subset that exist.",
      },
    ];
  },
});
