import type { Evidence } from "../../../evidence/evidence.js";
import type { HttpRule, RouteDestination, SourceMatch, VirtualService } from "../../../evidence/istio/objects.js";
import { GATEWAYS, VIRTUAL_SERVICES } from "../../../evidence/istio/resources.js";
import { indexedBy, onceFor, sum, unique } from "../../../support/collections.js";
import { meshConfigOf, rootNamespaceOf } from "../control-plane.js";
import {
  byHost,
  coveringIn,
  fullHost,
  isExportedTo,
  isOfRevision,
  namespaceOf,
  serviceNameOf,
  type Vantage,
  visible,
} from "../declared.js";
import { ruleHostOf, rulesCovering } from "../destination-rules.js";
import { serversOf } from "../gateway/servers.js";
import { gatewayName, MESH_GATEWAY } from "../gateways.js";
import { portsOf } from "../hosts.js";
import { isForSidecars } from "../virtual-services.js";
import { gatewayCalled, gatewayMembers } from "./gateway-members.js";
import { isIstioNamespace, membersIn } from "./members.js";
import { registrantsOf } from "./registry.js";
import { matchesOf, SECTIONS, shadowedRules } from "./shadows.js";

// Where VirtualServices send calls, and for whose proxies.

/** One destination of a VirtualService. */
export interface Way {
  service: VirtualService;
  /** As in spec.http[0].route[1].destination. */
  field: string;
  /** The host as it is written. */
  written: string;
  subset?: string;
  port?: number;
  /** Of its rule's calls. It is 0 for a mirror, and in a rule that never applies. */
  share: number;
  isMirror: boolean;
  matches: SourceMatch[];
}

export const waysOf = onceFor((service: VirtualService): Way[] =>
  SECTIONS.flatMap((section) =>
    (service.spec[section] ?? []).flatMap(
      (rule: Pick<HttpRule, "route" | "mirror" | "mirrors"> & { match?: SourceMatch[] }, index) => {
        const { route = [], mirror, mirrors = [] } = rule;
        const isDead = shadowedRules(service)[section].has(index);
        const total = sum(route.map(({ weight = 0 }) => weight));
        const way = (
          { host = "", subset, port }: RouteDestination["destination"] = {},
          field: string,
          share?: number,
        ): Way => ({
          service,
          field: `spec.${section}[${index}].${field}`,
          written: host,
          subset: subset || undefined,
          port: port?.number,
          share: isDead ? 0 : (share ?? 0),
          isMirror: share === undefined && !isDead,
          matches: matchesOf(rule),
        });
        return [
          // A lone destination takes all, whatever its weight.
          ...route.map(({ destination, weight = 0 }, at) =>
            way(destination, `route[${at}].destination`, route.length === 1 ? 1 : weight / (total || 1)),
          ),
          ...(mirror ? [way(mirror, "mirror")] : []),
          ...mirrors.map(({ destination }, at) => way(destination, `mirrors[${at}].destination`)),
        ];
      },
    ),
  ),
);

const virtualServices = ({ namespaces }: Vantage, evidence: Evidence): VirtualService[] =>
  visible(VIRTUAL_SERVICES, namespaces, evidence).objects;

const byDestination = byHost((service: VirtualService) => waysOf(service).map(({ written }) => written));
const byDelegate = indexedBy((service: VirtualService) =>
  (service.spec.http ?? []).flatMap(({ delegate }) =>
    delegate ? [`${delegate.namespace ?? namespaceOf(service)}/${delegate.name}`] : [],
  ),
);

/** The VirtualServices that sidecars could use for this host, oldest first. */
export function claimsOn(host: string, vantage: Vantage, evidence: Evidence): VirtualService[] {
  return coveringIn(virtualServices(vantage, evidence), host, vantage.install).filter(
    (service) => isForSidecars(service) && isOfRevision(service, vantage.install),
  );
}

export function waysTo(host: string, vantage: Vantage, evidence: Evidence): Way[] {
  const { install } = vantage;
  return byDestination(virtualServices(vantage, evidence), host, install)
    .flatMap(waysOf)
    .filter(({ written, service }) => fullHost(written, service, install) === host && isOfRevision(service, install));
}

/** Itself or, for one without hosts, those that delegate to it. */
export function rootsOf(service: VirtualService, vantage: Vantage, evidence: Evidence): VirtualService[] {
  if (service.spec.hosts?.length) return [service];
  return byDelegate(virtualServices(vantage, evidence), `${namespaceOf(service)}/${service.metadata.name}`);
}

/** One kind of proxy that is given a way. */
export interface Taker {
  root: VirtualService;
  match: SourceMatch;
  /** "mesh", or "namespace/name". */
  gateway: string;
}

export function takersOf({ service, matches }: Way, vantage: Vantage, evidence: Evidence): Taker[] {
  return rootsOf(service, vantage, evidence).flatMap((root) => {
    const bound = (root.spec.gateways ?? [MESH_GATEWAY]).map((each) => gatewayName(each, root));
    return matches.flatMap((match) =>
      (match.gateways?.map((each) => gatewayName(each, service)) ?? bound).map((gateway) => ({ root, match, gateway })),
    );
  });
}

/** The ports on which its calls arrive, which a destination without a port keeps. Empty where they are not known. */
export function dialledPorts({ root, match, gateway }: Taker, vantage: Vantage, evidence: Evidence): number[] {
  if (match.port) return [match.port];
  if (gateway !== MESH_GATEWAY) {
    const found = gatewayCalled(gateway, GATEWAYS, evidence);
    return found ? serversOf(found, evidence).map(({ port }) => port) : [];
  }
  return (root.spec.hosts ?? []).flatMap((written) =>
    registrantsOf(fullHost(written, root, vantage.install), vantage, evidence).flatMap(portsOf),
  );
}

/**
 * The namespaces whose proxies the way is evidently meant for. A route that is exported to all is not thereby meant
 * for all: it takes a DestinationRule for the host, or a name in exportTo, to show that a namespace calls it.
 */
export function callersOf(
  { root, match, gateway }: Taker,
  host: string,
  vantage: Vantage,
  evidence: Evidence,
): string[] {
  if (gateway !== MESH_GATEWAY) {
    const found = gatewayCalled(gateway, GATEWAYS, evidence);
    return unique((found ? gatewayMembers(found, evidence) : []).map(namespaceOf));
  }
  if (match.sourceNamespace) return [match.sourceNamespace];
  const own = namespaceOf(root);
  const hasOwnRoute = (namespace: string): boolean =>
    (root.spec.hosts ?? [])
      .flatMap((written) => claimsOn(fullHost(written, root, vantage.install), vantage, evidence))
      .some((other) => namespaceOf(other) === namespace);
  const holders = rulesCovering(host, vantage, evidence)
    .filter((rule) => ruleHostOf(rule, vantage) === host && !rule.spec.workloadSelector)
    .map(namespaceOf);
  const others = unique([...(root.spec.exportTo ?? []).filter((each) => /^\w/.test(each)), ...holders]).filter(
    (namespace) =>
      ![own, rootNamespaceOf(vantage.install, evidence)].includes(namespace) &&
      !hasOwnRoute(namespace) &&
      isIstioNamespace(namespace, evidence),
  );
  // A namespace that holds only config has no callers of its own.
  const home = membersIn(own, evidence).length > 0 ? own : (serviceNameOf(host, vantage.install)?.namespace ?? own);
  return unique([home, ...others]).filter((each) => isExportedTo(root, each, meshConfigOf(vantage.install, evidence)));
}
