import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { RouteObject } from "../../evidence/gateway-api.js";
import { POLICY_GROUP } from "../../evidence/linkerd/resources.js";
import { findService, routesNear } from "../../mesh/kube/services.js";
import {
  acceptance,
  type Flaw,
  hasParentGroup,
  isLayer7,
  routesIn,
  wouldMatch,
} from "../../mesh/linkerd/route-objects.js";
import type { ServiceRouting } from "./subjects.js";

/** Routes in the two namespaces that would take this call if they were in force. */
export function candidateRoutes({ call, service }: ServiceRouting, evidence: Evidence): RouteObject[] {
  const { request, protocol, caller } = call;
  const fits = (route: RouteObject): boolean =>
    request ? wouldMatch(route, request) : protocol !== "tcp" || !isLayer7(route);
  return routesNear(service, routesIn([service.metadata.namespace, caller.namespace], evidence), evidence).filter(fits);
}

/** Why Linkerd has not accepted `ref`, a parent that is meant to be `name`; undefined while that may only be a matter of time. */
export function whyNotAccepted(
  route: RouteObject,
  index: number,
  name: string,
  evidence: Evidence,
): (Flaw & { help: string; isAbsent?: boolean }) | undefined {
  const ref = route.spec.parentRefs?.[index];
  if (!ref) return undefined;
  const field = `spec.parentRefs[${index}]`;
  if (!hasParentGroup(ref)) {
    const group = ref.kind === "Service" ? "core" : POLICY_GROUP;
    return {
      field: `${field}.group`,
      why: `its parent's group is "${ref.group}", so Linkerd does not see it`,
      help: `Set the group to ${group}.`,
    };
  }
  if (ref.name !== name)
    return {
      field: `${field}.name`,
      why: `its parent, ${ref.kind} ${ref.name}, does not exist`,
      help: `The closest name is ${name}.`,
      isAbsent: true,
    };
  const later = routesIn([route.metadata.namespace], evidence.later()).find(
    (each) => each.kind === route.kind && each.metadata.name === route.metadata.name,
  );
  const condition = later && acceptance(later, ref);
  if (!later || condition?.status === "True") return undefined;
  if (!condition)
    return {
      field,
      why: "the policy controller has written no status for it",
      help: "Check the policy container that holds Lease policy-controller-write.",
    };
  const help =
    condition.reason === "RouteReasonConflicted"
      ? "A parent takes one kind of route: gRPC beats HTTP, which beats TLS and TCP. Give each its own port or parent."
      : "Check the parent's name and namespace. A headless Service cannot be a parent.";
  const parent = { namespace: ref.namespace ?? route.metadata.namespace, name };
  const isAbsent = ref.kind === "Service" && optional(() => !findService(parent, evidence));
  return { field, why: `its status is Accepted=False (${condition.reason})`, help, isAbsent };
}
