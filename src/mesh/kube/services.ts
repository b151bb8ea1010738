import type { Evidence } from "../../evidence/evidence.js";
import type { Labels, Pod, Service, ServicePort } from "../../evidence/kube-objects.js";
import { list, SERVICES } from "../../evidence/kube-queries.js";
import { splitHostPort } from "../../support/ip.js";
import { livePods } from "./pods.js";
import { named } from "./refs.js";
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

/** False for a Service without a selector, whose endpoints someone else writes. */
export function serviceSelects({ spec: { selector = {} } }: Service, labels: Labels): boolean {
  return Object.keys(selector).length > 0 && selects({ matchLabels: selector }, labels);
}

export function selectedPods(service: Service, evidence: Evidence): Pod[] {
  return livePods(service.metadata.namespace, evidence).filter(({ metadata }) =>
    serviceSelects(service, metadata.labels),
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
