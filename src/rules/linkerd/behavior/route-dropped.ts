import { refOf, shortName } from "../../../mesh/kube/refs.js";
import { conversionFlaw } from "../../../mesh/linkerd/outbound-declared.js";
import { isAttached } from "../../../mesh/linkerd/route-objects.js";
import { defineRule } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { candidateRoutes } from "../route-candidates.js";
import { proxiedRoutings } from "../subjects.js";
import { theCall } from "../wording.js";

export const routeDropped = defineRule({
  id: "linkerd/route-dropped",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  explains: ["linkerd/no-route", "linkerd/replica-stale"],
  page: {
    title: "The policy controller drops an Accepted route",
    cause:
      "One unsupported filter, such as URLRewrite or RequestMirror, or one bad retry or timeout annotation, makes the controller discard the whole route while its status says Accepted. A replica that had an earlier version goes on serving that.",
    fix: "Remove or correct that field.",
  },
  subjects: proxiedRoutings,
  check(routing, evidence) {
    const { call, service } = routing;
    const attached = candidateRoutes(routing, evidence).filter((route) =>
      isAttached(route, { kind: "Service", ...service.metadata, port: call.port }),
    );
    return attached.flatMap((route) => {
      const flaw = conversionFlaw(route);
      if (!flaw) return [];
      return [
        {
          culprit: refOf(route, flaw.field),
          effect: "rejected",
          exposesFailure: true,
          message: `The policy controller drops ${shortName(refOf(route))} whole, though it is Accepted, so it does not apply to ${theCall(call)}.`,
          evidence: [fromKubernetes(flaw.why)],
          help: "Remove or correct that field.",
        },
      ];
    });
  },
});
