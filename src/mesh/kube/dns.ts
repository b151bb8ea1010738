import { isIP } from "node:net";
import { together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list, NAMESPACES, PODS, SERVICES } from "../../evidence/kube-queries.js";
import { nearest } from "../../support/nearest.js";
import { isLive, livePods } from "./pods.js";
import { namesOf } from "./refs.js";
import { findService, isHeadless, type ServiceName, servicesIn } from "./services.js";

/** Where a host name leads. `via` is the ExternalName Service that pointed there. */
export type Destination = { via?: Service } & (
  | { type: "service"; service: Service }
  /** The caller gets pod addresses from DNS and dials one itself. */
  | { type: "headless"; service: Service; hostname?: string }
  | { type: "pod"; pod: Pod; ip: string }
  | ({ type: "missing"; wrongDomain?: string } & ServiceName)
  /** Not a Service or pod of this cluster. */
  | { type: "outside"; host: string }
);

const MOST_ALIASES = 4;

function resolveIp(ip: string, namespace: string, evidence: Evidence): Destination {
  const hasIp = ({ spec }: Service): boolean => spec.clusterIPs?.includes(ip) ?? false;
  // A pod on the host's network shares the node's address, and has no proxy.
  const owns = (pod: Pod): boolean => isLive(pod) && !pod.spec.hostNetwork && pod.status.ips.includes(ip);
  const find = (services: Service[], pods: Pod[]): Destination | undefined => {
    const [service, pod] = [services.find(hasIp), pods.find(owns)];
    return service ? { type: "service", service } : pod && { type: "pod", pod, ip };
  };
  const everywhere = (): [Service[], Pod[]] =>
    together(
      () => servicesIn(ALL_NAMESPACES, evidence),
      () => evidence.need(list(PODS, ALL_NAMESPACES, { fieldSelector: `status.podIP=${ip}` })),
    );
  return (
    find(servicesIn(namespace, evidence), livePods(namespace, evidence)) ??
    find(...everywhere()) ?? { type: "outside", host: ip }
  );
}

/** Whether a name with no Service behind it was meant for the cluster, as web.shop is and api.github.com is not. */
function meantForCluster({ namespace, name }: ServiceName, evidence: Evidence): boolean {
  if (evidence.need(get(NAMESPACES, ALL_NAMESPACES, namespace))) return true;
  const namesakes = evidence.maybe(list(SERVICES, ALL_NAMESPACES, { fieldSelector: `metadata.name=${name}` })) ?? [];
  return (
    nearest(
      namespace,
      namesakes.map(({ metadata }) => metadata.namespace),
    ) !== undefined
  );
}

/** The readings of a host that a pod's DNS search path tries, in its order. */
function readings(labels: string[], namespace: string, qualified: boolean): (ServiceName & { hostname?: string })[] {
  const searches = qualified ? [labels] : [[...labels, namespace], labels];
  return searches.flatMap((search) => {
    const [inNamespace, name, hostname, extra] = search.toReversed();
    return inNamespace && name && extra === undefined ? [{ namespace: inNamespace, name, hostname }] : [];
  });
}

/** Resolves `host` as a pod in `namespace` would. */
export function resolveHost(
  host: string,
  namespace: string,
  clusterDomain: string,
  evidence: Evidence,
  aliases = 0,
): Destination {
  if (isIP(host)) return resolveIp(host, namespace, evidence);
  const [, dashedIp] = /^(\d+-\d+-\d+-\d+)\.[^.]+\.pod(\.|$)/.exec(host) ?? [];
  if (dashedIp) return resolveIp(dashedIp.replaceAll("-", "."), namespace, evidence);

  const [, relative = host.replace(/\.$/, ""), svc, domain] = /^(.+?\.[^.]+)(\.svc)(?:\.(.+?))?\.?$/.exec(host) ?? [];
  if (!svc && host.endsWith(".")) return { type: "outside", host };
  const candidates = readings(relative.split("."), namespace, svc !== undefined);
  if (candidates[0] && domain && domain !== clusterDomain)
    return { type: "missing", ...candidates[0], wrongDomain: domain };

  for (const { hostname, ...name } of candidates) {
    const service = findService(name, evidence);
    // Only a headless Service has pod names; db.db means the Service db in namespace db.
    if (!service || (hostname && (!isHeadless(service) || (hostname === name.name && candidates.length > 1)))) continue;
    const alias = service.spec.type === "ExternalName" ? service.spec.externalName : undefined;
    if (!alias) return isHeadless(service) ? { type: "headless", service, hostname } : { type: "service", service };
    // A CNAME's target is absolute: the search path does not apply to it.
    const absolute = alias.replace(/\.?$/, ".");
    const inCluster = absolute.endsWith(`.svc.${clusterDomain}.`) && aliases < MOST_ALIASES;
    const target: Destination = inCluster
      ? resolveHost(absolute, namespace, clusterDomain, evidence, aliases + 1)
      : { type: "outside", host: alias };
    return { ...target, via: target.via ?? service };
  }

  const [first, last] = [candidates[0], candidates.at(-1)];
  if (!first || !last) return { type: "outside", host };
  if (svc || !relative.includes(".")) return { type: "missing", ...first };
  const looksLikePodName = first.namespace === namespace && /-\d+$/.test(first.hostname ?? "");
  if (looksLikePodName && nearest(first.name, namesOf(servicesIn(namespace, evidence))))
    return { type: "missing", ...first };
  return meantForCluster(last, evidence) ? { type: "missing", ...last } : { type: "outside", host };
}
