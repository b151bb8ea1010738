import type { Evidence } from "../../../evidence/evidence.js";
import type { VirtualService } from "../../../evidence/istio/objects.js";
import { VIRTUAL_SERVICES } from "../../../evidence/istio/resources.js";
import { hostOf } from "../../../mesh/istio/call.js";
import { meshConfigOf } from "../../../mesh/istio/control-plane.js";
import {
  fullHost,
  isExportedTo,
  isOfRevision,
  namespaceOf,
  serviceNameOf,
  visible,
} from "../../../mesh/istio/declared.js";
import type { Hop } from "../../../mesh/istio/hops.js";
import { declaredProtocol, holdsHost, isMeantFor, knowsHost, meantNear } from "../../../mesh/istio/hosts.js";
import { inForceAt } from "../../../mesh/istio/origin.js";
import { imports, sidecarOf } from "../../../mesh/istio/sidecars.js";
import { destinationsOf, isForSidecars, namesHost, rulesMet } from "../../../mesh/istio/virtual-services.js";
import { fullName, type ObjectRef, refOf, shortName } from "../../../mesh/kube/refs.js";
import { tcpServicePorts } from "../../../mesh/kube/services.js";
import { type Draft, defineRule, only } from "../../rule.js";
import { fromProxies } from "../../wording.js";
import { hostAdviceFor, judgedRoutes, judging } from "../object-subjects.js";
import { sidecarHops } from "../routing-subjects.js";
import { theCall } from "../wording.js";
import {
  displacedBy,
  namesNothing,
  notReadAsHttp,
  type RouteIdleness,
  unusedRouteAlone,
} from "./virtual-service-unused-alone.js";

function misnamed(service: VirtualService, hop: Hop, host: string): RouteIdleness | undefined {
  const { call } = hop;
  const index =
    service.spec.hosts?.findIndex(
      (written) => isMeantFor(written, host) && !knowsHost(hop, fullHost(written, service, call.install)),
    ) ?? -1;
  const written = service.spec.hosts?.[index];
  if (written === undefined || !isForSidecars(service) || !call.namespaces.includes(namespaceOf(service)))
    return undefined;
  return namesNothing(service, index, call.install, hostAdviceFor({ meant: host }));
}

/** A Service with an HTTP port beside this one has a use for HTTP rules all the same. */
function onTcpPort(service: VirtualService, { call, trace }: Hop): RouteIdleness | undefined {
  const { destination, target } = call;
  if (trace.isHttp || target.protocol === "tcp" || !("service" in destination)) return undefined;
  const ports = tcpServicePorts(destination.service);
  const declared = ports.find(({ port }) => port === target.port);
  if (
    !declared ||
    declaredProtocol(declared) !== "tcp" ||
    (call.origin !== "named" && ports.some((port) => declaredProtocol(port) !== "tcp"))
  )
    return undefined;
  return notReadAsHttp(service, destination.service, declared);
}

function whyUnused(
  service: VirtualService,
  hop: Hop,
  inForce: ObjectRef | undefined,
  evidence: Evidence,
): RouteIdleness | undefined {
  const { call, pod } = hop;
  const [host, own] = [hostOf(call), namespaceOf(pod)];
  if (!namesHost(service, host, call)) return misnamed(service, hop, host);
  if (!isForSidecars(service)) {
    // With a public name beside it, the Service's own can only be there for callers inside the mesh.
    const isShared = service.spec.hosts?.some(
      (written) => !serviceNameOf(fullHost(written, service, call.install), call.install),
    );
    return isShared && !inForce
      ? {
          culprit: refOf(service, "spec.gateways"),
          reason: "it is bound to gateways only",
          help: "Add mesh to its gateways.",
        }
      : undefined;
  }
  const home = serviceNameOf(host, call.install)?.namespace;
  if (!isExportedTo(service, own, meshConfigOf(call.install, evidence))) {
    const reason = {
      culprit: refOf(service, "spec.exportTo"),
      reason: `it is not exported to ${own}`,
      help: `Export it to ${own}, if it is meant for callers there.`,
    };
    return namespaceOf(service) === home && !inForce ? { ...reason, mayBeMeant: true } : undefined;
  }
  const sidecar = sidecarOf(pod, call, evidence);
  if (sidecar && !imports(sidecar, pod, { namespace: namespaceOf(service), host, port: call.target.port }))
    return inForce
      ? undefined
      : {
          culprit: refOf(sidecar, "spec.egress"),
          alternatives: [refOf(service)],
          reason: `${shortName(refOf(sidecar))} imports nothing from ${namespaceOf(service)} for this host`,
          help: `Add ${namespaceOf(service)}/${host} to its egress hosts.`,
          mayBeMeant: true,
        };
  // One in the caller's own namespace is an override by design.
  if (inForce && hop.trace.isHttp && (inForce.namespace !== own || namespaceOf(service) === own))
    return displacedBy(service, inForce);
  return onTcpPort(service, hop);
}

export const virtualServiceUnused = defineRule({
  id: "istio/virtual-service-unused",
  axis: "behavior",
  stage: "route",
  stream: "rds",
  views: ["declared", "held"],
  explains: ["istio/no-route", "istio/service-empty"],
  page: {
    title: "A VirtualService that was meant for the call is not in the caller's proxy",
    cause:
      "Its host names no Service, it is bound to gateways only, another has the same host, or the port is declared as TCP. One that `exportTo` or a Sidecar hides may be hidden on purpose, so that is a warning unless the call fails without it. From the objects alone, only one for sidecars is reported: when none of its hosts exists, a rival in its own namespace wins, or every port is TCP.",
    fix: "Keep one VirtualService for a host, with the host's full name, and with `mesh` among its gateways if it lists any.",
  },
  subjects: only(sidecarHops, (hop) => holdsHost(hop, { host: hostOf(hop.call), port: hop.call.target.port })),
  check(hop, evidence) {
    const inForce = inForceAt(hop, evidence);
    const { namespaces, install } = hop.call;
    const others = meantNear(visible(VIRTUAL_SERVICES, namespaces, evidence).objects, hostOf(hop.call), hop).filter(
      (service) => isOfRevision(service, install) && (!inForce || fullName(refOf(service)) !== fullName(inForce)),
    );
    return others.flatMap((service): Draft[] => {
      const found = whyUnused(service, hop, inForce, evidence);
      if (!found || rulesMet(service, hop).length === 0) return [];
      const { reason, mayBeMeant, ...parts } = found;
      // Its absence explains a Service without endpoints only if it would have sent the call elsewhere.
      const leadsAway = destinationsOf(service).every(
        ({ destination }) => fullHost(destination?.host ?? "", service, hop.call.install) !== hostOf(hop.call),
      );
      return [
        {
          ...parts,
          ...(mayBeMeant ? { effect: "later", causesErrors: true } : { effect: "inert" }),
          scopes: leadsAway || hop.trace.ending ? undefined : [`unused ${service.metadata.name}`],
          message: `${fullName(refOf(service))} has no effect on ${theCall(hop.call)}: ${reason}.`,
          evidence: [
            fromProxies(
              hop.pods,
              `the route for this host comes from ${inForce ? fullName(inForce) : "no VirtualService"}`,
            ),
          ],
        },
      ];
    });
  },
  alone: judging(judgedRoutes, unusedRouteAlone),
});
