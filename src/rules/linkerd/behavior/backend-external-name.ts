import { refOf } from "../../../mesh/kube/refs.js";
import { findService } from "../../../mesh/kube/services.js";
import { targetOf } from "../../../mesh/linkerd/legs.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { legs } from "../subjects.js";
import { DEAD_LEG_SYMPTOMS, deadLeg } from "../wording.js";

export const backendExternalName = defineRule({
  id: "linkerd/backend-external-name",
  axis: "behavior",
  stage: "route",
  stream: "get",
  views: ["declared"],
  explains: DEAD_LEG_SYMPTOMS,
  page: {
    title: "A backend is an ExternalName Service",
    cause:
      "An ExternalName is a DNS alias, and a proxy resolves backends by Get, which refuses one with InvalidArgument. A caller may dial the alias itself; a route or a profile may not name it.",
    fix: "Name the Service that the alias points to.",
  },
  subjects: legs,
  check(leg, evidence) {
    const target = targetOf(leg, evidence);
    const service =
      target.type === "unresolvable" &&
      target.why === "external-name" &&
      leg.address &&
      findService(leg.address, evidence);
    if (!service) return [];
    return [
      {
        culprit: leg.backend.source ?? refOf(service),
        alternatives: [refOf(service, "spec.type")],
        ...deadLeg(leg, `${leg.label} is an ExternalName Service, which Get refuses`, evidence),
        evidence: [fromKubernetes(`it is an alias for ${service.spec.externalName}`)],
        help: "Name a Service that has endpoints.",
      },
    ];
  },
});
