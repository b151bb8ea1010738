import type { Evidence } from "../../../evidence/evidence.js";
import type { Reference, RouteObject } from "../../../evidence/gateway-api.js";
import { namesOf, refOf, shortName } from "../../../mesh/kube/refs.js";
import { servicesIn } from "../../../mesh/kube/services.js";
import { acceptance, isAttached } from "../../../mesh/linkerd/route-objects.js";
import { isSlipFor, nearestAll } from "../../../support/nearest.js";
import { defineRule, eachOf } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { candidateRoutes, whyNotAccepted } from "../route-candidates.js";
import { parentFlaw, routeParents } from "../route-parents.js";
import { type ServiceRouting, serviceRoutings } from "../subjects.js";
import { theCall } from "../wording.js";

function isMeantFor(
  route: RouteObject,
  ref: Reference,
  { call, service }: ServiceRouting,
  evidence: Evidence,
): boolean {
  const { namespace, name } = service.metadata;
  if (ref.kind !== "Service" || (ref.port !== undefined && ref.port !== call.port)) return false;
  const isOrphan = acceptance(route, ref)?.reason === "NoMatchingParent";
  if ((ref.namespace ?? route.metadata.namespace) !== namespace) return ref.name === name && isOrphan;
  const existing = namesOf(servicesIn(namespace, evidence));
  const sendsHere = (route.spec.rules ?? []).some(({ backendRefs = [] }) =>
    backendRefs.some((backend) => backend.name === name),
  );
  return (
    ref.name === name ||
    isSlipFor(ref.name, name, existing) ||
    (sendsHere && nearestAll(ref.name, existing).includes(name) && !existing.includes(ref.name))
  );
}

export const routeNotAccepted = defineRule({
  id: "linkerd/route-not-accepted",
  axis: "behavior",
  stage: "route",
  stream: "outbound",
  views: ["declared"],
  explains: ["linkerd/no-route"],
  page: {
    title: "A route meant for the Service is not Accepted",
    cause:
      "A route takes effect only once its status says Accepted. It does not when its parent is misspelt, headless, in another namespace or written without `group: core`, or when a route of another kind holds that parent. For a call, only a route that would match it is reported. `check` and `validate` report any, on a Server or an EgressNetwork too.",
    fix: "Correct `parentRefs`.",
  },
  subjects: serviceRoutings,
  check(routing, evidence) {
    const { call, service } = routing;
    const parent = { kind: "Service" as const, ...service.metadata, port: call.port };
    return candidateRoutes(routing, evidence).flatMap((route) => {
      const index = isAttached(route, parent)
        ? -1
        : (route.spec.parentRefs ?? []).findIndex((ref) => isMeantFor(route, ref, routing, evidence));
      const flaw = whyNotAccepted(route, index, parent.name, evidence);
      if (!flaw) return [];
      return [
        {
          culprit: refOf(route, flaw.field),
          effect: "rejected",
          exposesFailure: true,
          restsOnAbsence: flaw.isAbsent,
          message: `${shortName(refOf(route))} is not attached to Service ${parent.name}, so none of it applies to ${theCall(call)}.`,
          evidence: [fromKubernetes(flaw.why)],
          help: flaw.help,
        },
      ];
    });
  },
  alone: eachOf(routeParents, ({ route, ref, index }, evidence) => {
    const flaw = parentFlaw(route, ref, index, evidence);
    // With a Server that is plainly meant, this is linkerd/inbound-route-ignored.
    if (!flaw || (ref.kind === "Server" && flaw.meant)) return [];
    return [
      {
        culprit: refOf(route, flaw.field),
        effect: "rejected",
        restsOnAbsence: flaw.isAbsent,
        message: `${shortName(refOf(route))} is not attached to ${ref.kind} ${ref.name}, so none of it applies there.`,
        evidence: [fromKubernetes(flaw.why)],
        help: flaw.help,
      },
    ];
  }),
});
