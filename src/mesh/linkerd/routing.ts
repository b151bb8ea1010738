import { together } from "../../evidence/attempt.js";
import { derived, type Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { Unmodelled } from "../../support/errors.js";
import { withField } from "../kube/refs.js";
import { authorityOf, servicePort } from "../kube/services.js";
import type { Call } from "./call.js";
import type { Filter } from "./filters.js";
import { isAtLeast } from "./install.js";
import { type Backend, type OutboundPolicy, type OutboundRoute, type OutboundRule, routeLabel } from "./outbound.js";
import { declaredOutbound, fixedProtocol, type ServicePortView } from "./outbound-declared.js";
import {
  DEFAULT_PROFILE,
  heldOverrides,
  overridesPolicy,
  type Profile,
  type ProfileRoute,
  routeMatches,
} from "./profile.js";
import { profilesFor, type Translation, translateProfile } from "./profile-declared.js";
import { OPAQUE_PORTS, portListHas } from "./proxy.js";
import { selectByHost, selectRule } from "./request-match.js";
import { declaredOrServed, type Served, servedOutbound, servedProfile } from "./served.js";

/** One route that the call takes, or with no request named, may take. */
export interface Choice {
  label: string;
  profileRoute?: ProfileRoute;
  policyRoute?: OutboundRoute;
  rule?: OutboundRule;
  filters: Filter[];
  backends: Backend[];
}

/** What the caller's side does with a call. */
export interface Routing {
  scope: string;
  call: Call;
  /** "direct" is routing without the mesh's config: by kube-proxy, or straight to a pod. */
  mode: "profile" | "policy" | "direct";
  /** The caller's proxy does not read the call as HTTP. */
  opaque: boolean;
  /** Why the call goes nowhere. */
  refusal?: "undeclared-port" | "profile-hangs" | "protocol" | "no-route";
  choices: Choice[];
  /** Both are present whenever the caller's proxy asks about a Service, whichever is in force. */
  translation?: Translation;
  policy?: OutboundPolicy;
}

export function portView({ install, port, caller }: Call, service: Service): ServicePortView {
  return { install, service, port, callerNamespace: caller.namespace };
}

export function declaredProfile(call: Call, service: Service, evidence: Evidence): Translation {
  const [winner] = profilesFor(call.install, service.metadata, call.caller.namespace, evidence);
  return winner ? translateProfile(winner, call.port) : { profile: DEFAULT_PROFILE };
}

export function isOpaque({ protocol }: Call, policy: OutboundPolicy): boolean {
  return policy.protocol === "opaque" || policy.protocol === "tls" || protocol === "tcp";
}

/** A port with a fixed protocol skips detection, and drops a connection that speaks another. */
function speaksOtherProtocol(call: Call, { protocol }: OutboundPolicy): boolean {
  if (call.protocol === undefined) return false;
  // An ingress-mode proxy always detects, and then has no route for HTTP on an opaque port.
  if (call.caller.ingressMode) return call.protocol !== "tcp" && (protocol === "opaque" || protocol === "tls");
  if (protocol === "http1") return call.protocol === "tcp" || call.http2;
  return (protocol === "http2" || protocol === "grpc") && !call.http2;
}

export function policyChoices(call: Call, policy: OutboundPolicy): Choice[] {
  const choice = (route: OutboundRoute, rule: OutboundRule): Choice => {
    const label = route.rules.length > 1 ? `${routeLabel(route)} rule ${route.rules.indexOf(rule)}` : routeLabel(route);
    return { label, policyRoute: route, rule, filters: rule.filters, backends: rule.backends };
  };
  const everyRule = (routes: OutboundRoute[]): Choice[] =>
    routes.flatMap((route) => route.rules.map((rule) => choice(route, rule)));
  if (!isOpaque(call, policy)) {
    if (!call.request) return everyRule(policy.routes);
    const hit = selectRule(policy.routes, call.request, policy.protocol === "grpc");
    return hit ? [choice(hit.route, hit.rule)] : [];
  }
  if (policy.protocol !== "tls") return everyRule(policy.connectionRoutes).slice(0, 1);
  const route = selectByHost(policy.connectionRoutes, call.host);
  return everyRule(call.protocol === undefined ? policy.connectionRoutes : route ? [route] : []);
}

function profileChoice({ request }: Call, profile: Profile, own: Backend, opaque: boolean): Choice {
  const overrides = heldOverrides(profile).map(({ authority, weight, index }) => ({
    authority,
    weight,
    filters: [],
    source: profile.source && withField(profile.source, `spec.dstOverrides[${index}].authority`),
  }));
  const profileRoute = request && !opaque ? profile.routes.find((route) => routeMatches(route, request)) : undefined;
  const label = profileRoute
    ? `route "${profileRoute.name}"`
    : request && !opaque
      ? "profile's default route"
      : "profile";
  return { label, profileRoute, filters: [], backends: overrides.length > 0 ? overrides : [own] };
}

/**
 * A proxy is opaque if either API says so, and they read the Service differently: GetProfile ignores appProtocol and
 * takes port names. It also forgets the annotation once a Service has had no subscriber, so the outcome varies.
 */
function refuseDisputedProtocol(view: ServicePortView): void {
  const { service, port } = view;
  const listed = service.metadata.annotations[OPAQUE_PORTS];
  const byName = listed?.split(",").some((name) => name.trim() === servicePort(service, port)?.name);
  if (!(byName || portListHas(listed, port)) || fixedProtocol(view)?.protocol === "opaque") return;
  const why = `${OPAQUE_PORTS} lists it ${byName ? "by name" : "against its appProtocol"}, so the two control plane APIs disagree on whether it is opaque`;
  throw new Unmodelled(
    `protocol ${service.metadata.name}:${port}`,
    why,
    "List opaque ports by number, and give them no HTTP appProtocol.",
  );
}

function throughProxy(call: Call, service: Service, own: Backend, evidence: Evidence): Routing {
  const { install, scope } = call;
  refuseDisputedProtocol(portView(call, service));
  const streamedProfile = (replica: Pod): Served<Translation> => {
    const { value } = servedProfile(call, replica, evidence);
    return { value: value && { profile: value } };
  };
  const [translation, policy] = together(
    () => declaredOrServed(install, () => declaredProfile(call, service, evidence), streamedProfile, evidence),
    () =>
      declaredOrServed(
        install,
        () => declaredOutbound(portView(call, service), evidence),
        (replica) => servedOutbound(call, replica, evidence),
        evidence,
      ),
  );
  const { profile } = translation;
  const opaque = isOpaque(call, policy);
  const byProfile = profile !== undefined && overridesPolicy(profile, opaque);
  const routing: Routing = {
    scope,
    call,
    mode: byProfile ? "profile" : "policy",
    opaque,
    translation,
    policy,
    choices: [],
  };
  if (!profile) return { ...routing, refusal: "profile-hangs" };
  if (speaksOtherProtocol(call, policy)) return { ...routing, refusal: "protocol" };
  const choices = byProfile ? [profileChoice(call, profile, own, opaque)] : policyChoices(call, policy);
  return { ...routing, choices, refusal: choices.length === 0 ? "no-route" : undefined };
}

export const routingOf = derived((call: Call, evidence): Routing => {
  const { destination, port, install, caller, scope } = call;
  const direct: Routing = { scope, call, mode: "direct", opaque: false, choices: [] };
  const to = (label: string, backend: Backend): Routing => ({
    ...direct,
    choices: [{ label, filters: [], backends: [backend] }],
  });
  if (destination.type === "missing" || destination.type === "outside") return direct;
  if (destination.type === "pod") return to("pod address", { authority: call.label, weight: 1, filters: [] });

  const { service } = destination;
  const hostname = destination.type === "headless" ? destination.hostname : undefined;
  const own = {
    authority: authorityOf({ ...service.metadata, hostname, port }, install.clusterDomain),
    weight: 1,
    filters: [],
  };
  if (call.byName) return throughProxy(call, service, own, evidence);
  if (destination.type === "headless") return to("pod address from DNS", own);
  // Before 2.19 a proxy passed an undeclared port through to the pods.
  if (!servicePort(service, port) && (!caller.proxied || isAtLeast(install, 19)))
    return { ...direct, refusal: "undeclared-port" };
  return caller.proxied ? throughProxy(call, service, own, evidence) : to("kube-proxy", own);
});
