import { optional } from "../../evidence/attempt.js";
import type { Evidence } from "../../evidence/evidence.js";
import { type RouteObject, withParent } from "../../evidence/gateway-api.js";
import type { Labels, Pod, Service, ServicePort } from "../../evidence/kube-objects.js";
import { list, PODS, SERVICES } from "../../evidence/kube-queries.js";
import type { ServiceTarget } from "../../evidence/question.js";
import { indexedBy, onceFor, unique } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { splitHostPort } from "../../support/ip.js";
import { listOf } from "../../support/text.js";
import { isLive, portNumbers } from "./pods.js";
import { named, oldestFirst } from "./refs.js";
import { selects } from "./selectors.js";

export interface ServiceName {
  namespace: string;
  name: string;
}

export interface ServiceAddress extends ServiceName {
  /** One pod of the Service, as in web-0.web. */
  hostname?: string;
  port: number;
}

export function servicesIn(namespace: string, evidence: Evidence): Service[] {
  return evidence.need(list(SERVICES, namespace));
}

export function findService({ namespace, name }: ServiceName, evidence: Evidence): Service | undefined {
  return named(servicesIn(namespace, evidence), name);
}

export function isHeadless({ spec }: Service): boolean {
  return spec.clusterIP === "None";
}

export function tcpServicePorts({ spec }: Service): ServicePort[] {
  return (spec.ports ?? []).filter(({ protocol = "TCP" }) => protocol === "TCP");
}

export function servicePort(service: Service, port: number): ServicePort | undefined {
  return tcpServicePorts(service).find((each) => each.port === port);
}

export function portField(service: Service, port: number, field: string): string {
  const index = (service.spec.ports ?? []).findIndex((each) => each.port === port);
  return index < 0 ? "spec.ports" : `spec.ports[${index}].${field}`;
}

/** Without one, someone else writes its endpoints. */
export function hasSelector({ spec }: Service): boolean {
  return Object.keys(spec.selector ?? {}).length > 0;
}

export function serviceSelects(service: Service, labels: Labels): boolean {
  return hasSelector(service) && selects({ matchLabels: service.spec.selector }, labels);
}

const labelled = indexedBy(({ metadata }: Pod) => Object.entries(metadata.labels).map((pair) => pair.join("=")));

export function selectedPods(service: Service, evidence: Evidence): Pod[] {
  const [first = []] = Object.entries(service.spec.selector ?? {});
  return labelled(evidence.need(list(PODS, service.metadata.namespace)), first.join("=")).filter(
    (pod) => isLive(pod) && serviceSelects(service, pod.metadata.labels),
  );
}

export function fqdnOf({ namespace, name }: ServiceName, clusterDomain: string): string {
  return `${name}.${namespace}.svc.${clusterDomain}`;
}

export function authorityOf(address: ServiceAddress, clusterDomain: string): string {
  return `${address.hostname ? `${address.hostname}.` : ""}${fqdnOf(address, clusterDomain)}:${address.port}`;
}

/** Reads [HOSTNAME.]NAME.NAMESPACE.svc.DOMAIN[:PORT], the only form that a control plane resolves. */
export function parseAuthority(authority: string, clusterDomain: string): ServiceAddress | undefined {
  const { host, port = 80 } = splitHostPort(authority);
  const suffix = `.svc.${clusterDomain}`;
  if (!host.endsWith(suffix) || Number.isNaN(port)) return undefined;
  const [namespace, name, hostname, extra] = host.slice(0, -suffix.length).split(".").reverse();
  return namespace && name && extra === undefined ? { namespace, name, hostname, port } : undefined;
}

export function chosenPorts(service: Service | undefined, wanted: ServiceTarget["port"]): number[] {
  if (typeof wanted === "number") return [wanted];
  const ports = service ? tcpServicePorts(service) : [];
  const chosen = ports.filter(({ name }) => wanted === undefined || name === wanted).map(({ port }) => port);
  if (chosen.length > 0 || !service) return service ? chosen : [80];
  const known = ports.map(({ name, port }) => (name ? `${name} (${port})` : `${port}`));
  throw new UsageError(
    `Service ${service.metadata.name} has no TCP port${wanted ? ` named ${wanted}` : "s"}.`,
    known.length > 0 ? `It has ${listOf(known)}.` : `Name one by its number, as in svc/${service.metadata.name}:80.`,
  );
}

/** The Service's port that forwards to this container port. */
export function servicePortFor(service: Service, containerPort: number, evidence: Evidence): ServicePort | undefined {
  return tcpServicePorts(service).find(
    ({ port, targetPort = port }) =>
      targetPort === containerPort ||
      optional(() => selectedPods(service, evidence))?.some((pod) =>
        portNumbers(pod, targetPort).includes(containerPort),
      ),
  );
}

const orphansAmong = onceFor((routes: readonly RouteObject[]) =>
  onceFor((services: readonly Service[]) =>
    routes.filter(({ spec }) =>
      spec.parentRefs?.some(({ kind, name }) => kind === "Service" && !named(services, name)),
    ),
  ),
);

/** The routes that can have been meant for a Service: those that name it, and those that name one that is not beside it. */
export function routesNear({ metadata }: Service, routes: readonly RouteObject[], evidence: Evidence): RouteObject[] {
  const orphans = orphansAmong(routes)(servicesIn(metadata.namespace, evidence));
  return oldestFirst(unique([...withParent(routes, metadata.name), ...orphans]));
}
