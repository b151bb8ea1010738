import type { Evidence } from "../../../evidence/evidence.js";
import type { VirtualService } from "../../../evidence/istio/objects.js";
import type { KubeObject, Service, ServicePort } from "../../../evidence/kube-objects.js";
import type { Install } from "../../../mesh/istio/control-plane.js";
import { fullHost, namespaceOf } from "../../../mesh/istio/declared.js";
import { isAttached } from "../../../mesh/istio/gateway/api-routes.js";
import { bindingsOf } from "../../../mesh/istio/gateway/routes.js";
import { declaredProtocol, isService, portsOf, protocolField } from "../../../mesh/istio/hosts.js";
import { certain, type Registrant, registrantsOf, voidHostsOf } from "../../../mesh/istio/inventory/registry.js";
import { matchesOf } from "../../../mesh/istio/inventory/shadows.js";
import { isSameObject } from "../../../mesh/istio/inventory/sight.js";
import { routesOn } from "../../../mesh/istio/inventory/traffic.js";
import { claimsOn } from "../../../mesh/istio/inventory/ways.js";
import { namesHost } from "../../../mesh/istio/virtual-services.js";
import { fullName, type ObjectRef, refOf } from "../../../mesh/kube/refs.js";
import { tcpServicePorts } from "../../../mesh/kube/services.js";
import { listOf } from "../../../support/text.js";
import type { Draft } from "../../rule.js";
import { fromKubernetes } from "../../wording.js";
import { dialledFor, hostAdviceFor, type Judged } from "../object-subjects.js";

export type RouteIdleness = Pick<Draft, "culprit" | "alternatives" | "help" | "restsOnAbsence"> & {
  reason: string;
  mayBeMeant?: boolean;
};

export function namesNothing(service: VirtualService, index: number, install: Install, help: string): RouteIdleness {
  return {
    culprit: refOf(service, `spec.hosts[${index}]`),
    reason: `its host stands for ${fullHost(service.spec.hosts?.[index] ?? "", service, install)}, which does not exist`,
    help,
  };
}

export function notReadAsHttp(
  route: VirtualService,
  service: Service,
  { port, appProtocol, name }: ServicePort,
): RouteIdleness {
  return {
    culprit: refOf(service, protocolField(service, port)),
    alternatives: [refOf(route, "spec.http")],
    reason: `port ${port} is declared as ${appProtocol ?? name}, so the proxy does not read it as HTTP`,
    help: "Set the port's appProtocol to http, or name it so.",
  };
}

export function displacedBy(service: VirtualService, inForce: ObjectRef): RouteIdleness {
  return {
    culprit: refOf(service, "spec.hosts"),
    alternatives: [inForce],
    reason: `a sidecar uses one source of routes for a host, and that is ${fullName(inForce)}`,
    help:
      inForce.kind === "VirtualService"
        ? "Merge the two, or delegate from one to the other."
        : "Keep either the VirtualService or the Gateway API routes for this Service.",
  };
}

/** One that has no rule for a proxy or a port leaves it to the next. */
const hasRuleForAll = ({ spec }: VirtualService): boolean =>
  (spec.http ?? [])
    .flatMap(matchesOf)
    .some(
      ({ port, sourceLabels, sourceNamespace, gateways }) => !(port || sourceLabels || sourceNamespace || gateways),
    );

/** Only a rival in its own namespace counts: one in a caller's is an override by design. */
function rivalFor(
  host: string,
  { object, vantage }: Judged<VirtualService>,
  evidence: Evidence,
): ObjectRef | undefined {
  const isBeside = (other: KubeObject): boolean => namespaceOf(other) === namespaceOf(object);
  const first = claimsOn(host, vantage, evidence).find(
    (other) =>
      isSameObject(other, object) ||
      (isBeside(other) &&
        namesHost(other, host, vantage) &&
        hasRuleForAll(other) &&
        String(other.spec.exportTo) === String(object.spec.exportTo)),
  );
  if (first && !isSameObject(first, object)) return refOf(first);
  const [service] = registrantsOf(host, vantage, evidence).filter(isService);
  const route =
    service &&
    routesOn(service, vantage, evidence).find(
      (each) =>
        isBeside(each) &&
        ["HTTPRoute", "GRPCRoute"].includes(each.kind) &&
        portsOf(service).every((port) =>
          each.spec.parentRefs?.some((parent) => isAttached(each, parent, service, port)),
        ),
    );
  return route && refOf(route);
}

function whyIdle(subject: Judged<VirtualService>, evidence: Evidence): RouteIdleness | undefined {
  const { object, vantage } = subject;
  const { hosts = [], http, tcp, tls } = object.spec;
  const lacks = voidHostsOf(object, vantage, evidence);
  const lack = lacks.find(({ meant }) => meant) ?? lacks[0];
  if (lack)
    return {
      ...namesNothing(object, lacks.indexOf(lack), vantage.install, hostAdviceFor(certain(lack))),
      restsOnAbsence: true,
    };
  // A gateway merges the routes of a host, and reads HTTP by its own servers.
  if (!http?.length || hosts.length === 0 || bindingsOf(object).length > 0) return undefined;
  const full = hosts.map((written) => fullHost(written, object, vantage.install));
  const [rival] = full.flatMap((host) => rivalFor(host, subject, evidence) ?? []);
  if (rival) return displacedBy(object, rival);
  const registrants = full.map((host) => registrantsOf(host, vantage, evidence)[0]);
  const isOpaque = (each: Registrant | undefined): each is Service =>
    each !== undefined && isService(each) && tcpServicePorts(each).every((port) => declaredProtocol(port) === "tcp");
  const [service] = !tcp && !tls && registrants.every(isOpaque) ? registrants : [];
  const [port] = service ? tcpServicePorts(service) : [];
  return service && port && notReadAsHttp(object, service, port);
}

export function unusedRouteAlone(subject: Judged<VirtualService>, evidence: Evidence): Draft[] {
  const { object } = subject;
  const found = whyIdle(subject, evidence);
  if (!found) return [];
  const { reason, ...parts } = found;
  return [
    {
      ...parts,
      effect: "inert",
      about: found.restsOnAbsence ? undefined : dialledFor(subject),
      message: `${fullName(refOf(object))} has no effect: ${reason}.`,
      evidence: [fromKubernetes(`it is for ${listOf(object.spec.hosts ?? [])}, at sidecars only`)],
    },
  ];
}
