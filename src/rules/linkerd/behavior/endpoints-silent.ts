import { flatMapTogether, optional } from "../../../evidence/attempt.js";
import type { Pod } from "../../../evidence/kube-objects.js";
import { controllerLiveness } from "../../../evidence/linkerd/apis.js";
import { namesOf, refOf } from "../../../mesh/kube/refs.js";
import { asksReplicas } from "../../../mesh/linkerd/call.js";
import { readyReplicas } from "../../../mesh/linkerd/control-plane.js";
import { opensGet, servedEndpoints } from "../../../mesh/linkerd/drift.js";
import { emptinessOf } from "../../../mesh/linkerd/emptiness.js";
import { needReply } from "../../../mesh/linkerd/served.js";
import { listOf } from "../../../support/text.js";
import { defineRule, only } from "../../rule.js";
import { emptyLegs } from "../subjects.js";
import { deadLeg } from "../wording.js";

export const endpointsSilent = defineRule({
  id: "linkerd/endpoints-silent",
  axis: "behavior",
  stage: "endpoints",
  stream: "get",
  views: ["declared", "served"],
  page: {
    title: "Get stays open and sends no endpoint",
    cause:
      "Since 2.17 an empty set is silence, without even headers. It counts as an answer only on a replica that answers other calls, for a Service whose EndpointSlices are empty too. This confirms a cause, and nests under it.",
    fix: "Follow the finding that it nests under.",
  },
  subjects: only(emptyLegs, ({ leg }, evidence) => asksReplicas(leg.call) && opensGet(leg, evidence)),
  check({ leg, empty }, evidence) {
    const isSilent = (replica: Pod): boolean => {
      const { endpoints, end } = servedEndpoints(leg, replica, evidence);
      needReply(controllerLiveness("destination", replica.metadata.namespace, replica.metadata.name), evidence);
      return endpoints.length === 0 && !end;
    };
    const silent = flatMapTogether(readyReplicas(leg.call.install, "destination", evidence), (replica) =>
      optional(() => isSilent(replica)) ? [replica] : [],
    );
    if (silent.length === 0 || (empty.why === "slices" && !emptinessOf(leg, evidence.later()))) return [];
    return [
      {
        ...deadLeg(leg, "", evidence),
        culprit: refOf(empty.service),
        message: `Get ${leg.backend.authority}, asked as ${leg.call.caller.label}, stays open and sends no endpoint.`,
        evidence: [{ source: "Get", detail: `no endpoint from ${listOf(namesOf(silent))}` }],
        help: "Give the Service a ready pod.",
      },
    ];
  },
});
