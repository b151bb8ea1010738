import type { Evidence } from "../../evidence/evidence.js";
import type { RouteObject, RouteRuleSpec } from "../../evidence/gateway-api.js";
import type { Service } from "../../evidence/kube-objects.js";
import { formatDuration } from "../../support/duration.js";
import { annotationField, type ObjectRef, refOf, withField } from "../kube/refs.js";
import { layer7Annotations, RETRY_GRPC } from "./annotations.js";
import type { Call } from "./call.js";
import { attachedRoutes } from "./outbound-declared.js";
import { heldOverrides, type Profile, type ProfileRoute, routeMatches } from "./profile.js";
import { selectRule } from "./request-match.js";
import { isLayer7, matchable } from "./route-objects.js";
import { declaredProfile, portView } from "./routing.js";

/** Config that would change this call if it were in force. A route that only names calls for metrics is not among it. */
export interface Intent {
  ref: ObjectRef;
  /** "the 100ms timeout of route "slow"". */
  what: string;
  /** Only a split of a profile also applies to traffic that is not read as HTTP. */
  needsHttp: boolean;
}

export function tuningOf({ timeoutMs, retryable }: ProfileRoute): string | undefined {
  const parts = [...(timeoutMs ? [`${formatDuration(timeoutMs)} timeout`] : []), ...(retryable ? ["retries"] : [])];
  return parts.join(" and ") || undefined;
}

export function profileIntents(profile: Profile | undefined, { request, protocol }: Call): Intent[] {
  const source = profile?.source;
  if (!profile || !source) return [];
  const route =
    protocol === "tcp"
      ? undefined
      : profile.routes.find((each) => (request ? routeMatches(each, request) : tuningOf(each)));
  const tuning = route && tuningOf(route);
  return [
    ...(tuning
      ? [
          {
            ref: withField(source, `spec.routes[${route.index}]`),
            what: `the ${tuning} of route "${route.name}"`,
            needsHttp: true,
          },
        ]
      : []),
    ...(heldOverrides(profile).length > 0
      ? [{ ref: withField(source, "spec.dstOverrides"), what: "the split in dstOverrides", needsHttp: false }]
      : []),
  ];
}

function ruleEffect(
  route: RouteObject,
  { timeouts, filters = [], backendRefs = [] }: RouteRuleSpec,
  service: Service,
): string | undefined {
  if (timeouts?.request) return `${timeouts.request} timeout`;
  if (backendRefs.some(({ name, weight }) => name !== service.metadata.name && weight !== 0)) return "backends";
  return filters.length > 0 ? "filters" : layer7Annotations(route.metadata.annotations)[0];
}

function routeIntents(call: Call, service: Service, evidence: Evidence): Intent[] {
  const routes = attachedRoutes(portView(call, service), evidence).filter(isLayer7);
  return routes.flatMap((route) => {
    const shape = matchable(route);
    const hit = call.request && selectRule([shape], call.request, route.kind === "GRPCRoute");
    const effects = (route.spec.rules ?? []).map((rule, index) =>
      !call.request || hit?.rule === shape.rules[index] ? ruleEffect(route, rule, service) : undefined,
    );
    const index = effects.findIndex(Boolean);
    if (index < 0) return [];
    return [
      {
        ref: refOf(route, `spec.rules[${index}]`),
        what: `the ${effects[index]} of ${route.kind} ${route.metadata.name}`,
        needsHttp: true,
      },
    ];
  });
}

/** Routes and annotations: what a proxy in policy mode obeys. */
export function policyIntents(call: Call, service: Service, evidence: Evidence): Intent[] {
  if (call.protocol === "tcp") return [];
  const keys = layer7Annotations(service.metadata.annotations).filter(
    (key) => key !== RETRY_GRPC || call.protocol !== "http",
  );
  const annotations = keys.map((key) => ({
    ref: refOf(service, annotationField(key)),
    what: `the Service's ${key}`,
    needsHttp: true,
  }));
  return [...routeIntents(call, service, evidence), ...annotations];
}

export function allIntents(call: Call, service: Service, evidence: Evidence): Intent[] {
  return [
    ...profileIntents(declaredProfile(call, service, evidence).profile, call),
    ...policyIntents(call, service, evidence),
  ];
}
