import { optional, together } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import { ALL_NAMESPACES, get, list, NAMESPACES, PODS, SERVICES } from "../../evidence/kube-queries.js";
import { isIP } from "../../support/ip.js";
import { nearest } from "../../support/nearest.js";
import { slicesOf } from "./endpoints.js";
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

/** Only a headless Service has pod names. Where it lacks this one DNS searches on, so web.db may be the Service `next`. */
function isPodName(hostname: string, service: Service, next: ServiceName | undefined, evidence: Evidence): boolean {
  if (!isHeadless(service)) return false;
  if (!next) return true;
  const isListed = slicesOf(service, evidence).some(({ endpoints }) =>
    endpoints.some((each) => each.hostname === hostname),
  );
  // A StatefulSet's pod that is missing is the likelier reading, and needs no rights in another namespace.
  return (
    isListed || (/-\d+$/.test(hostname) ? !optional(() => findService(next, evidence)) : !findService(next, evidence))
  );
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
  if (candidates[0] && domain && domain !== clusterDomain) {
    // A public name may have an svc label too, as api.prod.svc.example.com does.
    const isSlip = domain === "cluster.local" || clusterDomain.startsWith(domain) || nearest(domain, [clusterDomain]);
    return isSlip || findService(candidates[0], evidence)
      ? { type: "missing", ...candidates[0], wrongDomain: domain }
      : { type: "outside", host };
  }

  for (const [index, { hostname, ...name }] of candidates.entries()) {
    const service = findService(name, evidence);
    if (!service || (hostname && !isPodName(hostname, service, candidates[index + 1], evidence))) continue;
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

export const isPublicName = (host: string): boolean => /\.(com|net|org|io|gov|edu)$/.test(host);
