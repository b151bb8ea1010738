import { mapTogether, optional } from "../../../evidence/attempt.js";
import { ALL_NAMESPACES } from "../../../evidence/kube-queries.js";
import { refOf } from "../../../mesh/kube/refs.js";
import { asksReplicas } from "../../../mesh/linkerd/call.js";
import { readyReplicas } from "../../../mesh/linkerd/control-plane.js";
import { lasting, profileDifferences } from "../../../mesh/linkerd/drift.js";
import { profilesIn, undecodableField } from "../../../mesh/linkerd/profile-declared.js";
import { defineRule, only } from "../../rule.js";
import { proxiedRoutings } from "../subjects.js";

export const profilesFrozen = defineRule({
  id: "linkerd/profiles-frozen",
  axis: "behavior",
  stage: "control-plane",
  stream: "get-profile",
  views: ["declared", "served"],
  explains: ["linkerd/replica-stale", "linkerd/control-plane-down"],
  page: {
    title: "One undecodable ServiceProfile has frozen all the others",
    cause:
      "The CRD takes `spec.opaquePorts` and a route's top-level `not` as arrays, and the destination controller wants objects. One such profile, stored while sp-validator was down, stops the controller from listing any profile in any namespace, and a restarted one never becomes ready. It is looked for only when a replica's profile is stale or no replica is ready.",
    fix: "Delete that profile, or remove the field.",
  },
  subjects: only(proxiedRoutings, ({ call }) => asksReplicas(call)),
  check({ call }, evidence) {
    const replicas = readyReplicas(call.install, "destination", evidence);
    const differences = mapTogether(
      replicas,
      (replica) => optional(() => lasting((sample) => profileDifferences(call, replica, sample), evidence)) ?? [],
    );
    if (replicas.length > 0 && differences.every(({ length }) => length === 0)) return [];
    return profilesIn([ALL_NAMESPACES], evidence).flatMap((profile) => {
      const field = undecodableField(profile);
      if (!field) return [];
      return [
        {
          culprit: refOf(profile, field),
          effect: "fails",
          message:
            "The destination controller cannot decode this profile, so it sees no change to any ServiceProfile in the cluster.",
          evidence: [{ source: "ServiceProfile", detail: `${field} is an array` }],
          help: "Remove that field, or delete the profile.",
        },
      ];
    });
  },
});
