import { optional } from "../../../evidence/attempt.js";
import { derived, type Evidence } from "../../../evidence/evidence.js";
import type { Gateway } from "../../../evidence/istio/objects.js";
import { GATEWAYS } from "../../../evidence/istio/resources.js";
import type { KubeObject } from "../../../evidence/kube-objects.js";
import { indexedBy } from "../../../support/collections.js";
import { fullName, refOf } from "../../kube/refs.js";
import { formatLabels } from "../../kube/selectors.js";
import { type Install, meshConfigOf } from "../control-plane.js";
import { hostsMeet, isExportedTo, isOfRevision, namespaceOf, selectsPod, type Vantage, visible } from "../declared.js";
import { admitsRoute, serversAskedFor } from "../gateway/attachment.js";
import { type AnyRoute, type Binding, hostsOfRoute, isApiRoute } from "../gateway/routes.js";
import { type Conflict, conflictsAmong, isApiGateway, type Server, serversOf } from "../gateway/servers.js";
import { gatewayMembers, gatewayOf, isIstioParent } from "./gateway-members.js";

/** How a route stands to one Gateway that it names, whatever the call. */
export interface Bond {
  binding: Binding;
  outcome: "dangling" | "section" | "other-hosts" | "shut-out" | "not-exported" | "attached";
  /** The servers that it gets as far as. */
  servers: Server[];
  /** Of the gateway's pods, where it is not exported there. */
  namespace?: string;
}

/** istiod compares hosts on a TCP server too. */
export const hostsOn = (server: Server, hosts: readonly string[]): string[] =>
  hosts.filter((each) => server.hosts.some(({ host }) => hostsMeet(host, each)));

/** Undefined for a Gateway of another controller. */
export function bondOf(route: AnyRoute, binding: Binding, vantage: Vantage, evidence: Evidence): Bond | undefined {
  if (isApiRoute(route) && binding.parent && !isIstioParent(route, binding.parent, evidence)) return undefined;
  const gateway = gatewayOf(binding, evidence);
  if (!gateway) return { binding, outcome: "dangling", servers: [] };
  const asked = serversAskedFor(binding, gateway, evidence);
  if (asked.length === 0) return { binding, outcome: "section", servers: [] };
  const hosts = hostsOfRoute(route, vantage.install);
  const sharing = asked.filter((server) => hostsOn(server, hosts).length > 0);
  if (sharing.length === 0) return { binding, outcome: "other-hosts", servers: asked };
  const servers = sharing.filter((server) => hosts.some((host) => admitsRoute(server, route, host, evidence)));
  if (servers.length === 0) return { binding, outcome: "shut-out", servers: sharing };
  if (isApiRoute(route) || isApiGateway(gateway)) return { binding, outcome: "attached", servers };
  const isExported = (namespace: string): boolean =>
    isExportedTo(route, namespace, meshConfigOf(vantage.install, evidence));
  const homes = isExported("*") ? [] : gatewayMembers(gateway, evidence).map(namespaceOf);
  const [namespace] = homes.some(isExported) ? [] : homes;
  return { binding, outcome: namespace ? "not-exported" : "attached", servers, namespace };
}

const conflictFinder = derived((gateways: readonly Gateway[], evidence) => {
  const known = new Map<string, Map<Server, Conflict>>();
  return (pod: KubeObject, port: number, install: Install): Map<Server, Conflict> => {
    const key = `${formatLabels(pod.metadata.labels)} ${port} ${install.revision}`;
    const servers = (): Server[] =>
      gateways
        .filter((gateway) => isOfRevision(gateway, install) && selectsPod(gateway.spec.selector, pod))
        .flatMap((gateway) => serversOf(gateway, evidence))
        .filter((server) => server.port === port);
    const conflicts = known.get(key) ?? conflictsAmong(servers());
    known.set(key, conflicts);
    return conflicts;
  };
});

const byName = indexedBy((gateway: Gateway) => [fullName(refOf(gateway))]);

/** The servers of a Gateway that istiod drops. Where its pods are not in sight, they have at least the labels that it selects. */
export function droppedServers(
  own: Gateway,
  { namespaces, install }: Vantage,
  evidence: Evidence,
): [Server, Conflict][] {
  const { objects } = visible(GATEWAYS, namespaces, evidence);
  const [gateway] = byName(objects, fullName(refOf(own)));
  const [pod = { ...own, metadata: { ...own.metadata, labels: own.spec.selector ?? {} } }] =
    optional(() => gatewayMembers(own, evidence)) ?? [];
  return (gateway ? serversOf(gateway, evidence) : []).flatMap((server): [Server, Conflict][] => {
    const conflict = conflictFinder(objects, evidence)(pod, server.port, install).get(server);
    return conflict ? [[server, conflict]] : [];
  });
}
