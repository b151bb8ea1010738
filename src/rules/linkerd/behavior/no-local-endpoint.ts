import { somePods } from "../../../mesh/kube/pods.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { targetOf } from "../../../mesh/linkerd/legs.js";
import { unique } from "../../../support/collections.js";
import { listOf } from "../../../support/text.js";
import { defineRule } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg, fromKubernetes } from "../wording.js";

export const noLocalEndpoint = defineRule({
  id: "linkerd/no-local-endpoint",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "A node-local Service has no endpoint on the caller's node",
    cause:
      "With `internalTrafficPolicy: Local`, Get keeps only the pods on the caller's node, and does not fall back to others. Callers on other nodes may be fine.",
    fix: "Run a ready pod on every node that has callers, or set the policy to Cluster.",
  },
  subjects: emptyLegs,
  check({ leg, empty }, evidence) {
    const target = targetOf(leg, evidence);
    if (empty.why !== "node" || target.type !== "endpoints") return [];
    const { node, pods, podCount } = leg.call.caller;
    const nodes = unique(
      target.addresses.flatMap((address) => (address.excluded === "node" ? [address.node ?? "no node"] : [])),
    );
    return [
      {
        culprit: refOf(empty.service, "spec.internalTrafficPolicy"),
        ...deadLeg(
          leg,
          `${leg.label} is node-local and has no ready endpoint on node ${node}, which runs ${somePods(pods, podCount)} of the caller`,
          evidence,
        ),
        evidence: [fromKubernetes(`its ready endpoints are on ${listOf(nodes)}`)],
        help: "Run one of its pods on that node, or set internalTrafficPolicy to Cluster.",
      },
    ];
  },
});
