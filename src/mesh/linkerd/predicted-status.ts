import { optional } from "../../evidence/attempt.js";
import type { Evidence, Lens } from "../../evidence/evidence.js";
import { type Reference, type RouteObject, withParent } from "../../evidence/gateway-api.js";
import type { Condition, KubeObject, Service } from "../../evidence/kube-objects.js";
import { list, type Resource } from "../../evidence/kube-queries.js";
import type { RateLimitPolicy } from "../../evidence/linkerd/objects.js";
import { RATE_LIMITS, ROUTES } from "../../evidence/linkerd/resources.js";
import { observed } from "../../evidence/observation.js";
import { named, oldestFirst } from "../kube/refs.js";
import { isHeadless } from "../kube/services.js";
import { limitsOn, serversIn } from "./inbound-declared.js";
import { CONTROLLER, hasParentGroup, PARENT_KINDS, routesIn } from "./route-objects.js";

// Routes and rate limits take effect only through their status. This follows policy-controller/k8s/status/src/index.rs.

/** A parent takes one kind of route: the first of these that it has. */
const PRECEDENCE = ["GRPCRoute", "HTTPRoute", "TLSRoute", "TCPRoute"];

const accepted = (refusal: string | undefined): Condition[] => [
  { type: "Accepted", status: refusal ? "False" : "True", reason: refusal ?? "Accepted" },
];

function parentKey({ metadata }: RouteObject, { kind, name, namespace = metadata.namespace, port }: Reference): string {
  return [kind, namespace, name, kind === "Server" ? undefined : port].join("/");
}

function refusalOf(
  route: RouteObject,
  ref: Reference,
  kind: Resource<KubeObject>,
  evidence: Evidence,
): string | undefined {
  const own = route.metadata.namespace;
  const { namespace = own, name } = ref;
  const parent = named(evidence.need(list(kind, namespace)), name);
  const isAddressless = (service: Service): boolean => isHeadless(service) || service.spec.type === "ExternalName";
  if (!parent || (ref.kind === "Service" && isAddressless(parent as Service))) return "NoMatchingParent";
  const isRival = (other: RouteObject): boolean =>
    PRECEDENCE.indexOf(other.kind) < PRECEDENCE.indexOf(route.kind) &&
    (other.spec.parentRefs ?? []).some(
      (each) => hasParentGroup(each) && parentKey(other, each) === parentKey(route, ref),
    );
  return withParent(routesIn([own, namespace], evidence), name).some(isRival) ? "RouteReasonConflicted" : undefined;
}

function routeWithStatus(route: RouteObject, evidence: Evidence): RouteObject {
  const ours = (route.spec.parentRefs ?? []).flatMap((parentRef) => {
    const kind = hasParentGroup(parentRef) && PARENT_KINDS.get(parentRef.kind);
    if (!kind) return [];
    // A parent that this user may not read is taken to be there.
    const refusal = optional(() => refusalOf(route, parentRef, kind, evidence));
    return [{ parentRef, controllerName: CONTROLLER, conditions: accepted(refusal) }];
  });
  const others = (route.status?.parents ?? []).filter(({ controllerName }) => controllerName !== CONTROLLER);
  return { ...route, status: { parents: [...others, ...ours] } };
}

function limitWithStatus(limit: RateLimitPolicy, evidence: Evidence): RateLimitPolicy {
  const { namespace, name } = limit.metadata;
  const target = limit.spec.targetRef.name;
  const [oldest] = oldestFirst(limitsOn(evidence.need(list(RATE_LIMITS, namespace)), target));
  const refusal = !named(serversIn(namespace, evidence), target)
    ? "NoMatchingTarget"
    : oldest?.metadata.name === name
      ? undefined
      : "RateLimitReasonAlreadyExists";
  return { ...limit, status: { conditions: accepted(refusal) } };
}

function parentNames(object: KubeObject): string[] {
  if (object.kind === "HTTPLocalRateLimitPolicy") return [(object as RateLimitPolicy).spec.targetRef.name];
  if (PRECEDENCE.includes(object.kind)) return ((object as RouteObject).spec.parentRefs ?? []).map(({ name }) => name);
  return PARENT_KINDS.has(object.kind) ? [object.metadata.name] : [];
}

/** Writes anew the status of whatever shares a parent with the proposed objects. The others keep the real one. */
export function predictedStatuses(proposed: readonly KubeObject[]): Lens {
  const touched = new Set(proposed.flatMap(parentNames));
  const isTouched = (object: KubeObject): boolean => parentNames(object).some((name) => touched.has(name));
  return (query, evidence) => {
    const { resource, name } = query.objects ?? {};
    const isRoute = ROUTES.some((each) => each === resource);
    if ((!isRoute && resource !== RATE_LIMITS) || name !== undefined) return undefined;
    const withStatus = (object: KubeObject): KubeObject =>
      isRoute ? routeWithStatus(object as RouteObject, evidence) : limitWithStatus(object as RateLimitPolicy, evidence);
    return observed((evidence.need(query) as KubeObject[]).map((each) => (isTouched(each) ? withStatus(each) : each)));
  };
}
