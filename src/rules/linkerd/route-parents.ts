import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { GATEWAY_GROUP, type Reference, type RouteObject } from "../../evidence/gateway-api.js";
import { list } from "../../evidence/kube-queries.js";
import { POLICY_GROUP, ROUTES } from "../../evidence/linkerd/resources.js";
import { livePods } from "../../mesh/kube/pods.js";
import { named, namesOf } from "../../mesh/kube/refs.js";
import { findService } from "../../mesh/kube/services.js";
import { isMeshed } from "../../mesh/linkerd/proxy.js";
import { acceptance, type Flaw, hasParentGroup, PARENT_KINDS } from "../../mesh/linkerd/route-objects.js";
import { isSlipFor, suggestion } from "../../support/nearest.js";
import { expand } from "../rule.js";
import { following, linkerdObjects } from "./object-subjects.js";
import { whyNotAccepted } from "./route-candidates.js";

export interface ParentFlaw extends Flaw {
  help: string;
  isAbsent?: boolean;
  /** The name of the parent that exists and is meant. */
  meant?: string;
}

/** Under any other, a kind named Service or Server is another controller's. */
const MISTAKEN_GROUPS = [GATEWAY_GROUP, POLICY_GROUP, "", "core", "v1"];

/** Istio takes some parents that Linkerd does not, such as a headless Service. */
function isAnotherMeshes({ status, metadata }: RouteObject, { kind, name }: Reference, evidence: Evidence): boolean {
  const isTaken = status?.parents?.some(
    ({ parentRef, controllerName }) =>
      parentRef.kind === kind && parentRef.name === name && controllerName.startsWith("istio.io/"),
  );
  return isTaken === true && !livePods(metadata.namespace, evidence).some(isMeshed);
}

/** Each parent that is written for Linkerd, of each route in scope. */
export const routeParents = expand(linkerdObjects(...ROUTES), ({ scope, object: route }, evidence) =>
  (route.spec.parentRefs ?? []).flatMap((ref, index) =>
    PARENT_KINDS.has(ref.kind) && MISTAKEN_GROUPS.includes(ref.group ?? "") && !isAnotherMeshes(route, ref, evidence)
      ? [{ scope, route, ref, index }]
      : [],
  ),
);

export function parentFlaw(
  route: RouteObject,
  ref: Reference,
  index: number,
  evidence: Evidence,
): ParentFlaw | undefined {
  const { kind, name, namespace = route.metadata.namespace } = ref;
  const condition = acceptance(route, ref);
  const resource = PARENT_KINDS.get(kind);
  if (!resource || (hasParentGroup(ref) && condition?.status === "True")) return undefined;
  const read = () => evidence.need(list(resource, namespace));
  // The status says enough to a user who may not read the parent's namespace.
  const parents = condition || !hasParentGroup(ref) ? optional(read) : following(route, read);
  const exists = parents && named(parents, name) !== undefined;
  if (exists !== false || !hasParentGroup(ref)) {
    const flaw = whyNotAccepted(route, index, name, evidence);
    return flaw && { ...flaw, meant: exists ? name : undefined };
  }
  const field = `spec.parentRefs[${index}]`;
  const why = `its parent, ${kind} ${name}, does not exist in namespace ${namespace}`;
  if (kind === "Service" && findService({ namespace: route.metadata.namespace, name }, evidence))
    return { field, why, help: `It exists in ${route.metadata.namespace}: correct the namespace.`, isAbsent: true };
  const existing = namesOf(parents ?? []);
  return {
    field: `${field}.name`,
    why,
    help: `${suggestion(name, existing)}Correct the name, or create the ${kind}.`,
    isAbsent: true,
    meant: existing.find((each) => isSlipFor(name, each, existing)),
  };
}
