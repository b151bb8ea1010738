import { type NotChecked, together } from "../../../evidence/attempt.js";
import type { Evidence } from "../../../evidence/evidence.js";
import type { ServiceEntry, VirtualService } from "../../../evidence/istio/objects.js";
import { SERVICE_ENTRIES } from "../../../evidence/istio/resources.js";
import type { KubeObject, Service } from "../../../evidence/kube-objects.js";
import { ALL_NAMESPACES, list, SERVICES } from "../../../evidence/kube-queries.js";
import { slipAmong } from "../../../support/nearest.js";
import { allNamed, namesOf } from "../../kube/refs.js";
import { findService, fqdnOf, servicesIn } from "../../kube/services.js";
import { entriesCovering, fullHost, isDenied, serviceHost, serviceNameOf, type Vantage, visible } from "../declared.js";
import { bindingsOf } from "../gateway/routes.js";
import { knowsDomain, OTHER_NAMESPACES, otherClusters, toward } from "./sight.js";

// Whether a host exists, where there is no proxy to ask.

export type Registrant = Service | ServiceEntry;

export function registrantsOf(host: string, vantage: Vantage, evidence: Evidence): Registrant[] {
  const name = serviceNameOf(host, vantage.install);
  const [service, entries] = together(
    () => name && findService(name, evidence),
    () => entriesCovering(host, toward(host, vantage), evidence),
  );
  return service ? [service, ...entries] : entries;
}

/** A host that nothing in sight declares. */
export interface Void {
  /** It is written as a Service's name is, whole or in part. */
  isLocal: boolean;
  /** The host of the Service that it was plainly meant for. */
  meant?: string;
  /** Why it may exist all the same. */
  doubt?: NotChecked;
}

function meantBy(written: string, host: string, vantage: Vantage, evidence: Evidence): string | undefined {
  const { install, namespaces } = vantage;
  const [label = "", namespace = ""] = host.split(".");
  const namesakes = allNamed(visible(SERVICES, namespaces, evidence).objects, label).map((each) =>
    serviceHost(each, install),
  );
  const unfinished = namesakes.find((each) => each.startsWith(`${host}.`));
  if (unfinished || !serviceNameOf(host, install)) return unfinished;
  const name = slipAmong(label, namesOf(servicesIn(namespace, evidence)));
  if (name) return fqdnOf({ name, namespace }, install.clusterDomain);
  return namesakes.length === 1 && !written.includes(".") ? namesakes[0] : undefined;
}

/** Undefined for a host that exists, and for one that istiod makes by itself or that cannot be looked up. */
export function voidOf(written: string, holder: KubeObject, vantage: Vantage, evidence: Evidence): Void | undefined {
  const host = fullHost(written, holder, vantage.install);
  if (host === "" || host.startsWith("*") || host.endsWith(".clusterset.local")) return undefined;
  if (registrantsOf(host, vantage, evidence).length > 0) return undefined;
  const isService = serviceNameOf(host, vantage.install) !== undefined;
  if (!isService && host.includes(".svc.") && !knowsDomain(vantage, evidence)) return undefined;
  const meant = meantBy(written, host, vantage, evidence);
  const isWhole = !isDenied(list(SERVICE_ENTRIES, ALL_NAMESPACES), evidence);
  const doubt = meant ? undefined : isWhole ? otherClusters(vantage, evidence) : OTHER_NAMESPACES;
  return { isLocal: isService || meant !== undefined, meant, doubt };
}

/** For a finding that says that it does not exist. */
export function certain(lack: Void): Void {
  if (lack.doubt) throw lack.doubt;
  return lack;
}

/** The hosts of a VirtualService for sidecars alone, if each is a Service's name and none exists. No call reaches it then. */
export function voidHostsOf(service: VirtualService, vantage: Vantage, evidence: Evidence): Void[] {
  if (bindingsOf(service).length > 0) return [];
  const lacks = (service.spec.hosts ?? []).map((written) => voidOf(written, service, vantage, evidence));
  return lacks.every((lack): lack is Void => lack?.isLocal === true) ? lacks : [];
}
