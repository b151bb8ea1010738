import type { Evidence } from "../../../evidence/evidence.js";
import type { RouteObject } from "../../../evidence/gateway-api.js";
import type { Service } from "../../../evidence/kube-objects.js";
import { isOfRevision, namespaceOf } from "../../../mesh/istio/declared.js";
import { faultIn, httpRoutesIn, isAttached, ruleTakes } from "../../../mesh/istio/gateway/api-routes.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { inForceAt } from "../../../mesh/istio/origin.js";
import { fullName, refOf } from "../../../mesh/kube/refs.js";
import { routesNear } from "../../../mesh/kube/services.js";
import { type Draft, defineRule } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { fromStatus } from "../gateway-subjects.js";
import { judgedApiRoutes, judging } from "../object-subjects.js";
import { sidecarHops } from "../routing-subjects.js";
import { theCall } from "../wording.js";
import { type Misattachment, misattached, unusedApiRouteAlone } from "./route-unused-alone.js";

function whyUnused(route: RouteObject, hop: Hop, service: Service, evidence: Evidence): Misattachment | undefined {
  const { port } = hop.call.target;
  const parents = route.spec.parentRefs ?? [];
  const inForce = inForceAt(hop, evidence);
  if (!parents.some((parent) => isAttached(route, parent, service, port)))
    return parents.flatMap((parent, index) => {
      const found = misattached(route, parent, service, port, evidence);
      return found ? [{ ...found, field: `spec.parentRefs[${index}].${found.field}` }] : [];
    })[0];
  // One in the caller's own namespace is an override by design.
  const own = namespaceOf(hop.pod);
  if (inForce?.kind !== "VirtualService" || (inForce.namespace === own && namespaceOf(route) !== own)) return undefined;
  return {
    field: "spec.parentRefs",
    alternatives: [inForce],
    reason: `a sidecar uses one source of routes for a host, and that is ${fullName(inForce)}`,
    help: "Keep either the VirtualService or the Gateway API routes for this Service.",
  };
}

export const routeUnused = defineRule({
  id: "istio/route-unused",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared", "held"],
  explains: ["istio/no-route", "istio/service-empty"],
  page: {
    title: "A Gateway API route that was meant for the Service is not in the caller's proxy",
    cause:
      'Its parent is misspelt, lacks `kind: Service` or `group: ""`, or names a port that the Service lacks; or a VirtualService for the same host is used in its place. Only routes in the namespaces of the Service and the caller are read, and only one that would match the call is reported. From the objects alone, every Service parent of a route in a namespace that uses Istio is checked.',
    fix: "Correct `parentRefs`, and do not mix VirtualServices and Gateway API routes on one host.",
  },
  subjects: sidecarHops,
  check(hop, evidence) {
    const { call, trace, pod } = hop;
    const { destination } = call;
    const request = trace.stream.request;
    if (!("service" in destination) || !request) return [];
    const { service } = destination;
    const routes = httpRoutesIn([namespaceOf(service), namespaceOf(pod)], evidence);
    return routesNear(service, routes, evidence).flatMap((route): Draft[] => {
      const rules = (route.spec.rules ?? []).filter((rule) => call.origin !== "named" || ruleTakes(rule, request));
      const found =
        rules.length > 0 && isOfRevision(route, call.install) ? whyUnused(route, hop, service, evidence) : undefined;
      if (!found) return [];
      const { field, reason, ...parts } = found;
      const inForce = inForceAt(hop, evidence);
      // Its absence explains a Service without endpoints only if it would have sent the call elsewhere.
      const leadsAway = rules.every(({ backendRefs = [] }) =>
        backendRefs.every(({ name }) => name !== service.metadata.name),
      );
      return [
        {
          ...parts,
          culprit: refOf(route, field),
          effect: "inert",
          scopes: leadsAway || trace.ending ? undefined : [`unused ${route.metadata.name}`],
          message: `${fullName(refOf(route))} has no effect on ${theCall(call)}: ${reason}.`,
          evidence: [
            fromProxies(hop.pods, `the route for this host comes from ${inForce ? fullName(inForce) : "no object"}`),
            ...fromStatus(faultIn(route, "Accepted")),
          ],
        },
      ];
    });
  },
  alone: judging(judgedApiRoutes, unusedApiRouteAlone),
});
