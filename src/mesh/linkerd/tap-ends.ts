import type { Evidence } from "../../evidence/evidence.js";
import type { Pod, Service } from "../../evidence/kube-objects.js";
import type { TapResource } from "../../evidence/linkerd/tap-api.js";
import type { TapEnd } from "../../evidence/linkerd/tap-question.js";
import type { ServiceTarget } from "../../evidence/question.js";
import { unique } from "../../support/collections.js";
import { UsageError } from "../../support/errors.js";
import { splitHostPort } from "../../support/ip.js";
import { suggestion } from "../../support/nearest.js";
import { listOf } from "../../support/text.js";
import { resolveHost } from "../kube/dns.js";
import { livePods, portNumbers } from "../kube/pods.js";
import { namesOf } from "../kube/refs.js";
import { findService, type ServiceName, selectedPods, servicesIn, tcpServicePorts } from "../kube/services.js";
import { findWorkload, workloadLabel } from "../kube/workloads.js";
import { installOf } from "./install.js";
import type { Exchange } from "./tap-exchanges.js";

/** One end of the tapped calls, as the cluster has it. */
export interface FoundEnd {
  label: string;
  pods: Pod[];
  /** Absent for a host outside the cluster. */
  resource?: TapResource;
  service?: Service;
  /** The pods' ports that the calls arrive at; any when absent. */
  ports?: number[];
  /** Whether an outbound request went here. */
  receives(exchange: Exchange): boolean;
}

/** Whether the caller dialled this Service, whichever backend a route or a split then chose. */
function dialled({ metadata: { name, namespace }, spec }: Service, host: string, callerNamespace = ""): boolean {
  if (spec.clusterIPs?.includes(host)) return true;
  if (host === name) return callerNamespace === namespace;
  return host === `${name}.${namespace}` || `.${host}.`.includes(`.${name}.${namespace}.svc.`);
}

function serviceEnd(service: Service, wanted: ServiceTarget["port"], evidence: Evidence): FoundEnd {
  const { name, namespace } = service.metadata;
  const all = tcpServicePorts(service);
  const chosen = all.filter((each) => wanted === undefined || each.port === wanted || each.name === wanted);
  if (chosen.length === 0 && wanted !== undefined) {
    const known = listOf(all.map(({ port }) => String(port))) || "none";
    throw new UsageError(`Service ${name} has no TCP port ${wanted}.`, `It has ${known}.`);
  }
  const pods = selectedPods(service, evidence);
  const ports = unique(
    chosen.flatMap(({ port, targetPort = port }) => pods.flatMap((pod) => portNumbers(pod, targetPort))),
  );
  return {
    label: `svc/${name}${wanted === undefined ? "" : `:${wanted}`}`,
    pods,
    resource: { type: "service", namespace, name },
    service,
    ports,
    receives({ source, destination: { labels, port }, request }) {
      const isBackend = labels.service === name && labels.namespace === namespace;
      if (isBackend && (wanted === undefined || ports.includes(port))) return true;
      const authority = splitHostPort(request?.authority.toLowerCase() ?? "");
      const isPort = wanted === undefined || chosen.some((each) => each.port === (authority.port ?? 80));
      return isPort && dialled(service, authority.host, source.labels.namespace);
    },
  };
}

export function needService(target: ServiceName, evidence: Evidence): Service {
  const service = findService(target, evidence);
  if (service) return service;
  const closest = suggestion(target.name, namesOf(servicesIn(target.namespace, evidence)));
  throw new UsageError(
    `There is no Service ${target.name} in namespace ${target.namespace}.`,
    closest.trim() || "Check -n and --context.",
  );
}

function hostEnd(end: TapEnd & { type: "host" }, meshNamespace: string | undefined, evidence: Evidence): FoundEnd {
  const { host, port, namespace } = end;
  const { clusterDomain } = installOf(livePods(namespace, evidence), meshNamespace, evidence);
  const found = resolveHost(host, namespace, clusterDomain, evidence);
  if ("service" in found) return serviceEnd(found.service, port, evidence);
  if (found.type === "missing" && !found.wrongDomain) return serviceEnd(needService(found, evidence), port, evidence);
  const pod = found.type === "pod" ? found.pod : undefined;
  return {
    label: port ? `${host}:${port}` : host,
    pods: pod ? [pod] : [],
    resource: pod && { type: "pod", namespace: pod.metadata.namespace, name: pod.metadata.name },
    ports: port ? [port] : undefined,
    receives: ({ destination, request }) =>
      (destination.ip === host || splitHostPort(request?.authority.toLowerCase() ?? "").host === host) &&
      (port === undefined || destination.port === port),
  };
}

/** Naming something that does not exist is a usage error. */
export function findEnd(end: TapEnd, meshNamespace: string | undefined, evidence: Evidence): FoundEnd {
  if (end.type === "service") return serviceEnd(needService(end, evidence), end.port, evidence);
  if (end.type === "host") return hostEnd(end, meshNamespace, evidence);
  const { namespace } = end;
  if (end.type === "namespace") {
    return {
      label: `ns/${namespace}`,
      pods: livePods(namespace, evidence),
      resource: { type: "namespace", namespace: "", name: namespace },
      receives: ({ destination }) => destination.labels.namespace === namespace,
    };
  }
  const type = end.kind.toLowerCase();
  return {
    label: workloadLabel(end),
    pods: findWorkload(end, evidence).pods,
    resource: { type, namespace, name: end.name },
    // Prometheus reserves the label "job".
    receives: ({ destination: { labels } }) =>
      labels.namespace === namespace && labels[type === "job" ? "k8s_job" : type] === end.name,
  };
}
